//! The signals that end a run.

use std::fs;
use std::future::poll_fn;
use std::io::{self, IsTerminal};
use std::task::Poll;

use rustix::process::Signal as Number;
use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct Signals(Vec<Signal>);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        let hangup = (!hangup_is_ignored()).then(SignalKind::hangup);
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup);
        kinds.map(signal).collect::<io::Result<_>>().map(Self)
    }

    /// For a front end that has the terminal to put right, which SIGQUIT's usual end would not do.
    pub fn and_quit(mut self) -> io::Result<Self> {
        self.0.push(signal(SignalKind::quit())?);
        Ok(self)
    }

    pub async fn next(&mut self) {
        poll_fn(|context| {
            let arrived = self.0.iter_mut().any(|signal| signal.poll_recv(context).is_ready());
            if arrived { Poll::Ready(()) } else { Poll::Pending }
        })
        .await
    }
}

/// Under `nohup` a hang-up must stay ignored. Where the kernel does not tell, it is enough to know
/// that `nohup` never leaves stderr on a terminal.
fn hangup_is_ignored() -> bool {
    let ignored = fs::read_to_string("/proc/self/status").ok().and_then(|status| {
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
        u128::from_str_radix(mask.trim(), 16).ok()
    });
    ignored.map_or(!io::stderr().is_terminal(), |mask| mask & 1 << (Number::HUP.as_raw() - 1) != 0)
}
