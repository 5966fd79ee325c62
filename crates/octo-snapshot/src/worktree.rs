//! A worktree is a repository of its own that borrows objects. Its `.git` is for whoever works in
//! it: once it is made, we look at the files alone.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::base::{Base, EXCLUDES, FILES, INDEX};
use crate::capture::{Capture, Subject, capture};
use crate::changes::{Changes, diff_trees};
use crate::disk::{self, Lock};
use crate::error::{At, Error, Result};
use crate::store::{Layout, Store};
use crate::{Snapshots, merge};

const RECORD: &str = "record";
const KEPT: &str = "kept";

/// Written last: a folder without one is no worktree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub base: String,
    created: SystemTime,
    object_folders: Vec<OsString>,
}

impl Record {
    pub fn load(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(RECORD);
        match disk::load(&path) {
            Err(_) if !path.exists() => Ok(None),
            other => other.map(Some),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Worktree {
    name: String,
    folder: PathBuf,
    files: PathBuf,
    record: Record,
    project: PathBuf,
    layout: Layout,
}

impl Snapshots {
    pub fn create_worktree(&self, name: &str, base: &Base) -> Result<Worktree> {
        let folder = self.worktree_folder(name)?;
        fs::create_dir_all(&folder).at(&folder)?;
        let _lock = Lock::exclusive(&folder)?;
        if Record::load(&folder)?.is_some() {
            return Err(Error::WorktreeExists(name.to_owned()));
        }
        disk::entries(&folder)?.iter().try_for_each(|leftover| disk::remove(leftover))?;
        let record = base.0.check_out(&folder).and_then(|object_folders| {
            let record =
                Record { base: base.0.tree.clone(), created: SystemTime::now(), object_folders };
            disk::save(&folder.join(RECORD), &record).map(|()| record)
        });
        let record = record.inspect_err(|_| drop(disk::remove(&folder)))?;
        Ok(self.handle(name, folder, record))
    }

    pub fn worktree(&self, name: &str) -> Option<Worktree> {
        let folder = self.worktree_folder(name).ok()?;
        let record = Record::load(&folder).ok()??;
        Some(self.handle(name, folder, record))
    }

    /// Oldest first.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let folders = disk::entries(&self.layout.worktrees)?;
        let mut all: Vec<_> =
            folders.iter().filter_map(|path| self.worktree(path.file_name()?.to_str()?)).collect();
        all.sort_by_key(Worktree::created);
        Ok(all)
    }

    fn worktree_folder(&self, name: &str) -> Result<PathBuf> {
        let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if !plain || !(1..=200).contains(&name.len()) || name.starts_with('.') {
            return Err(Error::BadName(name.to_owned()));
        }
        Ok(self.layout.worktrees.join(name))
    }

    fn handle(&self, name: &str, folder: PathBuf, record: Record) -> Worktree {
        let (project, layout) = (self.project.clone(), self.layout.clone());
        Worktree {
            name: name.to_owned(),
            files: folder.join(FILES),
            folder,
            record,
            project,
            layout,
        }
    }
}

impl Worktree {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn path(&self) -> &Path {
        &self.files
    }

    pub fn created(&self) -> SystemTime {
        self.record.created
    }

    /// The folders outside it that git reads when run inside it.
    pub fn readable_paths(&self) -> Vec<PathBuf> {
        self.record.object_folders.iter().map(PathBuf::from).collect()
    }

    /// Makes these files count as changes even if they are ignored. Paths are absolute, and those
    /// that name no file in the worktree are passed over.
    pub fn keep(&self, files: &[PathBuf]) -> Result<()> {
        let _lock = self.lock()?;
        let root = self.files.canonicalize().at(&self.files)?;
        let inside = |file: &PathBuf| {
            Some(file.canonicalize().ok()?.strip_prefix(&root).ok()?.as_os_str().to_owned())
        };
        let mut kept = self.kept()?;
        kept.extend(files.iter().filter_map(inside));
        kept.sort();
        kept.dedup();
        disk::save(&self.folder.join(KEPT), &kept)
    }

    fn kept(&self) -> Result<Vec<OsString>> {
        let path = self.folder.join(KEPT);
        if path.exists() { disk::load(&path) } else { Ok(Vec::new()) }
    }

    /// What changed since it was made. New files that are ignored count only if they are kept.
    pub fn changes(&self) -> Result<Changes> {
        self.with_files(|store, now| Changes::between(store, &self.record.base, &now.tree))
    }

    /// The changes as a patch to read. The text is as the files have it, control characters too.
    pub fn diff(&self) -> Result<String> {
        let patch =
            self.with_files(|store, now| diff_trees(store, &self.record.base, &now.tree, "-p"));
        Ok(String::from_utf8_lossy(&patch?).into_owned())
    }

    /// Merges the changes into the project, all or none, and removes the worktree. `may_write` is
    /// asked about the absolute path of each file to be written or removed, and must not call back
    /// into this crate. Returns what changed in the project.
    pub fn apply(&self, may_write: &dyn Fn(&Path) -> bool) -> Result<Changes> {
        self.with_files(|store, now| {
            let changes = merge::into_project(store, &self.record.base, now, may_write)?;
            // The work has landed, so this is no failure. Applying it again would change nothing.
            let _ = self.remove(store);
            Ok(changes)
        })
    }

    pub fn discard(&self) -> Result<()> {
        let (store, _lock) = self.lock()?;
        self.remove(&store)
    }

    fn gone(&self) -> Error {
        Error::WorktreeGone(self.name.clone())
    }

    fn lock(&self) -> Result<(Store, Lock)> {
        let store = Store::open(&self.layout, &self.project)?;
        let lock = Lock::exclusive(&self.folder);
        // The name may have passed to a new worktree.
        match Record::load(&self.folder)? {
            Some(record) if record.created == self.record.created => Ok((store, lock?)),
            _ => Err(self.gone()),
        }
    }

    fn with_files<T>(&self, act: impl FnOnce(&Store, &Capture) -> Result<T>) -> Result<T> {
        let (store, _lock) = self.lock()?;
        if !self.files.symlink_metadata().is_ok_and(|files| files.is_dir()) {
            return Err(self.gone());
        }
        let (index, excludes) = (&self.folder.join(INDEX), &self.folder.join(EXCLUDES));
        let (files, kept) = (&self.files, &self.kept()?);
        let now = capture(&store, Subject::Worktree { files, index, excludes, kept })?;
        if !now.skipped.is_empty() {
            return Err(Error::Unreadable(now.skipped.iter().map(PathBuf::from).collect()));
        }
        act(&store, &now)
    }

    /// By one rename, so that no half-deleted worktree can be applied.
    fn remove(&self, store: &Store) -> Result<()> {
        let trash = store.layout.scratch.join(disk::unique_name());
        fs::rename(&self.folder, &trash).at(&self.folder)?;
        disk::remove(&trash)
    }
}
