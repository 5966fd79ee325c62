//! The helper process: takes one request, runs it, and leaves nothing alive.

pub mod shell;
pub mod signals;
pub mod tree;

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use self::signals::Signals;
use self::tree::Tree;
use crate::wire::{self, HELPER_FLAG, Job, Reply, Request};
use crate::{open_files, platform};

/// Call this first in `main`, before any thread starts. In a process that was started as a helper
/// it does that work and never returns.
pub fn run_helper_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|flag| flag == HELPER_FLAG) {
        exit_after(serve());
    }
}

pub fn exit_after(result: io::Result<()>) -> ! {
    if let Err(error) = &result {
        reply(&Reply::Failed(error.to_string()));
    }
    // SAFETY: nothing is buffered, and the exit handlers of the host program are not ours to run.
    unsafe { libc::_exit(i32::from(result.is_err())) }
}

/// The caller of a detached command may be long gone, so a failure to reply is none.
pub fn reply(reply: &Reply) {
    let _ = control().and_then(|mut control| control.write_all(&wire::line(reply)?));
}

/// Puts what was being tried in front of an error.
pub trait Context<T> {
    fn context(self, attempt: impl Display) -> io::Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn context(self, attempt: impl Display) -> io::Result<T> {
        self.map_err(|error| io::Error::other(format!("can't {attempt}: {}", error.into())))
    }
}

fn control() -> io::Result<UnixStream> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

fn serve() -> io::Result<()> {
    let signals = Signals::catch()?;
    // Out of reach of Ctrl+C and hang-up at the caller's terminal.
    rustix::process::setsid().context("leave the terminal's session")?;
    let mut control = BufReader::new(control()?);
    let mut descriptors = wire::receive_descriptors(control.get_ref())?;
    let mut request = String::new();
    control.read_line(&mut request)?;
    if !control.buffer().is_empty() {
        return Err(io::Error::other("it was cancelled"));
    }
    match serde_json::from_str(&request)? {
        Request::Run(job) => run(&job, &descriptors, control.get_ref(), &signals),
        Request::RunWithInput(mut job) => {
            job.input = descriptors.pop();
            run(&job, &[], control.get_ref(), &signals)
        }
        Request::HoldLoopback => {
            platform::enter_private_network()?;
            reply(&Reply::Started);
            control.read(&mut [0]).map(drop)
        }
    }
}

fn run(
    job: &Job,
    namespaces: &[OwnedFd],
    control: &UnixStream,
    signals: &Signals,
) -> io::Result<()> {
    keep_descriptors_from_children().context("list the open files")?;
    job.open_file_limit.into_iter().for_each(open_files::set);
    // Dropped last: it holds what must stay in place until the whole tree is dead.
    let (mut tree, _held) = platform::start(job, namespaces)?;
    let watched = watch(&mut tree, job.detached, control, signals);
    tree.end()?;
    tree.report();
    watched
}

/// Returns when the command is over, or should be.
fn watch(
    tree: &mut Tree,
    detached: bool,
    mut control: &UnixStream,
    signals: &Signals,
) -> io::Result<()> {
    let mut watched = 2;
    while tree.reap() && (detached || tree.root_is_alive()) {
        let mut ready = [PollFd::new(signals, PollFlags::IN), PollFd::new(control, PollFlags::IN)];
        match poll(&mut ready[..watched], None) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let [signalled, spoken] = ready.map(|fd| !fd.revents().is_empty());
        if signalled && signals.asked_to_end()? {
            break;
        }
        if spoken {
            let told_to_kill = matches!(control.read(&mut [0]), Ok(1));
            if told_to_kill || !detached {
                break;
            }
            watched = 1;
        }
    }
    Ok(())
}

/// A descriptor that the caller inherited would let a command write past any confinement.
fn keep_descriptors_from_children() -> io::Result<()> {
    for entry in std::fs::read_dir(platform::OPEN_FILES)? {
        if let Ok(fd @ 3..) = entry?.file_name().to_string_lossy().parse::<i32>() {
            // SAFETY: sets a flag and touches no memory.
            unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}
