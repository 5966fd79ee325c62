#![allow(clippy::unwrap_used)]

mod context;
mod describe;
mod fields;
mod folders;
mod grants;
mod restrictions;
mod trust;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use octo_catalog::{AgentType, Catalog, LookupError, Places, ToolGrant};
use tempfile::TempDir;

/// A scratch folder that holds `project` and `home`.
struct World {
    root: PathBuf,
    catalog: Catalog,
    _folder: TempDir,
}

impl World {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("project/.git")).unwrap();
        fs::write(root.join("project/.git/HEAD"), "").unwrap();
        fs::create_dir(root.join("home")).unwrap();
        let places = Places::discover(&root.join("project"), &root.join("home"), None).unwrap();
        Self { root, catalog: Catalog::new(places), _folder: folder }
    }

    /// The full path, with its folders made.
    fn prepare(&self, path: &str) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.prepare(path);
        fs::write(&path, content).unwrap();
        path
    }

    fn link(&self, path: &str, target: &str) {
        symlink(self.root.join(target), self.prepare(path)).unwrap();
    }

    fn error(&self, name: &str) -> String {
        self.catalog.find(name).unwrap_err().to_string()
    }
}

fn file(fields: &str) -> String {
    format!("---\ndescription: d\n{fields}\n---\nPERSONA\n")
}

fn load_text(text: impl AsRef<[u8]>) -> Result<AgentType, LookupError> {
    let world = World::new();
    world.write("home/.octo/agents/x.md", text);
    world.catalog.find("x")
}

fn load(fields: &str) -> AgentType {
    load_text(file(fields)).unwrap_or_else(|error| panic!("{fields}\n{error}"))
}

fn shown(grants: &[ToolGrant]) -> String {
    grants.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// `tools` and `disallowed_tools`, as `allowed / denied`.
fn power(agent: &AgentType) -> String {
    let allowed = agent.tools.as_deref().map_or("*".to_owned(), shown);
    format!("{allowed} / {}", shown(&agent.disallowed_tools)).trim().to_owned()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}
