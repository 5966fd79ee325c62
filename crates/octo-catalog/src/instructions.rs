//! The project's standing instructions.

use std::path::PathBuf;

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
            Some(Instructions { path, text })
        });
        (found, problems)
    }
}
