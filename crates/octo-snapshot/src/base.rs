//! What worktrees start from, and how one is laid out.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;

use crate::capture::{Capture, Subject, capture};
use crate::edit::{TreeEntry, tree_entries};
use crate::error::{At, Result};
use crate::git::Git;
use crate::journal::Locked;
use crate::paths::beyond_symlink;
use crate::permissions::{FOLDER, SYMLINK};
use crate::repository::{self, History, Repository, write};
use crate::store::{Store, commit};
use crate::{Snapshots, disk, merge};

pub const FILES: &str = "files";
pub const INDEX: &str = "index";
pub const EXCLUDES: &str = "excludes";

/// The project's files at one moment. Cheap to clone. No space is freed while one lives.
#[derive(Clone)]
pub struct Base(pub(crate) Arc<Origin>);

pub(crate) struct Origin {
    store: Store,
    pub tree: String,
    /// The permissions that a checkout would get wrong.
    modes: Vec<(OsString, u32)>,
    history: History,
    excludes: Vec<u8>,
}

impl Snapshots {
    /// The project's unignored files as they are now, whatever their size.
    pub fn snapshot(&self) -> Result<Base> {
        let store = Store::open(&self.layout, &self.project)?;
        merge::require_merging_git(&store)?;
        // The lock keeps a half-applied change out of the picture.
        let capture = Locked::new(&store).and_then(|_locked| capture(&store, Subject::Project))?;
        let repository = Repository::find(&store.project)?;
        let history = repository.as_ref().map(Repository::history).transpose()?;
        // A repository made after the store may use another hash.
        let same_hash =
            |h: &History| h.head.as_ref().is_none_or(|id| id.len() == capture.tree.len());
        let history = history.filter(same_hash).unwrap_or_default();
        let excludes = repository::outside_excludes(&store.project, repository.as_ref())?;
        let modes = modes_to_set(&store, &capture)?;
        Ok(Base(Arc::new(Origin { store, tree: capture.tree, modes, history, excludes })))
    }
}

fn modes_to_set(store: &Store, capture: &Capture) -> Result<Vec<(OsString, u32)>> {
    // A new folder shows the umask, which can't be read without changing it.
    let probe = store.layout.scratch_folder()?;
    let folder = probe.path().join("folder");
    let allowed = fs::create_dir(&folder).and_then(|()| folder.metadata()).at(&folder)?.mode();
    let wrong = |TreeEntry { path, git_mode, .. }| {
        let mode = capture.permissions.mode(&path, git_mode) & 0o777;
        let (wanted, given) = match git_mode {
            SYMLINK => return None,
            FOLDER => (mode | 0o700, 0o777),
            _ => (mode, if git_mode & 0o100 == 0 { 0o666 } else { 0o777 }),
        };
        (wanted != given & allowed).then_some((path, wanted))
    };
    Ok(tree_entries(store, &capture.tree)?.into_iter().filter_map(wrong).collect())
}

impl Origin {
    /// Fills `folder`, and returns the object folders that the worktree borrows from.
    pub fn check_out(&self, folder: &Path) -> Result<Vec<OsString>> {
        let (files, index, tree) = (folder.join(FILES), folder.join(INDEX), &self.tree);
        let git_dir = &files.join(".git");
        repository::create(git_dir, tree.len() == 64)?;
        // Git's lock is beside the index, where a process that outlived a crash might still hold it.
        let scratch = self.store.layout.scratch_folder()?;
        let fresh = &scratch.path().join(INDEX);
        let git = || self.store.git().work_tree(&files).index(fresh);
        git().words("read-tree --reset -u").arg(tree).run()?;
        for (path, mode) in &self.modes {
            // Where case is ignored, a symlink can take a file's or a folder's place.
            let file = files.join(path);
            if !file.is_symlink() && !beyond_symlink(&files, path) {
                fs::set_permissions(&file, fs::Permissions::from_mode(*mode)).at(&file)?;
            }
        }
        disk::copy_index(fresh, &git_dir.join(INDEX))?;
        fs::rename(fresh, &index).at(&index)?;
        write(folder, EXCLUDES, &self.excludes)?;
        write(git_dir, "info/exclude", &self.excludes)?;

        let history = &self.history;
        let message = "The project's files when this worktree was made";
        let head = commit(Git::new(git_dir), tree, history.head.as_deref(), message)?;
        write(git_dir, "HEAD", head + "\n")?;
        write(git_dir, "packed-refs", &history.refs)?;
        history.shallow.iter().try_for_each(|shallow| write(git_dir, "shallow", shallow))?;
        let ours = self.store.layout.git_dir.join("objects");
        let borrowed = [&ours].into_iter().chain(&history.object_folders);
        let object_folders: Vec<_> =
            borrowed.filter_map(|path| Some(path.canonicalize().ok()?.into_os_string())).collect();
        let lines: Vec<_> = object_folders.iter().map(|path| path.as_bytes()).collect();
        write(git_dir, "objects/info/alternates", lines.join(&b'\n'))?;
        Ok(object_folders)
    }
}
