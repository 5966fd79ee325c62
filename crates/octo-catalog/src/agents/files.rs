//! Finds the files that define agent types.

use std::borrow::Cow;
use std::collections::btree_map::{BTreeMap, Entry};
use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

use super::{AgentType, definition};
use crate::disk::{self, MAX_ENTRIES, MAX_FILE_BYTES, ReadError};
use crate::places::Folder;
use crate::{Places, Problem};

const BUILT_IN: [(&str, &str); 3] = [
    ("code-review", include_str!("../../builtin/code-review.md")),
    ("explore", include_str!("../../builtin/explore.md")),
    ("general", include_str!("../../builtin/general.md")),
];

pub enum Source {
    BuiltIn(&'static str),
    File(AgentFile),
}

pub struct AgentFile {
    pub path: PathBuf,
    /// Where its links end. A file that can't be reached still holds its name.
    real: Result<PathBuf, ReadError>,
    in_project: bool,
}

impl Source {
    pub fn in_project(&self) -> bool {
        matches!(self, Self::File(file) if file.in_project)
    }

    /// The type as its author wrote it, and the text that it was read from.
    pub fn load(&self, name: &str) -> Result<(AgentType, Cow<'static, str>), Problem> {
        let (path, text) = match self {
            Self::BuiltIn(text) => (None, Cow::Borrowed(*text)),
            Self::File(AgentFile { path, real, .. }) => {
                let real = real.as_ref().map_err(|error| Problem::unusable(path, error))?;
                let text = disk::read_resolved(real, MAX_FILE_BYTES);
                (Some(path.as_path()), text.map_err(|error| Problem::unusable(path, error))?.into())
            }
        };
        let agent = definition::parse(&text)
            .map_err(|message| Problem::unusable(path.unwrap_or(Path::new(name)), message))?;
        let (source, lean) = (path.map(Path::to_owned), path.is_none() && name == "explore");
        Ok((AgentType { name: name.to_owned(), source, lean, ..agent }, text))
    }
}

/// Every definition of every name, strongest first.
pub fn index(places: &Places, problems: &mut Vec<Problem>) -> BTreeMap<String, Vec<Source>> {
    let mut index: BTreeMap<String, Vec<Source>> = BTreeMap::new();
    for folder in places.folders("agents") {
        for (name, file) in walk(&folder, problems) {
            index.entry(name).or_default().push(Source::File(file));
        }
    }
    for (name, text) in BUILT_IN {
        index.entry(name.to_owned()).or_default().push(Source::BuiltIn(text));
    }
    index
}

/// The files of one tree. Of two with one name, the shallower wins, then the first by path.
pub fn walk(root: &Folder<'_>, problems: &mut Vec<Problem>) -> BTreeMap<String, AgentFile> {
    let mut files: BTreeMap<String, AgentFile> = BTreeMap::new();
    let real_root = disk::or_warn(disk::resolve(&root.path, root.project), &root.path, problems);
    let mut queue: VecDeque<_> =
        real_root.map(|real| (root.path.clone(), real)).into_iter().collect();
    let mut visited = HashSet::new();
    let mut allowance = MAX_ENTRIES;
    while let Some((folder, real_folder)) = queue.pop_front() {
        if !visited.insert(real_folder.clone()) {
            continue;
        }
        for (file_name, entry) in disk::entries(&folder, &mut allowance, problems) {
            let path = entry.path();
            let (real, is_folder) = match entry.file_type() {
                Ok(kind) if !kind.is_symlink() => (Ok(real_folder.join(&file_name)), kind.is_dir()),
                _ => (disk::resolve(&path, root.project), path.is_dir()),
            };
            if is_folder {
                queue.extend(disk::or_warn(real, &path, problems).map(|real| (path, real)));
            } else if let Some(name) = type_name(&file_name) {
                match files.entry(name.to_owned()) {
                    Entry::Vacant(slot) => {
                        slot.insert(AgentFile { path, real, in_project: root.project.is_some() });
                    }
                    Entry::Occupied(first) => {
                        let first = first.get().path.display();
                        let message = format!("not used: {first} has the same name; rename one");
                        problems.push(Problem::warning(&path, message));
                    }
                }
            }
        }
    }
    files
}

/// The type that a file defines, unless it is one of the documents that collections come with.
pub fn type_name(file_name: &str) -> Option<&str> {
    const DOCUMENTS: [&str; 5] = ["AGENTS", "CHANGELOG", "CLAUDE", "CONTRIBUTING", "LICENSE"];
    let (stem, extension) = file_name.rsplit_once('.')?;
    let is_document = DOCUMENTS.contains(&stem)
        || stem.starts_with("README")
        || stem.split('.').next().is_some_and(|first| first.eq_ignore_ascii_case("readme"));
    (extension.eq_ignore_ascii_case("md") && !is_document).then_some(stem)
}
