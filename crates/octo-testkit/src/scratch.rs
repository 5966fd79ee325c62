//! A throwaway home folder and git project.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// `home/` and `project/` side by side. The project is a git repository with one commit, which
/// holds `notes.txt` with [`Scratch::NOTES`].
pub struct Scratch {
    pub root: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    _folder: TempDir,
}

impl Default for Scratch {
    fn default() -> Self {
        Self::new()
    }
}

impl Scratch {
    pub const NOTES: &str = "first line\nthe password is SWORDFISH\nlast line\n";

    pub fn new() -> Self {
        let folder = TempDir::with_prefix("octo-test-").expect("a temporary folder");
        let root = folder.path().canonicalize().expect("the temporary folder's real path");
        let (home, project) = (root.join("home"), root.join("project"));
        let scratch = Self { root, home, project, _folder: folder };
        let identity = "[user]\nname = Test\nemail = test@example.com\n";
        scratch.write(scratch.home.join(".gitconfig"), identity);
        scratch.write("notes.txt", Self::NOTES);
        scratch.git(&["init", "--quiet", "--initial-branch=main", "--template="]);
        scratch.git(&["add", "."]);
        scratch.git(&["commit", "--quiet", "--message=Start"]);
        scratch
    }

    /// Writes a file, and its folders. A relative path is in the project.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let file = self.project.join(path);
        fs::create_dir_all(file.parent().expect("a file's folder")).expect("a scratch folder");
        fs::write(&file, content).expect("a scratch file");
        file
    }

    /// A file's text, or `None` if it is not there. A relative path is in the project.
    pub fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        fs::read_to_string(self.project.join(path)).ok()
    }

    /// A command that runs in the project with the scratch home and nothing else of the caller's
    /// environment but `PATH`.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.project).env_clear();
        command.env("HOME", &self.home).env("LANG", "C.UTF-8");
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }

    /// Runs git in the project and gives its output.
    pub fn git(&self, arguments: &[&str]) -> String {
        let output = self.command("git").args(arguments).output().expect("git is installed");
        assert!(output.status.success(), "git {arguments:?}: {output:?}");
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// The ids of the live processes that work under this folder and whose command line, with
    /// spaces between the arguments, starts with `prefix`. Needs Linux's `/proc`.
    pub fn processes(&self, prefix: &str) -> Vec<u32> {
        let matching = |entry: fs::DirEntry| {
            let id = entry.file_name().to_str()?.parse().ok()?;
            // A zombie has no working directory.
            let ours = fs::read_link(entry.path().join("cwd")).ok()?.starts_with(&self.root);
            let line = fs::read_to_string(entry.path().join("cmdline")).ok()?.replace('\0', " ");
            (ours && line.starts_with(prefix)).then_some(id)
        };
        fs::read_dir("/proc").expect("a readable /proc").flatten().filter_map(matching).collect()
    }
}
