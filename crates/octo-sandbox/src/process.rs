//! The caller's handle on one helper.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::process::Child;

use crate::Error;
use crate::wire::{self, HELPER_FLAG, Reply, Request};

/// How the shell ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

/// The caller's ends of a piped command's stdin and stdout.
#[derive(Debug)]
pub struct Pipes {
    pub input: pipe::Sender,
    pub output: pipe::Receiver,
}

/// A running command. Dropping it kills the command, unless that is detached.
#[derive(Debug)]
pub struct Process {
    helper: Child,
    id: u32,
    control: Lines<BufReader<UnixStream>>,
    output: Option<pipe::Receiver>,
    kill_on_drop: bool,
    outcome: Option<Result<Exit, String>>,
}

impl Process {
    /// Stdout and stderr, merged; of a piped command, stderr alone. `None` for a detached command,
    /// and after the first call.
    /// Read it while waiting: a command stalls on a full pipe.
    pub fn take_output(&mut self) -> Option<impl AsyncRead + Send + Unpin + use<>> {
        self.output.take()
    }

    /// Cancel-safe and repeatable. After `Ok`, nothing that the command started is alive.
    pub async fn wait(&mut self) -> io::Result<Exit> {
        let status = self.helper.wait().await?;
        while let Some(reply) = self.next_reply().await {
            match reply {
                Reply::Exited(exit) => self.outcome = Some(Ok(exit)),
                Reply::Failed(cause) => self.outcome = Some(Err(cause)),
                Reply::Started => {}
            }
        }
        match &self.outcome {
            Some(outcome) => outcome.clone().map_err(io::Error::other),
            // The shell went down with its namespace, so nobody was left to report on it.
            None if status.success() => Ok(Exit::Signal(libc::SIGKILL)),
            None => Err(io::Error::other(format!(
                "the command's helper process was ended ({status}), so the command may still run"
            ))),
        }
    }

    /// Has the whole tree killed. [`wait`](Self::wait) returns when that is done.
    pub fn kill(&mut self) {
        let Some(helper) = self.helper.id().and_then(|id| Pid::from_raw(id as i32)) else { return };
        // Both fail only if the helper has gone. An unconfined command may have stopped it.
        let _ = rustix::io::write(self.control.get_ref().get_ref(), b"k");
        let _ = kill_process(helper, Signal::CONT);
    }

    /// The helper's process id. SIGTERM to it ends the whole tree, a detached one too.
    pub fn id(&self) -> u32 {
        self.id
    }

    pub(crate) fn launch(
        program: &Path,
        descriptors: &[OwnedFd],
        sinks: Option<[OwnedFd; 2]>,
        output: Option<pipe::Receiver>,
    ) -> Result<Self, Error> {
        let launch = || {
            let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
            wire::send_descriptors(&ours, descriptors)?;
            ours.set_nonblocking(true)?;
            let control = BufReader::with_capacity(256, UnixStream::from_std(ours)?).lines();
            let mut command = tokio::process::Command::new(program);
            // The name leaves "octo" out, so that `pkill -9 -f octo` spares those who clean up.
            command.arg0("sandbox-helper").arg(HELPER_FLAG).stdin(OwnedFd::from(theirs));
            // The caller's environment holds keys. Only the loader's part of it is needed.
            command.env_clear();
            command.envs(std::env::var_os("LD_LIBRARY_PATH").map(|v| ("LD_LIBRARY_PATH", v)));
            match sinks {
                Some([stdout, stderr]) => command.stdout(stdout).stderr(stderr),
                None => command.stdout(Stdio::null()).stderr(Stdio::null()),
            };
            let helper = command.spawn()?;
            let id = helper.id().unwrap_or_default();
            Ok(Self { helper, id, control, output, kill_on_drop: true, outcome: None })
        };
        launch().map_err(Error::Helper)
    }

    pub(crate) async fn ask(&mut self, request: &Request) -> Result<(), Error> {
        let line = wire::line(request).map_err(Error::Helper)?;
        // If this fails the helper has gone, and its last words say more than "broken pipe".
        let _ = self.control.get_mut().write_all(&line).await;
        let reply = self.next_reply().await;
        if let Some(Reply::Started) = reply {
            return Ok(());
        }
        let status = self.helper.wait().await.map_err(Error::Helper)?;
        Err(match reply {
            Some(Reply::Failed(cause)) => Error::Setup(cause),
            _ => Error::Helper(io::Error::other(format!("it ended without an answer ({status})"))),
        })
    }

    pub(crate) fn outlive_handle(&mut self) {
        self.kill_on_drop = false;
    }

    /// A helper that exits with a kill byte unread resets the socket, which is just its end.
    async fn next_reply(&mut self) -> Option<Reply> {
        serde_json::from_str(&self.control.next_line().await.ok()??).ok()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.kill_on_drop {
            self.kill();
        }
    }
}
