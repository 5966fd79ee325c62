//! The limit on open files: raised for the caller, and as it was for commands.

use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// macOS refuses more, whatever its hard limit says.
const WANTED: u64 = 10_240;

static ORIGINAL: OnceLock<u64> = OnceLock::new();

/// Each running command holds several descriptors, and the usual soft limit is 1,024 or less.
pub fn raise_open_file_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(WANTED).min(WANTED);
    if let Some(current) = current.filter(|current| *current < wanted) {
        ORIGINAL.get_or_init(|| current);
        set(wanted);
    }
}

/// The limit before it was raised. Programs that use `select` break above it.
pub fn original() -> Option<u64> {
    ORIGINAL.get().copied()
}

/// If the system refuses, the limit in force still works.
pub fn set(soft: u64) {
    let _ =
        setrlimit(Resource::Nofile, Rlimit { current: Some(soft), ..getrlimit(Resource::Nofile) });
}
