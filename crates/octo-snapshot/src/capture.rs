//! Records a folder's files in the store.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::thread::{self, ScopedJoinHandle};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::error::{At, Error, Result};
use crate::listing::{State, View};
use crate::permissions::Permissions;
use crate::repository::{self, Repository};
use crate::selection::{Selection, select};
use crate::store::Store;
use crate::survey::Survey;

const CHECKPOINT_FILE_LIMIT: u64 = 10_000_000;
const NEW_BYTES_LIMIT: u64 = 5_000_000_000;
/// From this many files on, they go into a pack, which costs one flush for all.
const PACK_FROM: usize = 50;
/// Git's time for writing one pack this way is quadratic.
const FILES_PER_PACK: usize = 10_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Capture {
    pub tree: String,
    pub started: SystemTime,
    pub permissions: Permissions,
    /// Files and whole folders.
    pub ignored: BTreeSet<OsString>,
    /// Too large or unreadable.
    pub skipped: BTreeSet<OsString>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Subject<'a> {
    /// The project without large files. Within a turn, a file stays covered when it becomes ignored.
    Checkpoint {
        within_turn: bool,
    },
    Project,
    /// A worktree, with the index and ignore rules that it started from.
    Worktree {
        files: &'a Path,
        index: &'a Path,
        excludes: &'a Path,
        /// Files that count even if they are ignored.
        kept: &'a [OsString],
    },
}

pub fn capture(store: &Store, subject: Subject) -> Result<Capture> {
    // Git fails if a file shrinks or vanishes while it is read.
    let mut retries = 0..2;
    loop {
        match attempt(store, subject) {
            Err(Error::Git { .. }) if retries.next().is_some() => {}
            other => return other,
        }
    }
}

fn attempt(store: &Store, subject: Subject) -> Result<Capture> {
    let started = SystemTime::now();
    let layout = &store.layout;
    // A private index, so that no lock of git's is ever contended or left behind.
    let scratch = layout.scratch_folder()?;
    let index = &scratch.path().join("index");
    if let Subject::Worktree { files, index: first, excludes, .. } = subject {
        disk::copy_index(first, index)?;
        return record(&View { store, root: files, index, excludes }, None, subject, started);
    }
    let kept = match subject {
        Subject::Project => &layout.complete_index,
        _ => &layout.checkpoint_index,
    };
    disk::copy_index(if kept.exists() { kept } else { &layout.checkpoint_index }, index)?;
    let root = &store.project;
    let repository = Repository::find(root)?;
    let excludes = &scratch.path().join("excludes");
    fs::write(excludes, repository::outside_excludes(root, repository.as_ref())?).at(excludes)?;
    let view = View { store, root, index, excludes };
    let capture = record(&view, repository.as_ref(), subject, started)?;
    disk::if_present(fs::rename(index, kept)).at(kept)?;
    Ok(capture)
}

fn record(
    view: &View,
    repository: Option<&Repository>,
    subject: Subject,
    started: SystemTime,
) -> Result<Capture> {
    let Selection { listing, ignored, forced, folders } = select(view, repository, subject)?;
    let mut files: Vec<_> = listing.entries().filter(|entry| entry.0 != State::Ignored).collect();
    files.extend(forced.iter().map(|path| (State::New, path.as_os_str())));
    files.extend(folders.iter().map(|folder| (State::Folder, folder.as_os_str())));

    let limit = matches!(subject, Subject::Checkpoint { .. }).then_some(CHECKPOINT_FILE_LIMIT);
    let survey = Survey::new(view.root, &files, limit.unwrap_or(u64::MAX))?;
    if survey.new_bytes > NEW_BYTES_LIMIT {
        return Err(Error::TooLarge(view.root.to_owned()));
    }
    view.forget(&survey.gone)?;
    for batch in survey.to_hash.chunks(FILES_PER_PACK) {
        let threshold = if batch.len() >= PACK_FROM { "0" } else { "10m" };
        let git = view.git().config("core.bigFileThreshold", threshold);
        git.words("update-index --add --remove --replace -z --stdin").records(batch).run()?;
    }
    let (tree, permissions) = thread::scope(|scope| {
        let permissions = scope.spawn(|| Permissions::new(&survey.modes));
        (view.git().words("write-tree").line(), finish(permissions))
    });
    Ok(Capture { tree: tree?, started, permissions, ignored, skipped: survey.skipped })
}

pub fn finish<T>(job: ScopedJoinHandle<T>) -> T {
    job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
