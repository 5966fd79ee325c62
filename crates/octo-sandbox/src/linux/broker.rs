//! Judges the calls that an older Landlock can't: connections before ABI 9, signals before 6.

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::{fs, io, mem, thread};

use libc::{seccomp_notif, seccomp_notif_resp};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags, ResolveFlags, StatVfsMountFlags, fstatvfs, openat2};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{AddressFamily, SocketAddrUnix, sockopt};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::checked;
use super::processes::{process, processes};

/// Serves on a thread. If that can't start, the listener closes and the calls fail.
pub fn serve(listener: OwnedFd, host_network: bool) {
    let listener = Arc::new(listener);
    let _ = thread::Builder::new().spawn(move || {
        while has_callers(&listener) {
            // This fails when the caller was killed or interrupted in the meantime.
            let Ok(call) = receive(&listener) else { continue };
            if i64::from(call.data.nr) != libc::SYS_connect {
                let verdict = may_signal(call.data.args[0] as i32);
                answer(&listener, &call, verdict.map(|()| libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE));
                continue;
            }
            // A connection can block for as long as its peer likes.
            let own = Arc::clone(&listener);
            let connect = move || answer(&own, &call, connect(&call, host_network).map(|()| 0));
            if let Err(error) = thread::Builder::new().spawn(connect) {
                answer(&listener, &call, Err(error));
            }
        }
    });
}

fn has_callers(listener: &OwnedFd) -> bool {
    let mut ready = [PollFd::new(listener, PollFlags::IN)];
    retry_on_intr(|| poll(&mut ready, None)).is_ok() && !ready[0].revents().contains(PollFlags::HUP)
}

fn receive(listener: &OwnedFd) -> io::Result<seccomp_notif> {
    // SAFETY: the ioctl fills a zeroed `seccomp_notif`.
    unsafe {
        let mut call = mem::zeroed();
        checked(libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call))?;
        Ok(call)
    }
}

fn answer(listener: &OwnedFd, call: &seccomp_notif, flags: io::Result<libc::c_ulong>) {
    let (error, flags) = match flags {
        Ok(flags) => (0, flags as u32),
        Err(error) => (-error.raw_os_error().unwrap_or(libc::EPERM), 0),
    };
    let response = seccomp_notif_resp { id: call.id, val: 0, error, flags };
    // SAFETY: the ioctl reads a `seccomp_notif_resp`. It fails only if the caller has gone.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
}

/// The target is in a register, where it can't change, so the kernel may go on with the call.
fn may_signal(target: i32) -> io::Result<()> {
    let mut entry = match target {
        // The sender's own group, which lies within the command's sessions.
        0 => return Ok(()),
        -1 => return Err(Errno::PERM.into()),
        1.. => process(target),
        // A group lies within one session, so one member speaks for all.
        _ => processes().into_iter().find(|entry| entry.group == target.wrapping_neg()),
    }
    .ok_or(Errno::SRCH)?;
    while entry.parent != std::process::id() as i32 {
        entry = process(entry.parent).ok_or(Errno::PERM)?;
    }
    Ok(())
}

/// The address is in memory, where another thread could swap it after a check. So the broker
/// copies it, and connects the caller's socket itself.
fn connect(call: &seccomp_notif, host_network: bool) -> io::Result<()> {
    let [descriptor, pointer, length, ..] = call.data.args;
    let socket = take_descriptor(call.pid, descriptor as i32)?;
    let address = read_address(call.pid, pointer, length as u32 as usize)?;
    if sockopt::socket_domain(&socket)? == AddressFamily::UNIX {
        let name = address.get(size_of::<libc::sa_family_t>()..).unwrap_or_default();
        match name.split(|&byte| byte == 0).next().unwrap_or_default() {
            // An abstract name, which belongs to the network namespace.
            [] if host_network => return Err(Errno::PERM.into()),
            [] => {}
            path => return connect_to_path(&socket, call.pid, OsStr::from_bytes(path)),
        }
    }
    let (pointer, length) = (address.as_ptr().cast(), address.len() as libc::socklen_t);
    // SAFETY: the pointer and length are those of `address`.
    checked(unsafe { libc::connect(socket.as_raw_fd(), pointer, length) }).map(drop)
}

/// In this mount namespace, what is writable is exactly what is the command's own.
fn connect_to_path(socket: &OwnedFd, thread: u32, path: &OsStr) -> io::Result<()> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let cwd = rustix::fs::open(format!("/proc/{thread}/cwd"), flags, Mode::empty())?;
    // The links in /proc would lead through the broker's own descriptors to the host's mounts.
    let file = openat2(cwd, path, flags, Mode::empty(), ResolveFlags::NO_MAGICLINKS)?;
    if fstatvfs(&file)?.f_flag.contains(StatVfsMountFlags::RDONLY) {
        return Err(Errno::ACCESS.into());
    }
    let checked_file = SocketAddrUnix::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    Ok(rustix::net::connect(socket, &checked_file)?)
}

fn take_descriptor(thread: u32, descriptor: i32) -> io::Result<OwnedFd> {
    let status = fs::read(format!("/proc/{thread}/status"))?;
    let status = String::from_utf8_lossy(&status);
    let id = status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok());
    let process = pidfd_open(id.and_then(Pid::from_raw).ok_or(Errno::SRCH)?, PidfdFlags::empty())?;
    Ok(pidfd_getfd(process, descriptor, PidfdGetfdFlags::empty())?)
}

fn read_address(thread: u32, pointer: u64, length: usize) -> io::Result<Vec<u8>> {
    if length > size_of::<libc::sockaddr_storage>() {
        return Err(Errno::INVAL.into());
    }
    let mut address = vec![0u8; length];
    let here = libc::iovec { iov_base: address.as_mut_ptr().cast(), iov_len: length };
    let there = libc::iovec { iov_base: pointer as *mut _, iov_len: length };
    // SAFETY: only `address` is written, and no further than its length.
    let read = checked(unsafe { libc::process_vm_readv(thread as i32, &here, 1, &there, 1, 0) })?;
    if read as usize == length { Ok(address) } else { Err(Errno::FAULT.into()) }
}
