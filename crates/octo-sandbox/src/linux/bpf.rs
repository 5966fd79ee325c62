//! Assembles a seccomp program. seccompiler can't hand a call to a broker or give calls different
//! verdicts in one filter, and lets x32 calls past a list of bans.

use std::ffi::c_long;
use std::mem::offset_of;

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W};
use libc::{seccomp_data, sock_filter};

/// The kernel's `AUDIT_ARCH_*` for this build, if the filter is written for it.
pub const ARCHITECTURE: Option<u32> = cfg_select! {
    target_arch = "x86_64" => Some(0xC000_003E),
    all(target_arch = "aarch64", target_endian = "little") => Some(0xC000_00B7),
    target_arch = "riscv64" => Some(0xC000_00F3),
    _ => None,
};
const X32_CALLS: u32 = 0x4000_0000;

/// Holds when the low 32 bits of an argument, masked, equal a value. The kernel ignores the
/// high bits of every argument tested here, so a filter must too.
#[derive(Clone, Copy)]
pub struct Test {
    pub argument: usize,
    pub mask: u32,
    pub value: u32,
}

impl Test {
    pub fn equals(argument: usize, value: u32) -> Self {
        Self { argument, mask: u32::MAX, value }
    }
}

/// The first rule that matches decides. A call that matches none is allowed.
pub struct Program(Vec<sock_filter>);

impl Program {
    /// Calls of another architecture have other numbers, so they kill the process.
    pub fn new() -> Self {
        let kill = step(BPF_RET, libc::SECCOMP_RET_KILL_PROCESS);
        Self(vec![
            load(offset_of!(seccomp_data, arch)),
            sock_filter { jt: 1, ..step(BPF_JMP | BPF_JEQ, ARCHITECTURE.unwrap_or(0)) },
            kill,
            load(offset_of!(seccomp_data, nr)),
            sock_filter { jf: 1, ..step(BPF_JMP | BPF_JGE, X32_CALLS) },
            step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        ])
    }

    /// Each rule finds the call's number loaded, and leaves it so.
    pub fn rule(&mut self, call: c_long, tests: &[Test], verdict: u32) {
        let skip_unless =
            |value, steps: usize| sock_filter { jf: steps as u8, ..step(BPF_JMP | BPF_JEQ, value) };
        let reloads = usize::from(!tests.is_empty());
        self.0.push(skip_unless(call as u32, 3 * tests.len() + 1 + reloads));
        for (index, test) in tests.iter().enumerate() {
            self.0.extend([
                load(offset_of!(seccomp_data, args) + 8 * test.argument),
                step(BPF_ALU | BPF_AND, test.mask),
                skip_unless(test.value, 3 * (tests.len() - index - 1) + 1),
            ]);
        }
        self.0.push(step(BPF_RET, verdict));
        if !tests.is_empty() {
            self.0.push(load(offset_of!(seccomp_data, nr)));
        }
    }

    pub fn finish(mut self) -> Vec<sock_filter> {
        self.0.push(step(BPF_RET, libc::SECCOMP_RET_ALLOW));
        self.0
    }
}

fn step(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn load(offset: usize) -> sock_filter {
    step(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}
