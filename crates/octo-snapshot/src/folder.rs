//! Reaches the project's files by descriptor, so that no symlink is followed, even one that
//! appears meanwhile.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{self, AtFlags, Mode, OFlags, Stat};
use rustix::io::Errno;

use crate::edit::Version;
use crate::git::Blobs;
use crate::paths::file_name;
use crate::permissions::{SYMLINK, mode_of};

const NO_FOLLOW: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);

pub struct Folder(pub File);

fn permission_bits(mode: u32) -> Mode {
    Mode::from_raw_mode((mode & 0o777) as _)
}

impl Folder {
    /// Nothing if it is missing or no folder.
    pub fn child(&self, name: &OsStr) -> io::Result<Option<Self>> {
        match fs::openat(&self.0, name, NO_FOLLOW | OFlags::DIRECTORY, Mode::empty()) {
            Ok(folder) => Ok(Some(Self(folder.into()))),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub fn make_child(&self, name: &OsStr, mode: u32) -> io::Result<Self> {
        fs::mkdirat(&self.0, name, Mode::RWXU)?;
        let child = self.child(name)?.ok_or(Errno::NOTDIR)?;
        fs::fchmod(&child.0, permission_bits(mode) | Mode::RWXU)?;
        Ok(child)
    }

    /// The folder that holds `path`. Missing folders are made as far as `modes` goes.
    pub fn parent_of(&self, path: &OsStr, modes: &[u32]) -> io::Result<Option<Self>> {
        let mut folder = Self(self.0.try_clone()?);
        for (depth, name) in Path::new(path).parent().into_iter().flatten().enumerate() {
            folder = match (folder.child(name)?, modes.get(depth)) {
                (Some(child), _) => child,
                (None, Some(mode)) => folder.make_child(name, *mode)?,
                (None, None) => return Ok(None),
            };
        }
        Ok(Some(folder))
    }

    pub fn stat(&self, path: &OsStr) -> io::Result<Option<Stat>> {
        let Some(parent) = self.parent_of(path, &[])? else { return Ok(None) };
        let stat = fs::statat(&parent.0, file_name(path), AtFlags::SYMLINK_NOFOLLOW);
        crate::disk::if_present(stat.map_err(Into::into))
    }

    pub fn names(&self) -> io::Result<Vec<OsString>> {
        let mut names = Vec::new();
        for entry in fs::Dir::read_from(&self.0)? {
            names.push(OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned());
        }
        names.retain(|name| name != "." && name != "..");
        Ok(names)
    }

    /// Removes a folder that holds only folders.
    pub fn remove_hollow(&self, name: &OsStr) -> io::Result<()> {
        let Some(child) = self.child(name)? else { return Ok(()) };
        child.names()?.iter().try_for_each(|inner| child.remove_hollow(inner))?;
        Ok(fs::unlinkat(&self.0, name, AtFlags::REMOVEDIR)?)
    }

    /// Whether `path` is exactly that version.
    pub fn holds(&self, path: &OsStr, version: &Version, blobs: &mut Blobs) -> io::Result<bool> {
        let same_mode = self.stat(path)?.is_some_and(|stat| mode_of(&stat) == version.mode);
        let Some(parent) = self.parent_of(path, &[])?.filter(|_| same_mode) else {
            return Ok(false);
        };
        let actual: Box<dyn Read> = if version.mode == SYMLINK {
            let target = fs::readlinkat(&parent.0, file_name(path), Vec::new())?;
            Box::new(io::Cursor::new(target.into_bytes()))
        } else {
            Box::new(File::from(fs::openat(&parent.0, file_name(path), NO_FOLLOW, Mode::empty())?))
        };
        let mut comparison = Comparison { actual, same: true };
        blobs.copy(&version.blob, &mut comparison)?;
        Ok(comparison.same && comparison.actual.read(&mut [0])? == 0)
    }

    pub fn create(&self, name: &str, mode: u32) -> io::Result<File> {
        let flags = NO_FOLLOW | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        let file = fs::openat(&self.0, name, flags, Mode::RUSR)?;
        fs::fchmod(&file, permission_bits(mode))?;
        Ok(file.into())
    }

    pub fn write(&self, name: &str, version: &Version, blobs: &mut Blobs) -> io::Result<()> {
        if version.mode == SYMLINK {
            let mut target = Vec::new();
            blobs.copy(&version.blob, &mut target)?;
            return Ok(fs::symlinkat(target, &self.0, name)?);
        }
        let mut file = self.create(name, version.mode)?;
        blobs.copy(&version.blob, &mut file)?;
        file.sync_data()
    }
}

/// Checks what is written to it against a reader.
struct Comparison {
    actual: Box<dyn Read>,
    same: bool,
}

impl Write for Comparison {
    fn write(&mut self, expected: &[u8]) -> io::Result<usize> {
        let mut found = Vec::with_capacity(expected.len());
        self.actual.by_ref().take(expected.len() as u64).read_to_end(&mut found)?;
        self.same &= found == expected;
        Ok(expected.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
