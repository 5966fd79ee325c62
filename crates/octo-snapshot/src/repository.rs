//! What we read from the user's repository, and how we make repositories of our own.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::error::{At, Result};
use crate::git::Git;

/// Outranks every `.gitattributes`, so that bytes pass unchanged and no driver is chosen.
const VERBATIM: &str = "* -text -filter -ident !eol !working-tree-encoding !diff !merge\n";

/// The repository at a project's root.
pub struct Repository {
    project: PathBuf,
    /// Where objects and refs are, also for a linked worktree.
    common: PathBuf,
}

/// What lets `git log` in a worktree show the user's commits.
#[derive(Debug, Default)]
pub struct History {
    pub head: Option<String>,
    pub refs: Vec<u8>,
    pub shallow: Option<Vec<u8>>,
    pub object_folders: Vec<PathBuf>,
}

fn git_at(project: &Path) -> Git {
    Git::new(&project.join(".git")).work_tree(project)
}

impl Repository {
    pub fn find(project: &Path) -> Result<Option<Self>> {
        let common = git_at(project).words("rev-parse --git-common-dir").answer()?;
        Ok(common.map(|common| Self { project: project.to_owned(), common: project.join(common) }))
    }

    fn git(&self) -> Git {
        git_at(&self.project)
    }

    pub fn tracked(&self) -> Result<Vec<OsString>> {
        self.git().words("ls-files -z").paths()
    }

    pub fn uses_sha256(&self) -> Result<bool> {
        Ok(self.git().words("rev-parse --show-object-format").line()? == "sha256")
    }

    pub fn history(&self) -> Result<History> {
        let head = self.git().words("rev-parse --quiet --verify HEAD").answer()?;
        let refs = self.git().words("for-each-ref refs/heads refs/tags refs/remotes");
        let mut object_folders = vec![self.common.join("objects")];
        let counts =
            self.git().config("core.quotePath", "false").words("count-objects -v").run()?;
        let borrowed = counts.split(|b| *b == b'\n').filter_map(|l| l.strip_prefix(b"alternate: "));
        object_folders.extend(borrowed.map(|path| OsString::from_vec(path.to_vec()).into()));
        Ok(History {
            head: head.map(|head| head.to_string_lossy().into_owned()),
            refs: refs.arg("--format=%(objectname) %(refname)").run()?,
            shallow: fs::read(self.common.join("shallow")).ok(),
            object_folders,
        })
    }
}

/// The ignore rules that are not in the project's files: the user's own, then `info/exclude`.
pub fn outside_excludes(project: &Path, repository: Option<&Repository>) -> Result<Vec<u8>> {
    let configured = git_at(project).with_user_config().words("config --path core.excludesFile");
    let personal = configured.answer()?.map(|path| project.join(path)).or_else(|| {
        let xdg = env::var_os("XDG_CONFIG_HOME").filter(|path| !path.is_empty());
        let config = xdg.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".config")))?;
        Some(config.join("git/ignore"))
    });
    let files = [personal, repository.map(|found| found.common.join("info/exclude"))];
    let rules: Vec<_> = files.iter().flatten().filter_map(|file| fs::read(file).ok()).collect();
    Ok(rules.join(&b'\n'))
}

/// Unlike `git init`, this takes no template and starts no process.
pub fn create(git_dir: &Path, sha256: bool) -> Result<()> {
    for folder in ["objects/info", "objects/pack", "refs", "info"] {
        fs::create_dir_all(git_dir.join(folder)).at(git_dir)?;
    }
    write(git_dir, "HEAD", "ref: refs/heads/unborn\n")?;
    write(git_dir, "info/attributes", VERBATIM)?;
    let ignore_case = git_dir.join("head").exists();
    let format = if sha256 { "1\n[extensions]\nobjectFormat = sha256" } else { "0" };
    let config = format!(
        "[core]\nbare = false\nignoreCase = {ignore_case}\nfsmonitor =\nquotePath = false\n\
         compression = 1\nrepositoryFormatVersion = {format}\n"
    );
    write(git_dir, "config", config)
}

pub fn write(folder: &Path, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
    let path = folder.join(name);
    fs::write(&path, content).at(path)
}
