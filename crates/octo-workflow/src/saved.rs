//! Workflows by name: the project's, the user's, and the built-in ones.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use octo_catalog::disk::{self, MAX_ENTRIES, ReadError};
use octo_catalog::{name_list, one_line};

use crate::error::clip;
use crate::limits::SCRIPT_BYTES;

const DESCRIPTION_BYTES: usize = 500;
const BUILT_IN: [(&str, &str); 3] = [
    ("map", include_str!("../workflows/map.js")),
    ("migrate", include_str!("../workflows/migrate.js")),
    ("review", include_str!("../workflows/review.js")),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Saved {
    pub name: String,
    /// The first paragraph of its leading comment, on one line.
    pub description: String,
    /// None for a built-in.
    pub source: Option<PathBuf>,
    pub script: String,
}

/// The usable workflows by name, and what is wrong with the others.
pub fn saved(project: &Path, octo_home: &Path) -> (Vec<Saved>, Vec<String>) {
    let (origins, mut problems) = origins(project, octo_home);
    let read = origins.iter().map(|(name, origin)| origin.read(name));
    let usable = read.filter_map(|read| read.map_err(|problem| problems.push(problem)).ok());
    (usable.collect(), problems)
}

/// A saved workflow. It takes no path, so it is safe for a name that a model gave.
pub fn named(name: &str, project: &Path, octo_home: &Path) -> Result<Saved, String> {
    let (origins, problems) = origins(project, octo_home);
    let Some(origin) = origins.get(name) else {
        let known = name_list(&origins.into_keys().collect::<Vec<_>>(), name);
        let unknown = format!("there is no workflow named {name:?}. Available: {known}");
        return Err([vec![unknown], problems].concat().join("\n"));
    };
    origin.read(name)
}

/// A file if the argument has a slash or ends in `.js`; else a saved workflow; else a file.
pub fn find(
    name_or_path: &str,
    cwd: &Path,
    project: &Path,
    octo_home: &Path,
) -> Result<Saved, String> {
    let path = cwd.join(name_or_path);
    if !name_or_path.contains('/') && stem(name_or_path).is_none() {
        let is_saved = || origins(project, octo_home).0.contains_key(name_or_path);
        if !path.is_file() || is_saved() {
            return named(name_or_path, project, octo_home);
        }
    }
    let leaves = path.components().any(|part| part == Component::ParentDir);
    let is_projects = path.starts_with(project) && !leaves && !path.starts_with(octo_home);
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Origin::File { path, project: is_projects.then(|| real(project)) }.read(&name)
}

enum Origin {
    BuiltIn(&'static str),
    /// A project's file may not link out of `project`.
    File {
        path: PathBuf,
        project: Option<PathBuf>,
    },
}

impl Origin {
    fn read(&self, name: &str) -> Result<Saved, String> {
        let (script, source) = match self {
            Self::BuiltIn(script) => ((*script).to_owned(), None),
            Self::File { path, project } => {
                let text = disk::read_text(path, project.as_deref(), SCRIPT_BYTES as u64);
                (text.map_err(|error| problem(path, &error))?, Some(path.clone()))
            }
        };
        Ok(Saved { name: name.to_owned(), description: description(&script), source, script })
    }
}

/// The strongest origin of each name. A broken file still hides the weaker ones: running another
/// script in its place would be a surprise.
fn origins(project: &Path, octo_home: &Path) -> (BTreeMap<String, Origin>, Vec<String>) {
    let mut origins =
        BTreeMap::from(BUILT_IN.map(|(name, script)| (name.to_owned(), Origin::BuiltIn(script))));
    let mut folders = vec![(octo_home.join("workflows"), None)];
    // In the home folder the project's workflows are the user's own.
    if real(&project.join(".octo")) != real(octo_home) {
        folders.push((project.join(".octo/workflows"), Some(real(project))));
    }
    let mut problems = Vec::new();
    for (folder, project) in folders {
        let resolved = disk::resolve(&folder, project.as_deref());
        if disk::or_warn(resolved, &folder, &mut problems).is_none() {
            continue;
        }
        for (file, entry) in disk::entries(&folder, &mut { MAX_ENTRIES }, &mut problems) {
            if let Some(name) = stem(&file) {
                let origin = Origin::File { path: entry.path(), project: project.clone() };
                origins.insert(name.to_owned(), origin);
            }
        }
    }
    (origins, problems.iter().map(ToString::to_string).collect())
}

fn stem(file: &str) -> Option<&str> {
    let (stem, extension) = file.rsplit_once('.')?;
    extension.eq_ignore_ascii_case("js").then_some(stem)
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn problem(path: &Path, error: &ReadError) -> String {
    one_line(&format!("{}: {error}", path.display()))
}

fn description(script: &str) -> String {
    let is_pragma = |line: &str| ["#!", "/// <", "// @"].iter().any(|mark| line.starts_with(mark));
    let lines = script.lines().map(str::trim);
    let mut lines = lines.skip_while(|line| line.is_empty() || is_pragma(line)).peekable();
    let comment: Vec<&str> = if lines.peek().is_some_and(|line| line.starts_with("/*")) {
        let block = script.split_once("/*").and_then(|(_, rest)| rest.split_once("*/"));
        let block = block.map_or("", |(block, _)| block);
        block.lines().map(|line| line.trim().trim_start_matches('*')).collect()
    } else {
        lines.map_while(|line| Some(line.strip_prefix("//")?.trim_start_matches('/'))).collect()
    };
    let lines = comment.into_iter().map(str::trim).skip_while(|line| line.is_empty());
    let paragraph = lines.take_while(|line| !line.is_empty() && !line.starts_with('@'));
    clip(&one_line(&paragraph.collect::<Vec<_>>().join(" ")), DESCRIPTION_BYTES)
}
