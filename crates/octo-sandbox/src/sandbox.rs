//! The caller's entry point.

use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tokio::net::unix::pipe;

use crate::wire::{Bounds, Job, Request};
use crate::{Command, Error, Level, MAX_SCRIPT_BYTES, Network, Pipes, Process, platform};

/// Starts commands. Making one costs nothing: the host is probed on first use.
#[derive(Clone, Debug)]
pub struct Sandbox {
    helper: Option<PathBuf>,
    ceiling: Level,
    landlock_ceiling: u32,
    level: OnceLock<Level>,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// The helper is this program, whose `main` must begin with
    /// [`run_helper_if_asked`](crate::run_helper_if_asked).
    pub fn new() -> Self {
        let level = OnceLock::new();
        Self { helper: None, ceiling: Level::Full, landlock_ceiling: u32::MAX, level }
    }

    /// The helper is another program that begins with that call.
    pub fn with_helper(path: PathBuf) -> Self {
        Self { helper: Some(path), ..Self::new() }
    }

    /// Uses no more than `level`, whatever the host offers.
    pub fn at_most(self, level: Level) -> Self {
        Self { ceiling: self.ceiling.min(level), level: OnceLock::new(), ..self }
    }

    /// Behaves as on an older kernel, with this Landlock ABI (0 for none). For tests.
    pub fn landlock_at_most(self, abi: u32) -> Self {
        Self { landlock_ceiling: abi, level: OnceLock::new(), ..self }
    }

    /// The level that confined commands get.
    pub fn level(&self) -> Level {
        *self.level.get_or_init(|| platform::best_level(self.ceiling, self.landlock_abi()))
    }

    /// Returns once the shell is running. After an error, nothing of the command has run.
    pub async fn spawn(&self, command: Command) -> Result<Process, Error> {
        let Command { script, cwd, env, confinement, detached_output } = command;
        check_script(&script)?;
        if confinement.is_some() && self.level() == Level::None {
            return Err(Error::Unavailable);
        }
        let namespaces = match confinement.as_ref().map(|c| &c.network) {
            Some(Network::Shared(loopback))
                if cfg!(target_os = "linux") && self.level() == Level::Full =>
            {
                loopback.namespaces.get_or_try_init(|| self.make_loopback()).await?.as_slice()
            }
            _ => &[],
        };
        let (output, sink) = match &detached_output {
            Some(path) => (None, open_log(path)?),
            None => output_pipe().map(|(from, to)| (Some(from), to)).map_err(Error::Helper)?,
        };
        let detached = detached_output.is_some();
        let sinks = [sink.try_clone().map_err(Error::Helper)?, sink];
        let mut process = Process::launch(&self.helper()?, namespaces, Some(sinks), output)?;
        let bounds = confinement.map(|c| Bounds::new(c, self.level(), self.landlock_abi()));
        let job = Job { bounds, detached, ..Job::unconfined(script, cwd, env) };
        process.ask(&Request::Run(Box::new(job))).await?;
        if detached {
            process.outlive_handle();
        }
        Ok(process)
    }

    /// Starts an unconfined command that the caller talks to, such as a server. Its tree ends as
    /// that of any other.
    pub async fn spawn_piped(
        &self,
        script: String,
        cwd: PathBuf,
        env: Vec<(OsString, OsString)>,
    ) -> Result<(Process, Pipes), Error> {
        check_script(&script)?;
        let (input, stdin) = pipe::pipe().map_err(Error::Helper)?;
        let stdin = stdin.into_blocking_fd().map_err(Error::Helper)?;
        let (output, stdout) = output_pipe().map_err(Error::Helper)?;
        let (errors, stderr) = output_pipe().map_err(Error::Helper)?;
        let mut process =
            Process::launch(&self.helper()?, &[stdin], Some([stdout, stderr]), Some(errors))?;
        let job = Job::unconfined(script, cwd, env);
        process.ask(&Request::RunWithInput(Box::new(job))).await?;
        Ok((process, Pipes { input, output }))
    }

    /// A threaded process can't enter a user namespace, so a helper makes them. The open
    /// descriptors keep them alive after it has gone.
    async fn make_loopback(&self) -> Result<[OwnedFd; 2], Error> {
        let mut holder = Process::launch(&self.helper()?, &[], None, None)?;
        holder.ask(&Request::HoldLoopback).await?;
        let open = |kind| {
            File::open(format!("/proc/{}/ns/{kind}", holder.id()))
                .map_err(|cause| Error::Setup(format!("can't keep the shared loopback: {cause}")))
        };
        Ok([open("user")?.into(), open("net")?.into()])
    }

    fn helper(&self) -> Result<PathBuf, Error> {
        match &self.helper {
            Some(path) => Ok(path.clone()),
            // Still this very program after a rebuild or an upgrade has replaced its path.
            None if cfg!(target_os = "linux") => Ok("/proc/self/exe".into()),
            None => std::env::current_exe().map_err(Error::Helper),
        }
    }

    fn landlock_abi(&self) -> u32 {
        platform::landlock_abi().min(self.landlock_ceiling)
    }
}

fn check_script(script: &str) -> Result<(), Error> {
    match script.len() {
        length if length > MAX_SCRIPT_BYTES => Err(Error::ScriptTooLong(length)),
        _ if script.contains('\0') => Err(Error::NulInScript),
        _ => Ok(()),
    }
}

fn output_pipe() -> io::Result<(pipe::Receiver, OwnedFd)> {
    let (sender, receiver) = pipe::pipe()?;
    Ok((receiver, sender.into_blocking_fd()?))
}

/// The log may lie where commands can write, so a link or FIFO planted there is refused.
fn open_log(path: &Path) -> Result<OwnedFd, Error> {
    let mut options = OpenOptions::new();
    options.create(true).append(true).mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options
        .open(path)
        .map(OwnedFd::from)
        .map_err(|cause| Error::Output { path: path.into(), cause })
}
