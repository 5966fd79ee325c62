//! Notes that outlive a session: one file for the user, and one for each project.

use std::fs::OpenOptions;
use std::io::{Read, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::text::one_line;
use crate::{Catalog, Error, Problem, disk};

const MAX_MEMORY_BYTES: u64 = 64 * 1024;
const MAX_NOTE_BYTES: usize = 4 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MemoryScope {
    Project,
    User,
}

impl Catalog {
    /// Both memories, each under a label, for the system prompt. Empty if there are none.
    pub fn memory(&self) -> (String, Vec<Problem>) {
        let mut problems = Vec::new();
        let labels =
            [(MemoryScope::User, "For every project"), (MemoryScope::Project, "For this project")];
        let sections = labels.into_iter().filter_map(|(scope, label)| {
            let path = self.memory_path(scope);
            let text = disk::read_optional(&path, None, MAX_MEMORY_BYTES, &mut problems)?;
            Some(format!("{label}:\n{text}"))
        });
        (sections.collect::<Vec<_>>().join("\n\n"), problems)
    }

    /// Appends a note as one line, unless it is there already. Returns the file.
    pub fn remember(&self, text: &str, scope: MemoryScope) -> Result<PathBuf, Error> {
        let note = one_line(text);
        if note.is_empty() || note.len() > MAX_NOTE_BYTES {
            let length = note.len();
            let message = format!("a note takes 1 to {MAX_NOTE_BYTES} bytes; this has {length}");
            return Err(Error::Refused(message));
        }
        let note = format!("- {}", note.strip_prefix("- ").unwrap_or(&note));
        let path = self.memory_path(scope);
        let failed = Error::writing(&path);
        let mut file =
            disk::open_private(&path, OpenOptions::new().read(true).append(true).create(true))
                .map_err(&failed)?;
        // Several octo processes share the file.
        file.lock().map_err(&failed)?;
        let mut old = Vec::new();
        (&file).take(MAX_MEMORY_BYTES + 1).read_to_end(&mut old).map_err(&failed)?;
        let refused = |why: &str| Error::Refused(format!("{} {why}", path.display()));
        let separator = if old.last().is_none_or(|&byte| byte == b'\n') { "" } else { "\n" };
        let addition = format!("{separator}{note}\n");
        if (old.len() + addition.len()) as u64 > MAX_MEMORY_BYTES {
            let limit = MAX_MEMORY_BYTES / 1024;
            return Err(refused(&format!("is full ({limit} KB); the user has to prune it first")));
        }
        let old = str::from_utf8(&old).map_err(|_| refused("has to be saved as UTF-8 first"))?;
        if !old.lines().any(|line| line == note) {
            file.write_all(addition.as_bytes()).and_then(|()| file.sync_data()).map_err(&failed)?;
        }
        Ok(path.clone())
    }

    fn memory_path(&self, scope: MemoryScope) -> PathBuf {
        let folder = self.places.octo_home.join("memories");
        match scope {
            MemoryScope::User => folder.join("MEMORY.md"),
            MemoryScope::Project => folder.join(self.places.project_key()).join("MEMORY.md"),
        }
    }
}
