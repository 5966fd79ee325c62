//! Starts a new agent file from a template.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use super::files;
use crate::disk::{self, ReadError};
use crate::places::Folder;
use crate::{Catalog, Error};

const TEMPLATE: &str = include_str!("../../builtin/template.md");
const MAX_NAME_BYTES: usize = 64;

impl Catalog {
    /// Writes the template as `NAME.md` in the project's or the user's `agents` folder.
    pub fn create(&self, name: &str, in_project: bool) -> Result<PathBuf, Error> {
        let file_name = format!("{name}.md");
        let is_plain = name.len() <= MAX_NAME_BYTES
            && name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        if !is_plain || files::type_name(&file_name).is_none() {
            return Err(Error::Refused(format!(
                "{name:?} can't name an agent type; use up to {MAX_NAME_BYTES} letters, digits, \
                 `-` and `_`, as in `test-writer`, and not the name of a document such as README"
            )));
        }
        let project = in_project.then_some(self.places.project.as_path());
        let base = project.map_or_else(|| self.places.octo_home.clone(), |dir| dir.join(".octo"));
        let folder = Folder { path: base.join("agents"), project };
        for dir in [&base, &folder.path] {
            if let Err(error @ ReadError::Outside) = disk::resolve(dir, project) {
                return Err(Error::Refused(format!("{}: {error}", dir.display())));
            }
        }
        if let Some(existing) = files::walk(&folder, &mut Vec::new()).remove(name) {
            let path = existing.path.display();
            return Err(Error::Refused(format!("{path} exists; edit it, or choose another name")));
        }
        let path = folder.path.join(file_name);
        let mut options = OpenOptions::new();
        options.write(true).create_new(true);
        let file = if in_project {
            fs::create_dir_all(&folder.path).and_then(|()| options.open(&path))
        } else {
            disk::open_private(&path, &mut options)
        };
        file.and_then(|mut file| file.write_all(TEMPLATE.as_bytes()))
            .map_err(Error::writing(&path))?;
        Ok(path)
    }
}
