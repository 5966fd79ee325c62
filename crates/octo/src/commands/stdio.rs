//! What the commands share that another program drives over stdin and stdout.

use std::io::{self, IsTerminal};

use octo_engine::Settings;
use octo_protocol::{Command, ModelId};
use octo_rpc::acp::Opened;
use octo_store::{SessionInfo, Store};
use tokio_util::sync::CancellationToken;

use super::run::open_session;
use crate::headless::{self, Signals};
use crate::output::note;
use crate::setup::Setup;

/// Gives a token that a signal cancels. `driver` is who should have started this command.
pub fn begin(driver: &str) -> io::Result<CancellationToken> {
    if io::stdin().is_terminal() {
        note(format_args!("this command waits for messages from {driver}. Ctrl+C stops"));
    }
    headless::survive_file_size_limit()?;
    let (mut signals, stop) = (Signals::listen()?, CancellationToken::new());
    let signalled = stop.clone();
    tokio::spawn(async move {
        signals.next().await;
        signalled.cancel();
    });
    Ok(stop)
}

pub async fn open(
    settings: Settings,
    model: ModelId,
    stored: Option<&SessionInfo>,
    setup: &Setup,
    store: &Store,
) -> anyhow::Result<Opened> {
    let session = open_session(settings, &model, stored, setup, store).await?;
    let choice = Command::SetModel { provider: Some(model.provider), model: model.model };
    if let Err(error) = session.send(choice).await {
        session.close().await?;
        return Err(error.into());
    }
    let mut warnings = session.warnings();
    if setup.mode_remark().is_some() {
        let folder = setup.places.cwd.display();
        warnings.push(format!("{folder} holds your home folder, so the permission mode is `ask`"));
    }
    Ok(Opened { session, warnings })
}
