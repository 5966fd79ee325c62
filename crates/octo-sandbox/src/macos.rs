//! Confinement on macOS, through `sandbox-exec`. Untried on a Mac.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use crate::helper::shell;
use crate::helper::tree::{Entry, Tree};
use crate::layout::Layout;
use crate::wire::Job;
use crate::{Level, seatbelt};

pub const ADOPTS_ORPHANS: bool = false;
pub const OPEN_FILES: &str = "/dev/fd";

pub fn best_level(ceiling: Level, _landlock_abi: u32) -> Level {
    // Seatbelt has no reduced form, and a ceiling is never exceeded.
    if ceiling == Level::Full && Path::new(seatbelt::PROGRAM).is_file() {
        Level::Full
    } else {
        Level::None
    }
}

pub fn landlock_abi() -> u32 {
    0
}

pub fn enter_private_network() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn start(job: &Job, _shared: &[OwnedFd]) -> io::Result<(Tree, ())> {
    let wrapper = match &job.bounds {
        Some(bounds) => seatbelt::command_line(&Layout::new(bounds)?, bounds.host_network),
        None => Vec::new(),
    };
    Ok((Tree::of_shell(shell::spawn(job, &wrapper, || Ok(()))?), ()))
}

/// The living processes.
pub fn processes() -> Vec<Entry> {
    // Process ids on macOS have at most five digits.
    let mut pids = vec![0i32; 100_000];
    let bytes = size_of_val(pids.as_slice()) as i32;
    // SAFETY: the call writes no more than `bytes`.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), bytes) };
    pids.truncate(usize::try_from(count).unwrap_or(0));
    pids.into_iter().filter(|&pid| pid > 0).filter_map(process).collect()
}

fn process(pid: i32) -> Option<Entry> {
    let size = size_of::<libc::proc_bsdinfo>() as i32;
    // SAFETY: zeroes are a valid `proc_bsdinfo`, and the call writes no more than its size.
    let (info, written, session) = unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        let written =
            libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size);
        (info, written, libc::getsid(pid))
    };
    let (parent, group) = (info.pbi_ppid as i32, info.pbi_pgid as i32);
    (written == size && info.pbi_status != libc::SZOMB).then_some(Entry {
        pid,
        parent,
        group,
        session,
    })
}
