//! An empty folder that stands in for a missing protected path, so that a mount can guard it.
//!
//! Git does not list empty folders. Removing one would also take the mount from every command
//! that still runs, so each helper holds a shared lock on it and the last one out removes it.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::layout::{PLACEHOLDER_MODE, has_placeholder_mode};

const PATIENCE: Duration = Duration::from_secs(5);

/// A lock on a protected folder, which may or may not be a stand-in.
pub struct Placeholder {
    path: PathBuf,
    folder: File,
    /// Stands in for the mark on file systems that keep no modes.
    made_here: bool,
}

impl Placeholder {
    /// `None` if the path is no folder, or if neither the helper nor a command can create it.
    pub fn hold(path: &Path) -> io::Result<Option<Self>> {
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            let made_here = match DirBuilder::new().mode(PLACEHOLDER_MODE).create(path) {
                Ok(()) => true,
                Err(error) if error.kind() == ErrorKind::AlreadyExists => false,
                Err(error) if is_beyond_commands(path, &error) => return Ok(None),
                Err(error) => return Err(error),
            };
            let flags = libc::O_DIRECTORY | libc::O_NOFOLLOW;
            let folder = match File::options().read(true).custom_flags(flags).open(path) {
                Ok(folder) => folder,
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(_) if !made_here => return Ok(None),
                Err(error) => return Err(error),
            };
            match folder.try_lock_shared() {
                Ok(()) if is_at(&folder, path) => {
                    return Ok(Some(Self { path: path.into(), folder, made_here }));
                }
                // Another helper has removed it, or is about to.
                Ok(()) | Err(TryLockError::WouldBlock) => {
                    std::thread::sleep(Duration::from_millis(1));
                }
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Err(io::Error::other("another program keeps it locked"))
    }
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        // Unlocking first means that of two who leave together, one gets the exclusive lock.
        let _ = self.folder.unlock();
        let Ok(metadata) = self.folder.metadata() else { return };
        if (self.made_here || has_placeholder_mode(&metadata))
            && self.folder.try_lock().is_ok()
            && is_at(&self.folder, &self.path)
            && fs::remove_dir(&self.path).is_err_and(|e| e.kind() == ErrorKind::DirectoryNotEmpty)
        {
            // The user has put something in it, so it is theirs now.
            let _ = self.folder.set_permissions(Permissions::from_mode(metadata.mode() & 0o6777));
        }
    }
}

fn is_at(folder: &File, path: &Path) -> bool {
    let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
    let held = folder.metadata().map(identity);
    held.is_ok_and(|held| fs::symlink_metadata(path).is_ok_and(|there| identity(there) == held))
}

/// A parent folder's owner could get past a refusal with `chmod`.
fn is_beyond_commands(path: &Path, error: &io::Error) -> bool {
    let owner = path.parent().and_then(|parent| parent.metadata().ok()).map(|parent| parent.uid());
    error.kind() == ErrorKind::ReadOnlyFilesystem
        || (error.kind() == ErrorKind::PermissionDenied
            && owner != Some(rustix::process::geteuid().as_raw()))
}
