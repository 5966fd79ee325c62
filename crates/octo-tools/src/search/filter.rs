//! The globs of a search, read as they were meant: a pattern that silently matches nothing tells
//! the agent that the code is not there.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use crate::Failure;

/// Globs that each match a file's name, or its path from one of some folders if they have a slash.
pub struct Filter {
    includes: Vec<Pattern>,
    excludes: Vec<Pattern>,
    bases: Vec<PathBuf>,
}

struct Pattern {
    readings: GlobSet,
    by_name: bool,
}

impl Filter {
    pub fn new(text: &str, bases: &[&Path]) -> Result<Self, Failure> {
        let (mut includes, mut excludes) = (Vec::new(), Vec::new());
        for glob in as_list(text).unwrap_or_else(|| vec![text]) {
            match glob.strip_prefix('!') {
                Some(glob) => excludes.push(Pattern::new(glob.trim_end_matches('/'))?),
                None if glob.ends_with('/') => includes.push(Pattern::new(&format!("{glob}**"))?),
                None => includes.push(Pattern::new(glob)?),
            }
        }
        Ok(Self { includes, excludes, bases: bases.iter().map(PathBuf::from).collect() })
    }

    pub fn keeps(&self, path: &Path, is_folder: bool) -> bool {
        let matches = |pattern: &Pattern| match path.file_name() {
            Some(name) if pattern.by_name => pattern.readings.is_match(name),
            _ => {
                let within = self.bases.iter().filter_map(|base| path.strip_prefix(base).ok());
                within.chain([path]).any(|path| pattern.readings.is_match(path))
            }
        };
        !self.excludes.iter().any(matches)
            && (is_folder || self.includes.is_empty() || self.includes.iter().any(matches))
    }
}

impl Pattern {
    fn new(glob: &str) -> Result<Self, Failure> {
        let deepen = |name: &str| match name.strip_prefix("**") {
            Some(ending) if !ending.is_empty() => format!("**/*{ending}"),
            _ => name.to_owned(),
        };
        let glob = glob.split('/').map(deepen).collect::<Vec<_>>().join("/");
        let compile = |glob: &str| {
            GlobBuilder::new(glob.trim_start_matches("./")).literal_separator(true).build()
        };
        // Web frameworks put brackets in file names, as in `app/[id]/page.tsx`.
        let literal = (glob.contains(']') && !glob.contains('\\'))
            .then(|| glob.replace('[', r"\[").replace(']', r"\]"))
            .and_then(|escaped| compile(&escaped).ok());
        let readings = match (compile(&glob), literal) {
            (Err(cause), None) => Err(cause),
            (usual, literal) => GlobSet::new(usual.into_iter().chain(literal)),
        };
        let readings = readings.map_err(|cause| format!("Bad glob: {cause}."))?;
        Ok(Self { readings, by_name: !glob.contains('/') })
    }
}

/// The globs of `*.ts,*.tsx` or `*.ts !*.test.ts`. `None` if the text may be one name.
pub fn as_list(text: &str) -> Option<Vec<&str>> {
    let mut depth = 0;
    let parts = text.split(|c| {
        depth += i32::from(matches!(c, '{' | '[')) - i32::from(matches!(c, '}' | ']'));
        depth == 0 && matches!(c, ',' | ' ')
    });
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    let is_glob = |part: &&str| part.contains('*') || part.starts_with('!');
    (parts.len() > 1 && parts.iter().all(is_glob)).then_some(parts)
}
