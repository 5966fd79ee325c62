//! Reading files that anyone may have put there, and creating the user's private ones.

use std::fs::{self, DirBuilder, DirEntry, File, OpenOptions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::Problem;

/// The largest agent file, skill or instructions file.
pub const MAX_FILE_BYTES: u64 = 256 * 1024;
/// The most entries that are looked at in one `agents` tree or `skills` folder.
pub const MAX_ENTRIES: usize = 20_000;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it does not exist")]
    Absent,
    #[error("it is a link to something that does not exist")]
    Dangling,
    #[error("it links to somewhere outside the project, so it is not read; copy it in instead")]
    Outside,
    #[error("it is not a regular file")]
    NotAFile,
    #[error("it is over the limit of {} KB; shorten it", .0 / 1024)]
    TooLarge(u64),
    #[error("it holds NUL bytes or invalid UTF-8; save it as plain UTF-8 text")]
    NotText,
    #[error("it can't be read: {0}")]
    Io(io::Error),
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Self::Absent,
            _ => Self::Io(error),
        }
    }
}

/// Follows links, which must end inside `project` if one is given.
pub fn resolve(path: &Path, project: Option<&Path>) -> Result<PathBuf, ReadError> {
    path.symlink_metadata()?;
    let real = path.canonicalize().map_err(|error| match error.into() {
        ReadError::Absent => ReadError::Dangling,
        other => other,
    })?;
    if project.is_some_and(|project| !real.starts_with(project)) {
        return Err(ReadError::Outside);
    }
    Ok(real)
}

pub fn read_text(path: &Path, project: Option<&Path>, limit: u64) -> Result<String, ReadError> {
    read_resolved(&resolve(path, project)?, limit)
}

/// Reads a file whose path holds no links, as text with `\n` line ends.
pub fn read_resolved(real: &Path, limit: u64) -> Result<String, ReadError> {
    // A FIFO must not block the open, and a link swapped in since the check must not be followed.
    let flags = libc::O_NONBLOCK | libc::O_NOFOLLOW;
    let file = OpenOptions::new().read(true).custom_flags(flags).open(real)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(ReadError::NotAFile);
    }
    let mut bytes = Vec::with_capacity(metadata.len().min(limit) as usize + 1);
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(ReadError::TooLarge(limit));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        return Err(ReadError::NotText);
    }
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    })
}

/// The text of a file that need not exist. One that is blank counts as absent.
pub fn read_optional(
    path: &Path,
    project: Option<&Path>,
    limit: u64,
    problems: &mut Vec<Problem>,
) -> Option<String> {
    let text = or_warn(read_text(path, project, limit), path, problems)?;
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// Turns a failure into a warning. Absence is no failure.
pub fn or_warn<T>(
    result: Result<T, ReadError>,
    path: &Path,
    problems: &mut Vec<Problem>,
) -> Option<T> {
    match result {
        Ok(value) => return Some(value),
        Err(ReadError::Absent) => {}
        Err(error) => problems.push(Problem::warning(path, error)),
    }
    None
}

/// A folder's entries by name, hidden ones left out. Each entry is taken from `allowance`.
pub fn entries(
    folder: &Path,
    allowance: &mut usize,
    problems: &mut Vec<Problem>,
) -> Vec<(String, DirEntry)> {
    let read = fs::read_dir(folder).and_then(|all| all.take(*allowance + 1).collect());
    let mut all: Vec<DirEntry> =
        or_warn(read.map_err(ReadError::from), folder, problems).unwrap_or_default();
    if all.len() > *allowance {
        let message = format!("over {MAX_ENTRIES} files and folders; the rest are not read");
        problems.push(Problem::unusable(folder, message));
        all.pop();
    }
    *allowance -= all.len();
    let mut named = Vec::with_capacity(all.len());
    for entry in all {
        match entry.file_name().into_string() {
            Ok(name) if name.starts_with('.') => {}
            Ok(name) if !name.contains(char::is_control) => named.push((name, entry)),
            _ => problems.push(Problem::warning(&entry.path(), "its name is not plain text")),
        }
    }
    named.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    named
}

/// Opens a file, making whatever is missing of it and its folders for the owner alone.
pub fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    options.mode(0o600).custom_flags(libc::O_NONBLOCK).open(path)
}
