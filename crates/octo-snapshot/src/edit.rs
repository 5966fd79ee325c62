//! One file's passage from one state to another.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::git::fields;
use crate::permissions::{FOLDER, Permissions};
use crate::store::Store;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    pub blob: String,
    pub mode: u32,
    /// For the folders above it, should they have to be made.
    pub folder_modes: Vec<u32>,
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.blob == other.blob && self.mode == other.mode
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub path: OsString,
    pub from: Option<Version>,
    pub to: Option<Version>,
}

impl Edit {
    pub fn reversed(self) -> Self {
        Self { path: self.path, from: self.to, to: self.from }
    }
}

/// A tree, and the permissions of its files.
pub type Side<'a> = (&'a str, &'a Permissions);

fn version(side: Side, path: &OsStr, git_mode: u32, blob: &str) -> Option<Version> {
    let (mode, folder_modes) = (side.1.mode(path, git_mode), side.1.folder_modes(path));
    (git_mode != 0).then(|| Version { blob: blob.to_owned(), mode, folder_modes })
}

/// The differences that git sees.
pub fn between(store: &Store, from: Side, to: Side) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    if from.0 == to.0 {
        return Ok(edits);
    }
    let raw = store.git().words("diff-tree -r -z --no-renames").arg(from.0).arg(to.0).run()?;
    let mut fields = fields(&raw);
    while let (Some(header), Some(path)) = (fields.next(), fields.next()) {
        let header = header.to_string_lossy();
        let words: Vec<_> = header.trim_start_matches(':').split(' ').collect();
        if let [old_mode, new_mode, old, new, _] = words[..] {
            let (from, to) = (
                version(from, path, octal(old_mode), old),
                version(to, path, octal(new_mode), new),
            );
            edits.push(Edit { path: path.to_owned(), from, to });
        }
    }
    Ok(edits)
}

/// The differences that git sees, and those in permissions alone.
pub fn with_permissions(store: &Store, from: Side, to: Side) -> Result<Vec<Edit>> {
    let mut edits = between(store, from, to)?;
    if from.1 == to.1 {
        return Ok(edits);
    }
    let seen: BTreeSet<_> = edits.iter().map(|edit| edit.path.clone()).collect();
    for entry in tree_entries(store, to.0)? {
        let (path, git_mode) = (&*entry.path, entry.git_mode);
        let differs = from.1.mode(path, git_mode) != to.1.mode(path, git_mode);
        if differs && git_mode != FOLDER && !seen.contains(path) {
            let [from, to] = [from, to].map(|side| version(side, path, git_mode, &entry.id));
            edits.push(Edit { path: entry.path, from, to });
        }
    }
    Ok(edits)
}

pub struct TreeEntry {
    pub path: OsString,
    pub git_mode: u32,
    id: String,
}

/// Files and folders at every depth.
pub fn tree_entries(store: &Store, tree: &str) -> Result<Vec<TreeEntry>> {
    let entry = |line: &OsStr| {
        let mut parts = line.as_bytes().splitn(2, |byte| *byte == b'\t');
        let (mode, rest) = str::from_utf8(parts.next()?).ok()?.split_once(' ')?;
        let (path, id) = (OsStr::from_bytes(parts.next()?), rest.split_once(' ')?.1);
        Some(TreeEntry { path: path.to_owned(), git_mode: octal(mode), id: id.to_owned() })
    };
    let listing = store.git().words("ls-tree -r -t -z --full-tree").arg(tree).run()?;
    Ok(fields(&listing).filter_map(entry).collect())
}

fn octal(mode: &str) -> u32 {
    u32::from_str_radix(mode, 8).unwrap_or_default()
}
