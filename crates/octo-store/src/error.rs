//! What can go wrong with the store, and what to do about it.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum StoreError {
    #[error(
        "the session store {path} is damaged ({cause}). octo has left it as it is. Restore it from a backup, \
         salvage it with `sqlite3 FILE .recover`, or move it away to start with no sessions"
    )]
    Damaged { path: PathBuf, cause: String },
    #[error("{path} is another program's database. Move it, or set OCTO_HOME to another folder")]
    Foreign { path: PathBuf },
    #[error(
        "the session store {path} was written by a newer octo (format {found}; this one reads up to {known}). \
         It is untouched. Upgrade octo, or set OCTO_HOME to another folder"
    )]
    Newer { path: PathBuf, found: u32, known: u32 },
    #[error(
        "cannot write {path}: the disk is full or refuses the write ({cause}). All earlier work is stored. \
         Free some space, then resume the session or start it again"
    )]
    Full { path: PathBuf, cause: String },
    #[error("cannot use {path}: {cause}. Mend that, or set OCTO_HOME to another folder")]
    Unusable { path: PathBuf, cause: String },
    #[error("no session has the id `{0}`. `octo sessions list --all` shows them")]
    NoSession(String),
    #[error("several session ids start with `{0}`. Give more of the id")]
    Ambiguous(String),
    #[error(
        "session {id} is in use by another octo (process {process}). Let that one finish, or quit it first. \
         If it is `octo serve`, choose \"Hand over to a terminal\" in the session's menu"
    )]
    Driven { id: String, process: String },
}

impl StoreError {
    pub(crate) fn sqlite(path: &Path, error: &rusqlite::Error) -> Self {
        let (path, cause) = (path.to_owned(), error.to_string());
        let failed_write = error.sqlite_error().is_some_and(|error| {
            [rusqlite::ffi::SQLITE_IOERR_WRITE, rusqlite::ffi::SQLITE_IOERR_SHMSIZE]
                .contains(&error.extended_code)
        });
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => {
                Self::Damaged { path, cause }
            }
            Some(code) if code == ErrorCode::DiskFull || failed_write => Self::Full { path, cause },
            Some(_) => Self::Unusable { path, cause },
        }
    }

    pub(crate) fn io(path: &Path, error: &io::Error) -> Self {
        let (path, cause) = (path.to_owned(), error.to_string());
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full { path, cause },
            _ => Self::Unusable { path, cause },
        }
    }
}
