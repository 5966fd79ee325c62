//! The files below a folder that a search may look at, in the order of their paths.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ignore::{DirEntry, WalkBuilder, WalkState};
use parking_lot::Mutex;

use super::filter::Filter;
use crate::Failure;
use crate::agent::Agent;
use crate::blocking::{CORES, Stop};
use crate::policy::Sight;

/// Below this many entries, starting threads costs more than it saves.
pub const SMALL_TREE: usize = 2000;
const MOST_ENTRIES: usize = 1_000_000;

pub struct Walk<'a> {
    pub agent: &'a Agent,
    pub sight: Sight,
    /// A resolved folder.
    pub root: &'a Path,
    pub filter: Option<Filter>,
    /// Whether to list symbolic links. They are never followed.
    pub links: bool,
}

impl Walk<'_> {
    pub fn files(self, stop: &Stop) -> Result<Vec<PathBuf>, Failure> {
        let Self { agent, sight, root, filter, links } = self;
        let sight = sight.binds_below(root).then_some(sight);
        let mut builder = WalkBuilder::new(root);
        builder.hidden(false).current_dir(&agent.workspace.places.cwd);
        // Within a repository, ignore files above its root must not count.
        builder.require_git(agent.workspace.bounds().is_repository);
        builder.filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            !entry.path().as_os_str().as_encoded_bytes().ends_with(b"/.git")
                && filter.as_ref().is_none_or(|filter| filter.keeps(entry.path(), is_folder))
                && sight.as_ref().is_none_or(|sight| sight.shows(entry.path(), is_folder))
        });
        let wanted = |entry: DirEntry| {
            let kind = entry.file_type()?;
            (kind.is_file() || (links && kind.is_symlink())).then(|| entry.into_path())
        };
        let mut entries = builder.build().take_while(|_| !stop.is_raised());
        let mut files: Vec<_> =
            entries.by_ref().take(SMALL_TREE).flatten().filter_map(wanted).collect();
        if entries.next().is_some() {
            let (found, visited) = (Mutex::new(Vec::new()), AtomicUsize::new(0));
            builder.threads((*CORES).min(8)).build_parallel().run(|| {
                Box::new(|entry| {
                    found.lock().extend(entry.ok().and_then(wanted));
                    match visited.fetch_add(1, Relaxed) > MOST_ENTRIES || stop.is_raised() {
                        true => WalkState::Quit,
                        false => WalkState::Continue,
                    }
                })
            });
            if visited.into_inner() > MOST_ENTRIES {
                let root = root.display();
                return Err(
                    format!("{root} holds over a million files. Give a narrower path.").into()
                );
            }
            files = found.into_inner();
        }
        files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        Ok(files)
    }
}
