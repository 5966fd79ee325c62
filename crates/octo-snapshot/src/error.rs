use std::io;
use std::path::{Path, PathBuf};

use crate::changes::name_some;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("worktrees and undo need the git program, which is not on PATH. Install git")]
    GitMissing,
    #[error("worktrees need git 2.38 or later, and this is {0}. Upgrade git")]
    GitTooOld(String),
    #[error("git {command} failed: {message}")]
    Git { command: String, message: String },
    #[error("git was stopped after 10 minutes. Look for a stalled mount in the project")]
    GitStuck,
    #[error("{0:?} is a named pipe, on which git would wait for ever. Remove it")]
    Pipe(PathBuf),
    #[error(
        "{0} is or holds the home folder, so it gets no checkpoints or worktrees. Run octo in a project's folder"
    )]
    HomeFolder(PathBuf),
    #[error("{0} has over 5 GB of new files to record. List data and build folders in .gitignore")]
    TooLarge(PathBuf),
    #[error(
        "{0:?} can't name a worktree. Use up to 200 letters, digits, '-', '_' and '.', not starting with '.'"
    )]
    BadName(String),
    #[error("the worktree {0} already exists. Apply or discard it first")]
    WorktreeExists(String),
    #[error("the worktree {0} is gone: it was applied, discarded or deleted")]
    WorktreeGone(String),
    #[error("nothing was applied, because these files conflict with the project's: {}. The worktree is kept", name_some(.0))]
    Conflict(Vec<PathBuf>),
    #[error("nothing was applied, because these files may not be written: {}. The worktree is kept", name_some(.0))]
    Forbidden(Vec<PathBuf>),
    #[error("these files in the worktree can't be read: {}. Change their permissions and try again", name_some(.0))]
    Unreadable(Vec<PathBuf>),
    #[error("a turn is still changing files ({0:?}). Wait for it or stop it, then try again")]
    Busy(String),
    #[error("nothing to undo: no turn of the last 30 days has changes left to take back")]
    NothingToUndo,
    #[error("nothing to redo: nothing was undone in the last 30 days")]
    NothingToRedo,
    #[error("{0} is damaged or from another version of octo. Move it away to go on without it")]
    Damaged(PathBuf),
    #[error(
        "{cause}. Putting back the files already written failed too ({rollback}); octo tries again before its next change"
    )]
    Unfinished { cause: Box<Error>, rollback: Box<Error> },
    #[error("{path:?}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
}

/// Names the file that an I/O error is about.
pub(crate) trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for std::result::Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.as_ref().to_owned(), cause: cause.into() })
    }
}
