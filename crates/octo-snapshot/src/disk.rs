//! Locks and records in our own data folder.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{At, Error, Result};

/// A kernel lock on a file or folder.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    pub fn exclusive(path: &Path) -> Result<Self> {
        File::open(path).and_then(|file| file.lock().map(|()| Self(file))).at(path)
    }

    pub fn shared(path: &Path) -> Result<Self> {
        File::open(path).and_then(|file| file.lock_shared().map(|()| Self(file))).at(path)
    }

    pub fn if_free(path: &Path) -> Result<Option<Self>> {
        let file = File::open(path).at(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).at(path),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a process that another thread is forking shares the descriptor.
        let _ = self.0.unlock();
    }
}

pub fn unique_name() -> String {
    format!("{:016x}", fastrand::u64(..))
}

pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Replaces the record whole or not at all.
pub fn save(path: &Path, record: &impl Serialize) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let write = || -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&postcard::to_vec(record).map_err(io::Error::other)?)?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    write().at(path)
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    postcard::from_bytes(&fs::read(path).at(path)?).map_err(|_| Error::Damaged(path.to_owned()))
}

/// Git trusts an index's entries only if they are older than the index, so a copy keeps its time.
pub fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let Some(mut source) = if_present(File::open(from)).at(from)? else { return Ok(()) };
    let mut target = File::create(to).at(to)?;
    io::copy(&mut source, &mut target).at(to)?;
    source.metadata().and_then(|source| target.set_modified(source.modified()?)).at(to)
}

pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = if_present(fs::read_dir(folder)).at(folder)?;
    entries.into_iter().flatten().map(|entry| Ok(entry.at(folder)?.path())).collect()
}

/// Removes whatever is there, read-only folders too, and follows no symlink.
pub fn remove(path: &Path) -> Result<()> {
    let Some(found) = if_present(path.symlink_metadata()).at(path)? else { return Ok(()) };
    if !found.is_dir() {
        return fs::remove_file(path).at(path);
    }
    if fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(0o700)).at(path)?;
    entries(path)?.iter().try_for_each(|entry| remove(entry))?;
    fs::remove_dir(path).at(path)
}
