//! Runs git so that nothing in a work tree or the environment can steer it.

use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Output, Stdio};

use rustix::process::Pid;

use crate::error::{At, Error, Result};
use crate::watchdog;

pub struct Git {
    command: Command,
    subcommand: String,
    input: Vec<u8>,
    work_tree: Option<PathBuf>,
}

impl Git {
    /// Naming the repository keeps git from discovering one that somebody planted.
    pub fn new(git_dir: &Path) -> Self {
        let mut command = Command::new("git");
        for (name, _) in std::env::vars_os().filter(|(n, _)| n.as_bytes().starts_with(b"GIT_")) {
            command.env_remove(name);
        }
        command.env("GIT_DIR", git_dir).envs([
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_CONFIG_SYSTEM", "/dev/null"),
            ("GIT_ALLOW_PROTOCOL", "none"),
            ("LC_ALL", "C"),
        ]);
        // A group of its own, so that Ctrl+C spares the checkpoint that closes a turn.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        Self { command, subcommand: String::new(), input: Vec::new(), work_tree: None }
            .config("core.fsmonitor", "")
            .config("core.hooksPath", "/dev/null")
    }

    pub fn with_user_config(mut self) -> Self {
        self.command.env_remove("GIT_CONFIG_GLOBAL").env_remove("GIT_CONFIG_SYSTEM");
        self
    }

    pub fn config(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        let mut setting = OsString::from(format!("{key}="));
        setting.push(value);
        self.command.arg("-c").arg(setting);
        self
    }

    /// With `-C`, since a relative PATH entry must not find a `git` in the work tree.
    pub fn work_tree(mut self, folder: &Path) -> Self {
        self.command.env("GIT_WORK_TREE", folder).arg("-C").arg(folder);
        self.work_tree = Some(folder.to_owned());
        self
    }

    pub fn index(mut self, file: &Path) -> Self {
        self.command.env("GIT_INDEX_FILE", file);
        self
    }

    /// The subcommand and its options, split at spaces.
    pub fn words(mut self, words: &str) -> Self {
        self.subcommand = words.split(' ').next().unwrap_or_default().to_owned();
        self.command.args(words.split(' '));
        self
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn input(mut self, text: &str) -> Self {
        self.input = text.into();
        self
    }

    /// Input for `-z --stdin`.
    pub fn records(mut self, records: &[OsString]) -> Self {
        for record in records {
            self.input.extend_from_slice(record.as_bytes());
            self.input.push(0);
        }
        self
    }

    fn spawn(&mut self, stderr: Stdio) -> Result<Child> {
        match self.command.stderr(stderr).spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::GitMissing),
            other => other.at("git"),
        }
    }

    /// Runs to the end, and fails unless `accept` likes the outcome.
    pub fn output(mut self, accept: impl Fn(&Output) -> bool) -> Result<Output> {
        let mut child = self.spawn(Stdio::piped())?;
        let stdin = child.stdin.take().filter(|_| !self.input.is_empty());
        let output = std::thread::scope(|scope| {
            if let Some(mut stdin) = stdin {
                let input = &self.input;
                // If git stops reading, its status says why.
                scope.spawn(move || stdin.write_all(input));
            }
            let (git, work_tree) = (Pid::from_child(&child), self.work_tree.as_deref());
            let (alive, running) = std::sync::mpsc::channel();
            let watchdog = scope.spawn(move || watchdog::watch(git, work_tree, &running));
            let output = child.wait_with_output().at("git");
            drop(alive);
            crate::capture::finish(watchdog).map_or(output, Err)
        })?;
        if accept(&output) {
            return Ok(output);
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        let last: Vec<_> = stderr.lines().rev().take(3).collect();
        let lines =
            last.iter().rev().map(|line| format!("{} ", line.replace(char::is_control, "?")));
        let message = format!("{}({})", lines.collect::<String>(), output.status);
        Err(Error::Git { command: self.subcommand, message })
    }

    pub fn run(self) -> Result<Vec<u8>> {
        Ok(self.output(|output| output.status.success())?.stdout)
    }

    pub fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.run()?.trim_ascii_end()).into_owned())
    }

    /// The one line printed, or nothing if git says no.
    pub fn answer(self) -> Result<Option<OsString>> {
        let mut output = self.output(|output| output.status.code().is_some())?;
        output.stdout.pop();
        Ok(output.status.success().then(|| OsString::from_vec(output.stdout)))
    }

    pub fn paths(self) -> Result<Vec<OsString>> {
        Ok(fields(&self.run()?).map(OsStr::to_owned).collect())
    }
}

/// The fields of `-z` output.
pub fn fields(mut bytes: &[u8]) -> impl Iterator<Item = &OsStr> {
    std::iter::from_fn(move || {
        let field = std::ffi::CStr::from_bytes_until_nul(bytes).ok()?.to_bytes();
        bytes = &bytes[field.len() + 1..];
        Some(OsStr::from_bytes(field))
    })
}

/// Streams any number of blobs through one git process.
pub struct Blobs {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Blobs {
    pub fn new(git: Git) -> Result<Self> {
        let mut child = git.words("cat-file --batch").spawn(Stdio::null())?;
        let output = child.stdout.take().ok_or(ErrorKind::BrokenPipe).at("git")?;
        Ok(Self { child, output: BufReader::new(output) })
    }

    pub fn copy(&mut self, id: &str, to: &mut dyn Write) -> io::Result<()> {
        let input = self.child.stdin.as_mut().ok_or(ErrorKind::BrokenPipe)?;
        input.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse().ok());
        let size = size.ok_or_else(|| io::Error::other("its saved content is missing"))?;
        io::copy(&mut self.output.by_ref().take(size), to)?;
        self.output.read_exact(&mut [0])
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
