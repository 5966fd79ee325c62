//! Puts new content in a file, so that it is never left half written and stays the same file to
//! its users: mode, owner, attributes and hard links.

use std::ffi::OsStr;
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, fchown};
use std::path::Path;
use std::time::Duration;

use rustix::fs::{self, AtFlags, Mode, OFlags, XattrFlags};
use rustix::io::Errno;

use crate::paths;

/// The folder that holds a file, locked against other sessions and other octo processes.
pub struct Folder(File);

impl Folder {
    /// Makes the folder if it is missing.
    pub fn lock(path: &Path) -> io::Result<Self> {
        let folder = open_or_make(path)?;
        // The lock is advisory. Some file systems lack it, and any program might sit on it.
        for _ in 0..400 {
            match folder.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
                _ => break,
            }
        }
        Ok(Self(folder))
    }

    pub fn save(&self, name: &OsStr, content: &[u8]) -> io::Result<()> {
        let old = match paths::open_in(&self.0, name.as_ref(), OFlags::WRONLY) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                return self.replace(name, content, None);
            }
            old => old?,
        };
        let metadata = old.metadata()?;
        if metadata.permissions().readonly() {
            return Err(io::Error::other("the file is marked read-only"));
        }
        if metadata.nlink() > 1 {
            return overwrite(&old, content);
        }
        match self.replace(name, content, Some(&old)) {
            // Another user's file, a folder that takes no new files, or a mount point.
            Err(cause)
                if matches!(
                    cause.kind(),
                    ErrorKind::PermissionDenied | ErrorKind::ResourceBusy
                ) =>
            {
                overwrite(&old, content)
            }
            replaced => replaced,
        }
    }

    fn replace(&self, name: &OsStr, content: &[u8], old: Option<&File>) -> io::Result<()> {
        let draft_name = format!(".octo-{:016x}.tmp", fastrand::u64(..));
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mode = Mode::from_raw_mode(if old.is_some() { 0o600 } else { 0o666 });
        let mut draft = File::from(fs::openat(&self.0, &draft_name, flags, mode)?);
        let mut finish = || {
            draft.write_all(content)?;
            old.map_or(Ok(()), |old| copy_metadata(old, &draft))?;
            draft.sync_data()?;
            Ok(fs::renameat(&self.0, &draft_name, &self.0, name)?)
        };
        finish().inspect_err(|_| _ = fs::unlinkat(&self.0, &draft_name, AtFlags::empty()))
    }
}

fn open_or_make(path: &Path) -> io::Result<File> {
    let open = || paths::open(path, OFlags::RDONLY | OFlags::DIRECTORY);
    match (open(), path.parent().zip(path.file_name())) {
        (Err(cause), Some((parent, name))) if cause.kind() == ErrorKind::NotFound => {
            match fs::mkdirat(open_or_make(parent)?, name, Mode::from_raw_mode(0o777)) {
                Ok(()) | Err(Errno::EXIST) => open(),
                Err(cause) => Err(cause.into()),
            }
        }
        (opened, _) => opened,
    }
}

fn copy_metadata(from: &File, to: &File) -> io::Result<()> {
    let (old, new) = (from.metadata()?, to.metadata()?);
    if (old.uid(), old.gid()) != (new.uid(), new.gid()) {
        fchown(to, Some(old.uid()), Some(old.gid()))?;
    }
    // Access lists are among these. Those that only the system may set are left to it.
    let (mut names, mut value) = ([0_u8; 4096], vec![0_u8; 64 * 1024]);
    let length = fs::flistxattr(from, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        if let Ok(length) = fs::fgetxattr(from, name, &mut value[..]) {
            let _ = fs::fsetxattr(to, name, &value[..length], XattrFlags::empty());
        }
    }
    to.set_permissions(old.permissions())
}

/// The file grows first, so that a full disk is found while the old content is still whole.
fn overwrite(file: &File, content: &[u8]) -> io::Result<()> {
    let old_length = file.metadata()?.len();
    let (over, beyond) = content.split_at(content.len().min(old_length as usize));
    file.write_all_at(beyond, old_length).inspect_err(|_| _ = file.set_len(old_length))?;
    file.write_all_at(over, 0)?;
    file.set_len(content.len() as u64)?;
    file.sync_data()
}
