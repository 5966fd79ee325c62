//! Asks git what a folder holds, and how that differs from an index of ours.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::error::Result;
use crate::git::{Git, fields};
use crate::store::Store;

/// A folder seen through our store, and so through none of its own git settings.
pub struct View<'a> {
    pub store: &'a Store,
    pub root: &'a Path,
    pub index: &'a Path,
    pub excludes: &'a Path,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Unchanged,
    Changed,
    Deleted,
    New,
    /// A file or a whole folder.
    Ignored,
    /// Git lists none, but their modes are recorded too.
    Folder,
}

pub struct Listing(Vec<(State, OsString)>);

impl Listing {
    fn parse(status: &[u8]) -> Self {
        let entry = |line: &OsStr| {
            let [_, state, _, path @ ..] = line.as_bytes() else { return None };
            let state = match state {
                b' ' => State::Unchanged,
                b'D' => State::Deleted,
                b'?' => State::New,
                b'!' => State::Ignored,
                _ => State::Changed,
            };
            let path = if let [folder @ .., b'/'] = path { folder } else { path };
            Some((state, OsStr::from_bytes(path).to_owned()))
        };
        Self(fields(status).filter_map(entry).collect())
    }

    pub fn entries(&self) -> impl Iterator<Item = (State, &OsStr)> {
        self.0.iter().map(|(state, path)| (*state, path.as_os_str()))
    }
}

impl View<'_> {
    pub fn git(&self) -> Git {
        let git = self.store.git().config("core.excludesFile", self.excludes);
        git.work_tree(self.root).index(self.index)
    }

    /// Every path, in nested repositories too. The store's HEAD is unborn, so `status` names
    /// unchanged files as well.
    pub fn list(&self) -> Result<Listing> {
        let mut entered = Vec::new();
        loop {
            let status = "status --porcelain -z -uall --ignored=matching --no-renames";
            let listing = Listing::parse(&self.git().words(status).run()?);
            let nested: Vec<_> = listing
                .entries()
                .filter(|(state, _)| matches!(state, State::New | State::Changed))
                .filter(|(_, path)| self.is_nested_repository(path))
                .map(|(_, path)| path.to_owned())
                .filter(|path| !entered.contains(path))
                .collect();
            if nested.is_empty() {
                return Ok(listing);
            }
            self.enter(&nested)?;
            entered.extend(nested);
        }
    }

    pub fn is_nested_repository(&self, path: &OsStr) -> bool {
        let folder = self.root.join(path);
        folder.join(".git").exists() && !folder.is_symlink()
    }

    /// Git walks a repository like any folder once the index has an entry in it. This one has no
    /// file, so it is listed as deleted.
    fn enter(&self, repositories: &[OsString]) -> Result<()> {
        let empty = self.store.git().words("hash-object --stdin").line()?;
        let entry = |folder: &OsString| {
            let mut entry = OsString::from(format!("100644 {empty}\t"));
            entry.push(Path::new(folder).join(".octo-entry"));
            entry
        };
        let entries: Vec<_> = repositories.iter().map(entry).collect();
        self.git().words("update-index -z --index-info").records(&entries).run().map(drop)
    }

    /// What a nested repository tracks. Only its index is read, since anyone may have written its
    /// config. If that fails, the ignore rules alone decide.
    pub fn tracked_in(&self, nested: &OsStr) -> Result<Vec<OsString>> {
        let resolve = self.store.git().words("rev-parse --resolve-git-dir");
        let git_dir = resolve.arg(self.root.join(nested).join(".git")).answer()?;
        let index = git_dir.map(|git_dir| Path::new(&git_dir).join("index"));
        let Some(index) = index.filter(|index| index.is_file()) else { return Ok(Vec::new()) };
        let tracked = self.git().index(&index).words("ls-files -z").paths().unwrap_or_default();
        Ok(tracked.iter().map(|path| Path::new(nested).join(path).into()).collect())
    }

    /// Drops these paths from the index.
    pub fn forget(&self, paths: &[OsString]) -> Result<()> {
        if !paths.is_empty() {
            self.git().words("update-index --force-remove -z --stdin").records(paths).run()?;
        }
        Ok(())
    }

    pub fn indexed_but_ignored(&self) -> Result<Vec<OsString>> {
        self.git().words("ls-files -z --cached --ignored --exclude-standard").paths()
    }
}
