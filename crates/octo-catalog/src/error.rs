//! What can go wrong, worded for the person or model who has to mend it.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::text::{name_list, one_line};

/// Something wrong with one file or folder. The others load regardless.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Problem {
    pub path: PathBuf,
    pub message: String,
    /// False for a warning.
    pub unusable: bool,
}

impl Problem {
    pub(crate) fn unusable(path: &Path, message: impl ToString) -> Self {
        Self { path: path.to_owned(), message: one_line(&message.to_string()), unusable: true }
    }

    pub(crate) fn warning(path: &Path, message: impl ToString) -> Self {
        Self { unusable: false, ..Self::unusable(path, message) }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", one_line(&self.path.to_string_lossy()), self.message)
    }
}

/// Why a name gave no agent type or skill.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LookupError {
    #[error("there is no {kind} named {name:?}. Available: {}", name_list(.known, .name))]
    Unknown { kind: &'static str, name: String, known: Vec<String> },
    #[error("the {kind} {name:?} is unusable: {problem}")]
    Unusable { kind: &'static str, name: String, problem: Problem },
}

/// Why a template, a trust record or a memory was not written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Lookup(#[from] LookupError),
    #[error("{0}")]
    Refused(String),
    #[error("can't write {}: {cause}", .path.display())]
    Write { path: PathBuf, cause: io::Error },
}

impl Error {
    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Write { path: path.to_owned(), cause }
    }
}
