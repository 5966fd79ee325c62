//! Looks at the listed files before git reads them.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::Path;
use std::thread;

use rustix::fs::{Access, AtFlags};

use crate::capture::finish;
use crate::error::{At, Result};
use crate::listing::State;
use crate::permissions::{FILE, FOLDER, KIND, SYMLINK, mode_of};

/// What to do about each listed path, going by its kind, size and mode.
#[derive(Default)]
pub struct Survey<'a> {
    pub to_hash: Vec<OsString>,
    pub gone: Vec<OsString>,
    pub skipped: BTreeSet<OsString>,
    pub modes: Vec<(&'a OsStr, u32)>,
    pub new_bytes: u64,
}

impl<'a> Survey<'a> {
    pub fn new(root: &Path, paths: &[(State, &'a OsStr)], limit: u64) -> Result<Self> {
        let folder = &File::open(root).at(root)?;
        let stat = |paths: &[(State, &OsStr)]| -> Vec<_> {
            let stat = |path| rustix::fs::statat(folder, path, AtFlags::SYMLINK_NOFOLLOW);
            paths.iter().map(|e| stat(e.1).map(|s| (mode_of(&s), s.st_size as u64))).collect()
        };
        let stats: Vec<_> = thread::scope(|scope| {
            let parts = paths.chunks(paths.len().div_ceil(4).max(1000));
            let jobs: Vec<_> = parts.map(|part| scope.spawn(move || stat(part))).collect();
            jobs.into_iter().map(finish).collect()
        });
        let may =
            |path, access| rustix::fs::accessat(folder, path, access, AtFlags::empty()).is_ok();
        let mut survey = Self::default();
        for (&(state, path), stat) in paths.iter().zip(stats.concat()) {
            let (mode, size) = stat.unwrap_or_default();
            let kind = mode & KIND;
            survey.modes.push((path, mode));
            if state == State::Folder {
                if kind == FOLDER && !may(path, Access::READ_OK | Access::EXEC_OK) {
                    survey.skipped.insert(path.to_owned());
                }
                continue;
            }
            let present = state != State::Deleted && (kind == FILE || kind == SYMLINK);
            let changed = state != State::Unchanged;
            let unreadable = || changed && kind == FILE && !may(path, Access::READ_OK);
            let skipped = present && (size > limit || unreadable());
            if skipped {
                survey.skipped.insert(path.to_owned());
            }
            if skipped || !present {
                survey.gone.extend((state != State::New).then(|| path.to_owned()));
            } else if changed {
                survey.to_hash.push(path.to_owned());
                survey.new_bytes += size;
            }
        }
        Ok(survey)
    }
}
