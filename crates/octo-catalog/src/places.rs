//! Where the project and the user's own files are.

use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

/// Absolute paths, canonical as far as they exist.
#[derive(Clone, Debug, PartialEq)]
pub struct Places {
    pub cwd: PathBuf,
    /// The git root, else `cwd`.
    pub project: PathBuf,
    pub home: PathBuf,
    pub octo_home: PathBuf,
}

/// One of the folders that hold agent types or skills.
pub(crate) struct Folder<'a> {
    pub path: PathBuf,
    /// Set for a project's folder, whose links may not lead out of this.
    pub project: Option<&'a Path>,
}

impl Places {
    pub fn discover(cwd: &Path, home: &Path, octo_home: Option<&Path>) -> io::Result<Self> {
        let cwd = cwd.canonicalize()?;
        let project = cwd.ancestors().find(|dir| is_git_root(dir)).unwrap_or(&cwd).to_owned();
        let home = resolve(&cwd.join(home));
        let octo_home = resolve(&octo_home.map_or_else(|| home.join(".octo"), |dir| cwd.join(dir)));
        Ok(Self { cwd, project, home, octo_home })
    }

    /// A folder name for this project alone, such as `shop-3f9a1c0b7d2e4a65`.
    pub fn project_key(&self) -> String {
        let name = self.project.file_name().unwrap_or("root".as_ref()).to_string_lossy();
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        let name: String = name.chars().take(40).map(plain).collect();
        let digest = Sha256::digest(self.project.as_os_str().as_encoded_bytes());
        let name = Some(name.trim_matches('-')).filter(|name| !name.is_empty());
        format!("{}-{}", name.unwrap_or("project"), hex::encode(&digest[..8]))
    }

    /// Whether the project is the home folder or above it.
    pub fn project_covers_home(&self) -> bool {
        self.home.starts_with(&self.project)
    }

    pub fn project_is_repository(&self) -> bool {
        is_git_root(&self.project)
    }

    /// The `agents` or `skills` folders, strongest first.
    pub(crate) fn folders(&self, kind: &str) -> Vec<Folder<'_>> {
        let users = [self.octo_home.clone(), self.home.join(".claude")];
        let projects = [".octo", ".claude"].map(|dir| self.project.join(dir));
        // In the home folder the project's folders are the user's own, and need no trust.
        let projects = projects.into_iter().filter(|dir| {
            let linked = || self.project == self.home && resolve(dir) == self.octo_home;
            !(users.contains(dir) || linked())
        });
        let projects = projects.map(|dir| (dir, Some(self.project.as_path())));
        let all = projects.chain(users.iter().map(|dir| (dir.clone(), None)));
        all.map(|(dir, project)| Folder { path: dir.join(kind), project }).collect()
    }
}

/// `.git` is a file in a worktree or a submodule. To git, an empty `.git` folder marks nothing.
fn is_git_root(dir: &Path) -> bool {
    let git = dir.join(".git");
    git.metadata().is_ok_and(|found| found.is_file() || git.join("HEAD").exists())
}

fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => path.to_owned(),
    })
}
