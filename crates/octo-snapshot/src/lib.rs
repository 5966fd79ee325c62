//! Worktrees, checkpoints and undo for one project folder.
//!
//! Contents live in a git object store of our own, and the user's repository is only read. Every
//! call blocks, and is safe beside other threads and processes and under SIGKILL.

mod base;
mod capture;
mod changes;
mod checkpoint;
mod disk;
mod edit;
mod error;
mod expiry;
mod folder;
mod git;
mod journal;
mod last_copy;
mod listing;
mod merge;
mod paths;
mod permissions;
mod presence;
mod repository;
mod rewrite;
mod selection;
mod store;
mod survey;
mod undo;
mod watchdog;
mod worktree;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

pub use base::Base;
pub use changes::{Change, ChangeKind, Changes};
pub use checkpoint::Skipped;
pub use error::{Error, Result};
pub use expiry::expire;
pub use undo::Undone;
pub use worktree::Worktree;

/// The worktrees and checkpoints of one project.
pub struct Snapshots {
    project: PathBuf,
    layout: store::Layout,
    /// The turns that this value has begun and not ended.
    running: Mutex<HashMap<String, presence::Presence>>,
}

impl Snapshots {
    /// `project` is a repository's root or a plain folder, and `data_dir` belongs to it alone.
    /// Both are absolute. Does no I/O.
    pub fn new(project: &Path, data_dir: &Path) -> Self {
        Self {
            project: project.to_owned(),
            layout: store::Layout::new(data_dir),
            running: Mutex::default(),
        }
    }
}
