//! A command under way. A task of its own feeds its output to a capture until it ends.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use octo_sandbox::{Command, Exit, Process};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::hint;
use crate::agent::Agent;
use crate::capture::{Capture, Excerpt};
use crate::{Failure, Workspace};

/// How long a kill is waited for. It goes through all the same.
const KILL_WAIT: Duration = Duration::from_millis(250);
/// How often a detached command's file is looked at.
const POLL: Duration = Duration::from_millis(200);
/// For the rest of the output, in case something outside the command's tree holds the pipe.
const DRAIN: Duration = Duration::from_secs(2);

#[derive(Clone, PartialEq)]
pub enum Ending {
    Exited(Exit),
    Killed,
    Unknown(String),
}

impl Ending {
    pub fn is_success(&self) -> bool {
        *self == Self::Exited(Exit::Code(0))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(Exit::Code(code)) => write!(f, "exit {code}"),
            Self::Exited(Exit::Signal(signal)) => write!(f, "signal {signal}"),
            Self::Killed => f.write_str("killed"),
            Self::Unknown(cause) => write!(f, "unknown end: {cause}"),
        }
    }
}

/// Dropping it kills the command, unless that is detached.
pub struct Running {
    pub process_id: u32,
    pub excerpt: Arc<Mutex<Excerpt>>,
    ending: watch::Receiver<Option<Ending>>,
    kill: CancellationToken,
    detached: bool,
    sandboxed: bool,
}

impl Running {
    pub async fn start(workspace: &Arc<Workspace>, command: Command) -> Result<Self, Failure> {
        let closing = &workspace.terminal.closing;
        if closing.is_cancelled() {
            return Err(Failure::interrupted());
        }
        let (log, sandboxed) = (command.detached_output.clone(), command.confinement.is_some());
        let (capture, file, kill) = match &log {
            None => (Capture::new(workspace.clone()), None, closing.child_token()),
            Some(log) => {
                let file = tokio::fs::File::open(log)
                    .await
                    .map_err(|cause| workspace.cannot("read", log, &cause))?;
                (Capture::of_file(workspace.clone(), log), Some(file), CancellationToken::new())
            }
        };
        let spawned = workspace.settings.sandbox.spawn(command).await;
        let mut process = spawned.map_err(|cause| format!("Not run: {cause}"))?;
        let output: Box<dyn AsyncRead + Send + Unpin> = match (process.take_output(), file) {
            (Some(pipe), _) => Box::new(pipe),
            (None, Some(file)) => Box::new(file),
            (None, None) => Box::new(tokio::io::empty()),
        };
        let (report, ending) = watch::channel(None);
        let (process_id, excerpt, detached) =
            (process.id(), capture.excerpt.clone(), log.is_some());
        let killed = kill.clone();
        tokio::spawn(async move {
            report.send_replace(Some(pump(process, output, capture, &killed).await));
        });
        Ok(Self { process_id, excerpt, ending, kill, detached, sandboxed })
    }

    /// By then all the output is in.
    pub async fn ended(&self) -> Ending {
        let mut ending = self.ending.clone();
        let ending = ending.wait_for(Option::is_some).await.ok().and_then(|ending| ending.clone());
        ending.unwrap_or(Ending::Killed)
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending.borrow().clone()
    }

    pub async fn kill(&self) -> Ending {
        self.kill.cancel();
        timeout(KILL_WAIT, self.ended()).await.unwrap_or(Ending::Killed)
    }

    /// What has come since the last call, as whole lines.
    pub fn take_output(&self) -> String {
        let text = self.excerpt.lock().take();
        if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" }
    }

    /// A note for a failure that the sandbox probably caused.
    pub fn hint(&self, agent: &Agent, output: &str, ending: &Ending) -> Option<String> {
        self.sandboxed.then(|| hint::for_output(agent, output, ending)).flatten()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.detached {
            self.kill.cancel();
        }
    }
}

async fn pump(
    mut process: Process,
    mut output: impl AsyncRead + Unpin,
    mut capture: Capture,
    kill: &CancellationToken,
) -> Ending {
    let exited = CancellationToken::new();
    let wait = async {
        let ending = match kill.run_until_cancelled(process.wait()).await {
            Some(exit) => exit.map(Ending::Exited),
            None => {
                process.kill();
                process.wait().await.map(|_| Ending::Killed)
            }
        };
        exited.cancel();
        ending.unwrap_or_else(|cause| Ending::Unknown(cause.to_string()))
    };
    let copy = async {
        let mut chunk = Vec::with_capacity(32 * 1024);
        loop {
            let is_last_look = exited.is_cancelled();
            while output.read_buf(&mut chunk).await.is_ok_and(|read| read > 0) {
                capture.push(&chunk).await;
                chunk.clear();
            }
            if is_last_look {
                break;
            }
            // A file has no end while the command lives.
            exited.run_until_cancelled(sleep(POLL)).await;
        }
    };
    let overdue = async {
        exited.cancelled().await;
        sleep(DRAIN).await;
    };
    let (ending, ()) = tokio::join!(wait, async {
        tokio::select! { biased; () = copy => {}, () = overdue => {} }
    });
    capture.finish().await;
    ending
}
