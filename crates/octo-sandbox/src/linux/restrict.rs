//! Starts the shell without capabilities, under Landlock and seccomp.

use std::io;
use std::os::unix::net::UnixStream;

use rustix::process::Pid;
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};

use super::{broker, landlock, seccomp};
use crate::helper::{Context, shell};
use crate::layout::Layout;
use crate::wire::{self, Bounds, Job};

pub fn spawn_shell(job: &Job, bounds: &Bounds, layout: &Layout) -> io::Result<Pid> {
    let mut ruleset =
        landlock::ruleset(bounds, layout).map_err(io::Error::other).context("set up Landlock")?;
    let filter = seccomp::Filter::new(bounds);
    let (ours, theirs) = UnixStream::pair()?;
    // The broker acts for the command, so it may have no right beyond looking into it.
    keep_only(if bounds.namespaces { CapabilitySet::SYS_PTRACE } else { CapabilitySet::empty() })
        .context("drop capabilities")?;
    let shell = shell::spawn(job, &[], move || {
        // This also keeps root from getting its capabilities back at exec.
        set_no_new_privs(true)?;
        keep_only(CapabilitySet::empty())?;
        if let Some(ruleset) = ruleset.take() {
            ruleset.restrict_self().map_err(|_| io::Error::last_os_error())?;
        }
        wire::send_descriptors(&theirs, filter.install()?.as_slice())
    })?;
    // The command runs by now. Should this fail, the calls that the broker answers fail instead.
    if let Some(listener) = wire::receive_descriptors(ours).unwrap_or_default().pop() {
        broker::serve(listener, bounds.host_network);
    }
    Ok(shell)
}

fn keep_only(kept: CapabilitySet) -> io::Result<()> {
    let inheritable = CapabilitySet::empty();
    Ok(set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, inheritable })?)
}
