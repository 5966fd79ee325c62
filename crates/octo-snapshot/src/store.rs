//! The data folder, and the object store in it.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::disk::Lock;
use crate::error::{At, Error, Result};
use crate::git::Git;
use crate::repository::{self, Repository};

#[derive(Clone, Debug)]
pub struct Layout {
    /// Locked shared by whoever uses the store, and exclusively to free space.
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// Locked by whoever reads the journal or changes the project.
    pub history: PathBuf,
    pub edits: PathBuf,
    pub running: PathBuf,
    pub worktrees: PathBuf,
    pub scratch: PathBuf,
    /// Indexes only save hashing. This one has no large files.
    pub checkpoint_index: PathBuf,
    pub complete_index: PathBuf,
    /// Its time is that of the last clean-up.
    pub swept: PathBuf,
}

impl Layout {
    pub fn new(data_dir: &Path) -> Self {
        let root = data_dir.join("snapshots");
        Self {
            git_dir: root.join("store"),
            history: root.join("history"),
            edits: root.join("history/edits"),
            running: root.join("history/running"),
            worktrees: root.join("worktrees"),
            scratch: root.join("scratch"),
            checkpoint_index: root.join("store/checkpoint-index"),
            complete_index: root.join("store/complete-index"),
            swept: root.join("store/swept"),
            root,
        }
    }

    pub fn git(&self) -> Git {
        let git = Git::new(&self.git_dir).config("core.fsyncMethod", "batch");
        git.config("core.fsync", "loose-object,index")
    }

    pub fn scratch_folder(&self) -> Result<TempDir> {
        TempDir::new_in(&self.scratch).at(&self.scratch)
    }
}

/// The store in use: while this lives, no object is freed.
pub struct Store {
    pub layout: Layout,
    /// Without symlinks.
    pub project: PathBuf,
    _in_use: Lock,
}

impl Store {
    pub fn open(layout: &Layout, project: &Path) -> Result<Self> {
        let project = project.canonicalize().at(project)?;
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        if home.is_some_and(|home| home.starts_with(&project)) {
            return Err(Error::HomeFolder(project));
        }
        for folder in [&layout.edits, &layout.running, &layout.worktrees, &layout.scratch] {
            DirBuilder::new().recursive(true).mode(0o700).create(folder).at(folder)?;
        }
        let store = Self { layout: layout.clone(), project, _in_use: Lock::shared(&layout.root)? };
        if !layout.git_dir.exists() {
            store.create()?;
        }
        Ok(store)
    }

    fn create(&self) -> Result<()> {
        let layout = &self.layout;
        // In case the data folder lies inside a project.
        repository::write(&layout.root, ".gitignore", "*\n")?;
        let sha256 = Repository::find(&self.project)?.map_or(Ok(false), |r| r.uses_sha256())?;
        let draft = layout.scratch_folder()?;
        repository::create(draft.path(), sha256)?;
        repository::write(draft.path(), "swept", "")?;
        match fs::rename(draft.path(), &layout.git_dir) {
            Err(_) if layout.git_dir.exists() => Ok(()),
            other => other.at(&layout.git_dir),
        }
    }

    pub fn git(&self) -> Git {
        self.layout.git()
    }
}

pub fn commit(git: Git, tree: &str, parent: Option<&str>, message: &str) -> Result<String> {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let parent = parent.map(|id| format!("parent {id}\n")).unwrap_or_default();
    let who = format!("octo <> {now} +0000");
    let text = format!("tree {tree}\n{parent}author {who}\ncommitter {who}\n\n{message}\n");
    git.words("hash-object -t commit -w --stdin").input(&text).line()
}
