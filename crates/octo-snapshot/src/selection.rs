//! Which of a folder's files count: those that are not ignored, and those that are tracked.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::thread;

use crate::capture::{Subject, finish};
use crate::error::Result;
use crate::listing::{Listing, State, View};
use crate::paths::{at_or_under, beyond_symlink, folders_of_all};
use crate::repository::Repository;

pub struct Selection {
    pub listing: Listing,
    pub ignored: BTreeSet<OsString>,
    /// Ignored but tracked, and not yet in the index.
    pub forced: Vec<OsString>,
    pub folders: BTreeSet<OsString>,
}

/// Lists the folder, after dropping from the index what has become ignored and is not tracked.
pub fn select(view: &View, repository: Option<&Repository>, subject: Subject) -> Result<Selection> {
    let drops_ignored =
        matches!(subject, Subject::Project | Subject::Checkpoint { within_turn: false });
    let (listing, tracked, now_ignored) = thread::scope(|scope| {
        let tracked = repository.map(|repository| scope.spawn(|| repository.tracked()));
        let now_ignored = drops_ignored.then(|| scope.spawn(|| view.indexed_but_ignored()));
        let paths = |job: Option<_>| job.map_or(Ok(Vec::new()), finish);
        (view.list(), paths(tracked), paths(now_ignored))
    });
    let (mut listing, mut tracked, mut unwanted) = (listing?, tracked?, now_ignored?);
    let mut folders =
        folders_of_all(listing.entries().filter(|e| e.0 != State::Ignored).map(|e| e.1));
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
        view.forget(&unwanted)?;
        listing = view.list()?;
    }
    let ignored: BTreeSet<_> =
        listing.entries().filter(|e| e.0 == State::Ignored).map(|e| e.1.to_owned()).collect();
    let mut forced: Vec<_> =
        ignored.iter().flat_map(|path| at_or_under(&tracked, path)).cloned().collect();
    forced.retain(|path| !beyond_symlink(view.root, path));
    folders.extend(folders_of_all(forced.iter().map(OsString::as_os_str)));
    Ok(Selection { listing, ignored, forced, folders })
}
