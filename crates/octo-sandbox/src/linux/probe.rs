//! Finds out what the host allows, by trying.

use std::ffi::{CStr, c_int, c_void};
use std::{io, mem, ptr};

use rustix::fs::{CWD, Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::{MountFlags, mount};

use super::landlock::ABI_WITH_TRUNCATE;
use super::{mounts, namespaces, seccomp};
use crate::Level;

pub fn best_level(ceiling: Level, landlock_abi: u32) -> Level {
    if ceiling == Level::None || !seccomp::available() {
        Level::None
    } else if ceiling == Level::Full && namespaces_work() {
        Level::Full
    } else if landlock_abi >= ABI_WITH_TRUNCATE {
        Level::Reduced
    } else {
        Level::None
    }
}

/// 0 where Landlock is missing, switched off or filtered.
pub fn landlock_abi() -> u32 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    let abi = unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0usize, ASK_VERSION)
    };
    u32::try_from(abi).unwrap_or(0)
}

/// Some hosts grant the namespaces and then refuse to mount in them, so a child goes that far.
/// It borrows this process's memory, as after `vfork`, which saves a copy and an exec.
fn namespaces_work() -> bool {
    extern "C" fn child(uid_map: *mut c_void) -> c_int {
        // SAFETY: this is the `String` below, whose thread is suspended until this returns.
        c_int::from(try_mounts(unsafe { &*uid_map.cast::<String>() }).is_err())
    }

    // A network namespace is slow to make, so only its quota is looked at.
    if !std::fs::read("/proc/sys/user/max_net_namespaces").is_ok_and(|quota| quota != b"0\n") {
        return false;
    }
    let mut uid_map = namespaces::map_to_itself(rustix::process::geteuid().as_raw());
    let mut stack = Vec::<u128>::with_capacity(4096);
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let new = libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID;
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | new;
    let mut status = 0;
    // SAFETY: the child has a stack of its own, makes system calls only, and can run none of this
    // process's signal handlers, as all signals are blocked.
    let reaped = unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let pid = libc::clone(child, top.cast(), flags, (&raw mut uid_map).cast());
        let reaped = pid > 0 && libc::waitpid(pid, &mut status, libc::__WALL) == pid;
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        reaped
    };
    reaped && status == 0
}

/// Must not allocate.
fn try_mounts(uid_map: &str) -> io::Result<()> {
    match rustix::fs::open(c"/proc/self/uid_map", OFlags::WRONLY, Mode::empty()) {
        Ok(file) => drop(rustix::io::write(file, uid_map.as_bytes())?),
        // The caller made itself undumpable, which a helper does not inherit.
        Err(Errno::ACCESS) => {}
        Err(error) => return Err(error.into()),
    }
    mounts::make_read_only(CWD, c"/", true)?;
    mounts::mount_proc()?;
    Ok(mount(c"devpts", c"/dev", c"devpts", MountFlags::empty(), None::<&CStr>)?)
}
