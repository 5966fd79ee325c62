use std::io;
use std::path::PathBuf;

use crate::{Level, MAX_SCRIPT_BYTES};

/// Why a command did not run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", Level::None.shortfall().unwrap_or_default())]
    Unavailable,
    #[error(
        "the command is {0} bytes long and the limit is {MAX_SCRIPT_BYTES}: \
         write it to a file and run that"
    )]
    ScriptTooLong(usize),
    #[error("the command holds a NUL byte, which a shell can't take: write it as printf '\\0'")]
    NulInScript,
    #[error("can't open {} for the command's output: {cause}", path.display())]
    Output { path: PathBuf, cause: io::Error },
    #[error("can't start the sandbox helper: {0}")]
    Helper(io::Error),
    #[error("the command was not run: {0}")]
    Setup(String),
}
