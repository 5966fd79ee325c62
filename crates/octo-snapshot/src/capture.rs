//! Records a folder's files in the store.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::thread::{self, ScopedJoinHandle};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::error::{At, Error, Result};
use crate::listing::{Listing, State, View};
use crate::permissions::{Permissions, folders_of};
use crate::repository::{self, Repository};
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

/// Lists the folder, after dropping from the index what has become ignored and is not tracked.
fn list(view: &View, repository: Option<&Repository>, subject: Subject) -> Result<Found> {
    let drops_ignored =
        matches!(subject, Subject::Project | Subject::Checkpoint { within_turn: false });
    let (listing, tracked, now_ignored) = thread::scope(|scope| {
        let tracked = repository.map(|repository| scope.spawn(|| repository.tracked()));
        let now_ignored = drops_ignored.then(|| scope.spawn(|| view.indexed_but_ignored()));
        let paths = |job: Option<_>| job.map_or(Ok(Vec::new()), finish);
        (view.list(), paths(tracked), paths(now_ignored))
    });
    let (mut listing, mut tracked, mut unwanted) = (listing?, tracked?, now_ignored?);
    let mut folders = folders(listing.entries().filter(|e| e.0 != State::Ignored).map(|e| e.1));
    if let Subject::Worktree { kept, .. } = subject {
        tracked.extend_from_slice(kept);
    } else {
        for nested in folders.iter().filter(|folder| view.is_nested_repository(folder)) {
            tracked.extend(view.tracked_in(nested)?);
        }
    }
    tracked.sort();
    unwanted.retain(|path| tracked.binary_search(path).is_err());
    if !unwanted.is_empty() {
        remove(view, &unwanted)?;
        listing = view.list()?;
    }
    let ignored: BTreeSet<_> =
        listing.entries().filter(|e| e.0 == State::Ignored).map(|e| e.1.to_owned()).collect();
    let mut forced: Vec<_> =
        ignored.iter().flat_map(|path| at_or_under(&tracked, path)).cloned().collect();
    forced.retain(|path| !beyond_symlink(view.root, path));
    folders.extend(self::folders(forced.iter().map(OsString::as_os_str)));
    Ok(Found { listing, ignored, forced, folders })
}

struct Found {
    listing: Listing,
    ignored: BTreeSet<OsString>,
    /// Ignored but tracked, and not yet in the index.
    forced: Vec<OsString>,
    folders: BTreeSet<OsString>,
}

fn at_or_under<'a>(sorted: &'a [OsString], path: &OsStr) -> impl Iterator<Item = &'a OsString> {
    let from = &sorted[sorted.partition_point(|other| other.as_os_str() < path)..];
    let prefixed = from.iter().take_while(|other| other.as_bytes().starts_with(path.as_bytes()));
    prefixed.filter(|other| matches!(other.as_bytes().get(path.len()), None | Some(b'/')))
}

fn record(
    view: &View,
    repository: Option<&Repository>,
    subject: Subject,
    started: SystemTime,
) -> Result<Capture> {
    let Found { listing, ignored, forced, folders } = list(view, repository, subject)?;
    let mut files: Vec<_> = listing.entries().filter(|entry| entry.0 != State::Ignored).collect();
    files.extend(forced.iter().map(|path| (State::New, path.as_os_str())));
    files.extend(folders.iter().map(|folder| (State::Folder, folder.as_os_str())));

    let limit = matches!(subject, Subject::Checkpoint { .. }).then_some(CHECKPOINT_FILE_LIMIT);
    let survey = Survey::new(view.root, &files, limit.unwrap_or(u64::MAX))?;
    if survey.new_bytes > NEW_BYTES_LIMIT {
        return Err(Error::TooLarge(view.root.to_owned()));
    }
    remove(view, &survey.gone)?;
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

fn folders<'a>(files: impl Iterator<Item = &'a OsStr>) -> BTreeSet<OsString> {
    let mut folders = BTreeSet::new();
    let mut last: &[u8] = &[];
    for file in files {
        let bytes = file.as_bytes();
        let beside_last = bytes.strip_prefix(last).is_some_and(|name| !name.contains(&b'/'));
        if !beside_last {
            last = &bytes[..bytes.iter().rposition(|b| *b == b'/').map_or(0, |slash| slash + 1)];
            folders.extend(folders_of(file).map(OsStr::to_owned));
        }
    }
    folders
}

/// Whether `paths` has `path` or a folder above it.
pub fn covers(paths: &BTreeSet<OsString>, path: &OsStr) -> bool {
    paths.contains(path) || folders_of(path).any(|folder| paths.contains(folder))
}

pub fn beyond_symlink(root: &Path, path: &OsStr) -> bool {
    folders_of(path).any(|folder| root.join(folder).is_symlink())
}

fn remove(view: &View, paths: &[OsString]) -> Result<()> {
    if !paths.is_empty() {
        view.git().words("update-index --force-remove -z --stdin").records(paths).run()?;
    }
    Ok(())
}
