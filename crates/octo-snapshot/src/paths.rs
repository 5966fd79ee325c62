//! Paths as git gives them: relative, and bytes.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub fn file_name(path: &OsStr) -> &OsStr {
    Path::new(path).file_name().unwrap_or(path)
}

/// The folders above a relative path, innermost first.
pub fn folders_of(path: &OsStr) -> impl Iterator<Item = &OsStr> {
    Path::new(path).ancestors().skip(1).map(Path::as_os_str).filter(|folder| !folder.is_empty())
}

pub fn folders_of_all<'a>(files: impl Iterator<Item = &'a OsStr>) -> BTreeSet<OsString> {
    let mut folders = BTreeSet::new();
    let mut last: &[u8] = &[];
    for file in files {
        let bytes = file.as_bytes();
        let beside_last = bytes.strip_prefix(last).is_some_and(|name| !name.contains(&b'/'));
        if !beside_last {
            last = &bytes[..bytes.iter().rposition(|b| *b == b'/').map_or(0, |slash| slash + 1)];
            folders.extend(folders_of(file).map(OsStr::to_owned));
        }
    }
    folders
}

/// Whether `paths` has `path` or a folder above it.
pub fn covers(paths: &BTreeSet<OsString>, path: &OsStr) -> bool {
    paths.contains(path) || folders_of(path).any(|folder| paths.contains(folder))
}

pub fn beyond_symlink(root: &Path, path: &OsStr) -> bool {
    folders_of(path).any(|folder| root.join(folder).is_symlink())
}

pub fn at_or_under<'a>(sorted: &'a [OsString], path: &OsStr) -> impl Iterator<Item = &'a OsString> {
    let from = &sorted[sorted.partition_point(|other| other.as_os_str() < path)..];
    let prefixed = from.iter().take_while(|other| other.as_bytes().starts_with(path.as_bytes()));
    prefixed.filter(|other| matches!(other.as_bytes().get(path.len()), None | Some(b'/')))
}
