//! What the commands share that another program drives over stdin and stdout.

use std::io::{self, IsTerminal};

use tokio_util::sync::CancellationToken;

use crate::output::note;
use crate::setup::Setup;
use crate::signals::Signals;

/// Gives a token that a signal cancels. `driver` is who should have started this command.
pub fn begin(driver: &str) -> io::Result<CancellationToken> {
    if io::stdin().is_terminal() {
        note(format_args!("this command waits for messages from {driver}. Ctrl+C stops"));
    }
    let (mut signals, stop) = (Signals::listen()?, CancellationToken::new());
    let signalled = stop.clone();
    tokio::spawn(async move {
        signals.next().await;
        signalled.cancel();
    });
    Ok(stop)
}

/// Why every edit will ask, where the user did not choose that.
pub fn mode_remark(setup: &Setup) -> Option<String> {
    let folder = setup.places.cwd.display();
    let remark = format!("{folder} holds your home folder, so the permission mode is `ask`");
    setup.mode_remark().map(|_| remark)
}
