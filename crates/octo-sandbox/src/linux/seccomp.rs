//! The system calls that get past mounts and Landlock, and what becomes of them.

use std::ffi::{c_long, c_ulong};
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{SECCOMP_RET_ALLOW as ALLOW, SECCOMP_RET_USER_NOTIF as ASK_BROKER, sock_filter};

use super::bpf::{ARCHITECTURE, Program, Test};
use super::checked;
use super::landlock::{ABI_WITH_SCOPES, ABI_WITH_SOCKET_PATHS};
use crate::wire::Bounds;

const REFUSE: u32 = libc::SECCOMP_RET_ERRNO | libc::EPERM as u32;
/// Makes programs fall back to an older call, which can be inspected.
const PRETEND_MISSING: u32 = libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32;

const SIGNAL_CALLS: [c_long; 5] = [
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
];

const METADATA_CALLS: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    452, // fchmodat2. Recent calls have one number on all architectures.
    463, // setxattrat
    466, // removexattrat
    469, // file_setattr
];
const OLD_METADATA_CALLS: &[c_long] = cfg_select! {
    target_arch = "x86_64" => &[
        libc::SYS_chmod,
        libc::SYS_chown,
        libc::SYS_lchown,
        libc::SYS_utime,
        libc::SYS_utimes,
        libc::SYS_futimesat,
    ],
    _ => &[],
};
/// `FS_IOC_` `SETFLAGS`, `FSSETXATTR`, `SETVERSION` and `ENABLE_VERITY`.
const METADATA_IOCTLS: [u32; 4] = [0x4008_6602, 0x401c_5820, 0x4008_7602, 0x4080_6685];
/// `F_SETOWN` and `F_SETOWN_EX`, which aim SIGIO at any process.
const OWNER_FCNTLS: [u32; 2] = [8, 15];
/// `FIOSETOWN` and `SIOCSPGRP`, likewise.
const OWNER_IOCTLS: [u32; 2] = [0x8901, 0x8902];

pub fn available() -> bool {
    let verdict = libc::SECCOMP_RET_KILL_PROCESS;
    // SAFETY: the call reads one `u32`.
    ARCHITECTURE.is_some()
        && unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_GET_ACTION_AVAIL, 0, &verdict) }
            == 0
}

pub struct Filter {
    /// Where Landlock is too old to judge sockets or signals, a broker does.
    brokered: Option<Vec<sock_filter>>,
    /// Refuses whatever a broker would have judged.
    plain: Vec<sock_filter>,
}

impl Filter {
    pub fn new(bounds: &Bounds) -> Self {
        let enough = if bounds.namespaces { ABI_WITH_SOCKET_PATHS } else { ABI_WITH_SCOPES };
        let brokered = (bounds.landlock_abi < enough).then(|| program(bounds, true));
        Self { brokered, plain: program(bounds, false) }
    }

    /// Returns the descriptor that a broker must serve, if there is one.
    pub fn install(&self) -> io::Result<Option<OwnedFd>> {
        if let Some(brokered) = &self.brokered {
            let listen = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
            // The second flag keeps a signal from restarting a call that the broker has begun. It
            // needs Linux 5.19. Both tries fail if the host has a broker over this process already.
            let listener = load(brokered, listen | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
                .or_else(|_| load(brokered, listen));
            if let Ok(listener) = listener {
                // SAFETY: the kernel has just opened it.
                return Ok(Some(unsafe { OwnedFd::from_raw_fd(listener as i32) }));
            }
        }
        load(&self.plain, 0).map(|_| None)
    }
}

fn load(program: &[sock_filter], flags: c_ulong) -> io::Result<c_long> {
    let program =
        libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    // SAFETY: the kernel only reads the program, which outlives the call.
    checked(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
    })
}

fn program(bounds: &Bounds, brokered: bool) -> Vec<sock_filter> {
    let mut program = Program::new();
    ban_escapes(&mut program);
    limit_sockets(&mut program, bounds, brokered);
    if !bounds.namespaces {
        guard_other_processes(&mut program, bounds, brokered);
        if bounds.read_only {
            for &call in METADATA_CALLS.iter().chain(OLD_METADATA_CALLS) {
                program.rule(call, &[], REFUSE);
            }
            refuse_requests(&mut program, libc::SYS_ioctl, &METADATA_IOCTLS);
        }
    }
    program.finish()
}

fn ban_escapes(program: &mut Program) {
    // io_uring makes calls that no filter sees, and clone3 has its flags in memory.
    for call in [libc::SYS_io_uring_setup, libc::SYS_clone3] {
        program.rule(call, &[], PRETEND_MISSING);
    }
    // From a mount namespace of its own, a command could rename what is a mount point only here.
    let new_user = libc::CLONE_NEWUSER as u32;
    for call in [libc::SYS_clone, libc::SYS_unshare] {
        program.rule(call, &[Test { argument: 0, mask: new_user, value: new_user }], REFUSE);
    }
    // The kernel's keyrings hold credentials.
    for call in [libc::SYS_setns, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key] {
        program.rule(call, &[], REFUSE);
    }
    refuse_requests(program, libc::SYS_ioctl, &[libc::TIOCSTI as u32, libc::TIOCLINUX as u32]);
}

fn limit_sockets(program: &mut Program, bounds: &Bounds, brokered: bool) {
    let family = |family: i32| Test::equals(0, family as u32);
    let unix = family(libc::AF_UNIX);
    if bounds.landlock_abi >= ABI_WITH_SOCKET_PATHS {
        program.rule(libc::SYS_socket, &[unix], ALLOW);
        program.rule(libc::SYS_socketpair, &[unix], ALLOW);
    } else {
        let judge_connections = brokered && bounds.namespaces;
        // No datagram sockets, even in pairs: each message can name a new address.
        for kind in [libc::SOCK_STREAM, libc::SOCK_SEQPACKET] {
            let connected = [unix, Test { argument: 1, mask: 0xf, value: kind as u32 }];
            program.rule(libc::SYS_socketpair, &connected, ALLOW);
            if judge_connections {
                program.rule(libc::SYS_socket, &connected, ALLOW);
            }
        }
        if judge_connections {
            program.rule(libc::SYS_connect, &[], ASK_BROKER);
        }
    }
    // Only these: others, such as vsock, reach past a network namespace.
    if bounds.namespaces || bounds.host_network {
        for allowed in [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK] {
            program.rule(libc::SYS_socket, &[family(allowed)], ALLOW);
        }
    }
    program.rule(libc::SYS_socket, &[], REFUSE);
    program.rule(libc::SYS_socketpair, &[], REFUSE);
}

/// Does the work of a process namespace. Landlock itself stops ptrace.
fn guard_other_processes(program: &mut Program, bounds: &Bounds, brokered: bool) {
    // A low limit kills as surely as a signal.
    program.rule(libc::SYS_prlimit64, &[Test::equals(0, 0)], ALLOW);
    program.rule(libc::SYS_prlimit64, &[], REFUSE);
    if bounds.landlock_abi < ABI_WITH_SCOPES {
        for call in SIGNAL_CALLS {
            program.rule(call, &[], if brokered { ASK_BROKER } else { REFUSE });
        }
        program.rule(libc::SYS_pidfd_send_signal, &[], PRETEND_MISSING);
        refuse_requests(program, libc::SYS_fcntl, &OWNER_FCNTLS);
        refuse_requests(program, libc::SYS_ioctl, &OWNER_IOCTLS);
    }
}

/// For `ioctl` and `fcntl`, whose second argument says what to do.
fn refuse_requests(program: &mut Program, call: c_long, requests: &[u32]) {
    for &request in requests {
        program.rule(call, &[Test::equals(1, request)], REFUSE);
    }
}
