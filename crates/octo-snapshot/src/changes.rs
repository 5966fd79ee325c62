//! The difference between two trees, as users and models see it.

use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::fields;
use crate::store::Store;

const FILES_SHOWN: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
    Renamed { from: PathBuf },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// Relative to the project.
    pub path: PathBuf,
    pub kind: ChangeKind,
    /// Lines added and removed. Nothing for a binary file.
    pub lines: Option<(u64, u64)>,
}

/// Displays as a diffstat of at most 40 files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    pub files: Vec<Change>,
}

/// Files over 10 MB count as binary.
pub(crate) fn diff_trees(store: &Store, from: &str, to: &str, options: &str) -> Result<Vec<u8>> {
    let git = store.git().config("core.bigFileThreshold", "10m");
    git.words(&format!("diff-tree -r -M {options}")).arg(from).arg(to).run()
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(crate) fn between(store: &Store, from: &str, to: &str) -> Result<Self> {
        let output = diff_trees(store, from, to, "-z --raw --numstat")?;
        let mut fields = fields(&output).peekable();
        let mut files = Vec::new();
        while let Some(header) = fields.next_if(|field| field.as_bytes().starts_with(b":")) {
            let mut path = || PathBuf::from(fields.next().unwrap_or_default());
            let kind = match header.as_bytes().iter().find(|byte| byte.is_ascii_uppercase()) {
                Some(b'A') => ChangeKind::Added,
                Some(b'D') => ChangeKind::Deleted,
                Some(b'R') => ChangeKind::Renamed { from: path() },
                _ => ChangeKind::Modified,
            };
            files.push(Change { path: path(), kind, lines: None });
        }
        // The counts follow in the same order. Those of a rename are followed by its two paths.
        for file in &mut files {
            let counts = fields.next().unwrap_or_default().to_string_lossy();
            let mut counts = counts.split('\t').map(|count| count.parse().ok());
            file.lines = counts.next().flatten().zip(counts.next().flatten());
            if matches!(file.kind, ChangeKind::Renamed { .. }) {
                fields.nth(1);
            }
        }
        Ok(Self { files })
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for file in self.files.iter().take(FILES_SHOWN) {
            match &file.kind {
                ChangeKind::Added => write!(f, "A"),
                ChangeKind::Modified => write!(f, "M"),
                ChangeKind::Deleted => write!(f, "D"),
                ChangeKind::Renamed { from } => write!(f, "R {} ->", printable(from)),
            }?;
            let lines = file.lines.map(|(added, removed)| format!("+{added} -{removed}"));
            writeln!(f, " {} | {}", printable(&file.path), lines.as_deref().unwrap_or("binary"))?;
        }
        let count = self.files.len();
        if count > FILES_SHOWN {
            writeln!(f, "and {} more", count - FILES_SHOWN)?;
        }
        let lines = self.files.iter().filter_map(|file| file.lines);
        let (added, removed) = lines.fold((0, 0), |sum, file| (sum.0 + file.0, sum.1 + file.1));
        write!(f, "{count} file{} changed, +{added} -{removed}", if count == 1 { "" } else { "s" })
    }
}

/// Quotes a name that could pass for more than one line or for a terminal's escape sequence.
pub(crate) fn printable(path: &Path) -> String {
    let plain = path.to_str().filter(|text| !text.contains(char::is_control));
    plain.map_or_else(|| format!("{path:?}"), str::to_owned)
}

pub(crate) fn name_some(paths: &[PathBuf]) -> String {
    let mut names: Vec<_> = paths.iter().take(FILES_SHOWN).map(|path| printable(path)).collect();
    if paths.len() > FILES_SHOWN {
        names.push(format!("and {} more", paths.len() - FILES_SHOWN));
    }
    names.join(", ")
}
