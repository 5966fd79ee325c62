//! Finding the file that a path really names, and opening exactly that one.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags};

/// As many as Linux follows.
const MOST_LINKS: u32 = 40;

/// An absolute path without symlinks, `.` or `..`. The file need not exist, and a dangling link
/// gives the file that writing to it would make. `None` for a loop of links.
pub fn try_resolve(path: &Path) -> Option<PathBuf> {
    let mut resolved = PathBuf::from("/");
    follow(&mut resolved, path, &mut { MOST_LINKS })?;
    Some(resolved)
}

/// For paths from settings. One with a loop leads nowhere, so it may stay as it is.
pub fn resolve(path: &Path) -> PathBuf {
    try_resolve(path).unwrap_or_else(|| path.into())
}

fn follow(resolved: &mut PathBuf, path: &Path, links_left: &mut u32) -> Option<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                if let Ok(target) = resolved.read_link() {
                    *links_left = links_left.checked_sub(1)?;
                    resolved.pop();
                    follow(resolved, &target, links_left)?;
                }
            }
        }
    }
    Some(())
}

/// Opens a resolved path. It fails if a link has been put in the way since the path was checked,
/// and does not wait for the other end of a FIFO.
pub fn open(path: &Path, flags: OFlags) -> io::Result<File> {
    open_in(CWD, path, flags)
}

pub fn open_in(folder: impl AsFd, path: &Path, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::NOFOLLOW;
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{ResolveFlags, openat2};
        use rustix::io::Errno;
        match openat2(&folder, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            // Kernels before 5.6 and old container profiles lack the call.
            Err(Errno::NOSYS | Errno::PERM) => {}
            opened => return Ok(opened?.into()),
        }
    }
    Ok(rustix::fs::openat(folder, path, flags, Mode::empty())?.into())
}

pub fn make_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
