//! The user, network and process namespaces.

use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::{fs, io, mem};

use rustix::net::{AddressFamily, SocketType, socket};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, move_into_link_name_space, unshare_unsafe};

use super::checked;
use crate::helper::Context;

/// The next child becomes the init of a new process namespace.
///
/// Only who holds a network's user namespace may join it, so commands that share a loopback share
/// that too. It gives them nothing over each other, as they keep no capability in it.
pub fn enter(host_network: bool, shared: &[OwnedFd]) -> io::Result<()> {
    if host_network {
        enter_user_namespace()?;
    } else if shared.is_empty() {
        enter_private_network()?;
    }
    for namespace in shared {
        move_into_link_name_space(namespace.as_fd(), None).context("join the shared loopback")?;
    }
    unshare(UnshareFlags::NEWPID | UnshareFlags::NEWIPC).context("make a process namespace")
}

pub fn enter_private_network() -> io::Result<()> {
    enter_user_namespace()?;
    unshare(UnshareFlags::NEWNET).context("make a network namespace")?;
    raise_loopback().context("bring the loopback up")
}

pub fn map_to_itself(id: u32) -> String {
    format!("{id} {id} 1")
}

pub fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    // SAFETY: only unsharing the descriptor table is unsafe, and callers pass namespaces.
    Ok(unsafe { unshare_unsafe(namespaces) }?)
}

fn enter_user_namespace() -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    unshare(UnshareFlags::NEWUSER).context("make a user namespace")?;
    fs::write("/proc/self/setgroups", "deny")
        .and_then(|()| fs::write("/proc/self/uid_map", map_to_itself(user)))
        .and_then(|()| fs::write("/proc/self/gid_map", map_to_itself(group)))
        .context("map the user into the namespace")
}

fn raise_loopback() -> io::Result<()> {
    let socket = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: zeroes are a valid `ifreq`, which is what this ioctl reads.
    unsafe {
        let mut request: libc::ifreq = mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        checked(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}
