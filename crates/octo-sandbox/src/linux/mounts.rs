//! The command's view of the file system: all read-only, with the layers mounted over it.

use std::ffi::CStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::fs::CWD;
use rustix::mount::{
    MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_change,
    move_mount, open_tree,
};
use rustix::thread::UnshareFlags;

use super::{DEVICES, checked, namespaces};
use crate::helper::Context;
use crate::layout::{Access, Layer, Layout};

pub fn build(layout: &Layout) -> io::Result<()> {
    namespaces::unshare(UnshareFlags::NEWNS).context("make a mount namespace")?;
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .context("make the mounts private")?;
    // Copies are taken first, while the originals are still writable and in sight.
    let mut mounts = Vec::new();
    for layer in &layout.layers {
        mounts.push((layer, prepare(layer).context(attempt(&layer.path))?));
    }
    // A mount point can't be renamed or removed, even where it is seen through another mount. These
    // end up beneath the writable copy, so they put no boundary in the way of `mv` or `ln`.
    for path in &layout.pinned {
        copy(path).and_then(|copy| attach(&copy, path)).context(attempt(path))?;
    }
    if layout.access_at(Path::new("/")) != Some(Access::Writable) {
        make_read_only(CWD, c"/", true).context("make the file system read-only")?;
    }
    mount_proc().context("mount /proc")?;
    let mut covers = Vec::new();
    for (layer, mount) in mounts {
        covers.extend(apply(&layer.path, mount).context(attempt(&layer.path))?);
    }
    // Last, since inner layers needed their mount points made in them.
    covers.iter().try_for_each(|cover| make_read_only(cover, c"", false)).context("seal a folder")
}

pub fn make_read_only(folder: impl AsFd, path: &CStr, recursive: bool) -> io::Result<()> {
    // The kernel's `mount_attr`: what to set, what to clear, propagation, user namespace.
    let attributes = [libc::MOUNT_ATTR_RDONLY, 0, 0, 0];
    let flags = libc::AT_EMPTY_PATH | if recursive { libc::AT_RECURSIVE } else { 0 };
    let (folder, size) = (folder.as_fd().as_raw_fd(), size_of_val(&attributes));
    // SAFETY: both pointers are valid for the call.
    checked(unsafe {
        libc::syscall(libc::SYS_mount_setattr, folder, path.as_ptr(), flags, &attributes, size)
    })
    .map(drop)
}

/// Shows the command's own processes only.
pub fn mount_proc() -> io::Result<()> {
    let flags = MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    Ok(mount(c"proc", c"/proc", c"proc", flags, None::<&CStr>)?)
}

enum Mount {
    Nothing,
    Copy { tree: OwnedFd, is_folder: bool },
    EmptyFile(OwnedFd),
    EmptyFolder,
    Devices(Vec<OwnedFd>),
}

fn attempt(path: &Path) -> String {
    format!("set up {} in the sandbox", path.display())
}

fn prepare(Layer { path, access }: &Layer) -> io::Result<Mount> {
    let is_folder = match fs::symlink_metadata(path) {
        Ok(metadata) => metadata.is_dir(),
        // No placeholder could be made here, so the command can make nothing either.
        Err(_) if *access == Access::Protected => return Ok(Mount::Nothing),
        Err(error) => return Err(error),
    };
    Ok(match access {
        Access::Writable if path == "/" => Mount::Nothing,
        _ if path == "/" => return Err(io::Error::other("the root can't be hidden or protected")),
        Access::Writable => Mount::Copy { tree: copy(path)?, is_folder },
        Access::Protected | Access::Revealed => {
            Mount::Copy { tree: read_only_copy(path)?, is_folder }
        }
        Access::Hidden if path == "/dev" => {
            Mount::Devices(DEVICES.iter().map(read_only_copy).collect::<io::Result<_>>()?)
        }
        Access::Hidden if is_folder => Mount::EmptyFolder,
        Access::Hidden => Mount::EmptyFile(read_only_copy("/dev/null")?),
    })
}

/// Returns a cover that is still writable, if it made one.
fn apply(path: &Path, mount: Mount) -> io::Result<Option<File>> {
    match mount {
        Mount::Nothing => {}
        // Out of sight already, as in the host's /proc.
        Mount::EmptyFile(_) | Mount::EmptyFolder if !path.exists() => {}
        Mount::Copy { tree, is_folder } => {
            make_mount_point(path, is_folder)?;
            attach(&tree, path)?;
        }
        Mount::EmptyFile(null) => attach(&null, path)?,
        Mount::EmptyFolder => return cover(path, c"mode=755").map(Some),
        Mount::Devices(devices) => {
            let cover = cover(path, c"mode=755")?;
            fill_dev(&devices)?;
            return Ok(Some(cover));
        }
    }
    Ok(None)
}

fn fill_dev(devices: &[OwnedFd]) -> io::Result<()> {
    for (path, device) in DEVICES.iter().zip(devices) {
        File::create(path)?;
        attach(device, Path::new(path))?;
    }
    fs::create_dir("/dev/shm")?;
    cover(Path::new("/dev/shm"), c"mode=1777")?;
    fs::create_dir("/dev/pts")?;
    let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
    mount("devpts", "/dev/pts", "devpts", flags, c"newinstance,ptmxmode=0666,mode=620")?;
    [
        ("pts/ptmx", "/dev/ptmx"),
        ("/proc/self/fd", "/dev/fd"),
        ("fd/0", "/dev/stdin"),
        ("fd/1", "/dev/stdout"),
        ("fd/2", "/dev/stderr"),
    ]
    .into_iter()
    .try_for_each(|(target, link)| symlink(target, link))
}

fn cover(path: &Path, options: &CStr) -> io::Result<File> {
    mount("tmpfs", path, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, options)?;
    File::open(path)
}

/// One is missing only inside a cover.
fn make_mount_point(path: &Path, is_folder: bool) -> io::Result<()> {
    if fs::symlink_metadata(path).is_ok() {
        Ok(())
    } else if is_folder {
        fs::create_dir_all(path)
    } else {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        File::create(path).map(drop)
    }
}

/// A detached copy of the mounts at and below `path`. A symlink is not followed.
fn copy(path: &Path) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE
        | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
    Ok(open_tree(CWD, path, flags)?)
}

fn read_only_copy(path: impl AsRef<Path>) -> io::Result<OwnedFd> {
    let tree = copy(path.as_ref())?;
    make_read_only(&tree, c"", true)?;
    Ok(tree)
}

fn attach(tree: &OwnedFd, path: &Path) -> io::Result<()> {
    Ok(move_mount(tree, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}
