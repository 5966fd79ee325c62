//! Confinement on Linux: namespaces where the host allows them, Landlock and seccomp.

mod bpf;
mod broker;
mod landlock;
mod mounts;
mod namespaces;
mod placeholder;
mod probe;
mod processes;
mod restrict;
mod seccomp;

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{
    DumpableBehavior, Pid, PidfdFlags, Signal, WaitOptions, getpid, pidfd_open,
    set_child_subreaper, set_dumpable_behavior, set_parent_process_death_signal,
};

pub use self::namespaces::enter_private_network;
use self::placeholder::Placeholder;
pub use self::probe::{best_level, landlock_abi};
pub use self::processes::processes;
use crate::helper::tree::Tree;
use crate::helper::{Context, exit_after, shell, signals};
use crate::layout::{Access, Layout};
use crate::wire::{Bounds, Job};

pub const ADOPTS_ORPHANS: bool = true;
pub const OPEN_FILES: &str = "/proc/self/fd";

/// The devices that a confined command keeps. The rest of `/dev` is hidden: root owns the disks
/// there, and could read hidden files off them without any capability.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

pub fn start(job: &Job, shared: &[OwnedFd]) -> io::Result<(Tree, Vec<Placeholder>)> {
    set_child_subreaper(Some(getpid())).context("adopt orphans")?;
    let shell = match &job.bounds {
        Some(bounds) if bounds.namespaces => return start_init(job, bounds, shared),
        Some(bounds) => restrict::spawn_shell(job, bounds, &layout(job, bounds)?)?,
        None => shell::spawn(job, &[], || Ok(()))?,
    };
    Ok((Tree::of_shell(shell), Vec::new()))
}

fn layout(job: &Job, bounds: &Bounds) -> io::Result<Layout> {
    let mut bounds = bounds.clone();
    bounds.hidden.push("/dev".into());
    if Path::new(&job.cwd).parent().is_some_and(|parent| parent.starts_with("/dev/shm")) {
        bounds.revealed.push(job.cwd.clone());
    }
    Layout::new(&bounds)
}

/// The helper stays outside the new process and mount namespaces, out of the command's sight.
fn start_init(
    job: &Job,
    bounds: &Bounds,
    shared: &[OwnedFd],
) -> io::Result<(Tree, Vec<Placeholder>)> {
    namespaces::enter(bounds.host_network, shared)?;
    let layout = layout(job, bounds)?;
    let mut placeholders = Vec::new();
    for path in layout.paths(Access::Protected) {
        let held = Placeholder::hold(path).context(format_args!("protect {}", path.display()))?;
        placeholders.extend(held);
    }
    let helper = pidfd_open(getpid(), PidfdFlags::empty()).context("watch the helper")?;
    // SAFETY: the helper has one thread.
    let pid = checked(unsafe { libc::fork() }).context("start a process")?;
    match Pid::from_raw(pid) {
        Some(init) => Ok((Tree::of_init(init), placeholders)),
        None => exit_after(be_init(job, bounds, &layout, &helper)),
    }
}

/// Process 1 of the command's namespace. When it ends, the kernel kills all the others.
fn be_init(job: &Job, bounds: &Bounds, layout: &Layout, helper: &OwnedFd) -> io::Result<()> {
    // From inside its namespace, an init gets only the signals that it has a handler for.
    signals::stop_catching();
    set_parent_process_death_signal(Some(Signal::KILL))?;
    if poll(&mut [PollFd::new(helper, PollFlags::IN)], Some(&Timespec::default()))? > 0 {
        return Err(io::Error::other("its helper was killed"));
    }
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    mounts::build(layout)?;
    let mut tree = Tree::of_shell(restrict::spawn_shell(job, bounds, layout)?);
    while (job.detached || tree.root_is_alive()) && tree.reap_one(WaitOptions::empty()).is_ok() {}
    tree.report();
    Ok(())
}

/// For calls that return a negative number and set errno.
fn checked<T: PartialOrd + Default>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}
