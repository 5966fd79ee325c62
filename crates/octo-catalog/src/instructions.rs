//! The project's standing instructions.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::disk::{self, MAX_FILE_BYTES};
use crate::{Catalog, Problem};

#[derive(Clone, Debug, PartialEq)]
pub struct Instructions {
    pub path: PathBuf,
    pub text: String,
}

impl Catalog {
    /// The project's `AGENTS.md`, else its `CLAUDE.md`.
    pub fn instructions(&self) -> (Option<Instructions>, Vec<Problem>) {
        let project = &self.places.project;
        let mut problems = Vec::new();
        let found = ["AGENTS.md", "CLAUDE.md"].into_iter().find_map(|name| {
            let path = project.join(name);
            let text = disk::read_optional(&path, Some(project), MAX_FILE_BYTES, &mut problems)?;
            Some(Instructions { path, text: with_imports(&text, project, &mut problems) })
        });
        (found, problems)
    }
}

/// Puts each file that a line `@docs/rules.md` names in that line's place. Only Markdown, so that
/// a line such as `@.env` sends nothing to the provider.
fn with_imports(text: &str, project: &Path, problems: &mut Vec<Problem>) -> String {
    let (mut seen, mut room) = (HashSet::new(), MAX_FILE_BYTES);
    let mut import = |line: &str| {
        let is_markdown = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "md");
        let path = Some(project.join(line.trim().strip_prefix('@')?)).filter(is_markdown)?;
        let real = disk::or_warn(disk::resolve(&path, Some(project)), &path, problems)?;
        // A link may end at another kind of file.
        let real = Some(real).filter(|real| is_markdown(real) && seen.insert(real.clone()))?;
        let imported = disk::or_warn(disk::read_resolved(&real, room), &path, problems)?;
        room = room.saturating_sub(imported.len() as u64);
        Some(imported.trim().to_owned())
    };
    let lines = text.lines().map(|line| import(line).unwrap_or_else(|| line.to_owned()));
    lines.collect::<Vec<_>>().join("\n")
}
