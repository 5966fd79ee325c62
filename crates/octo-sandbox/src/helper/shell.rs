//! Starts the shell that runs the script.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::process::Pid;

use super::{Context, signals};
use crate::wire::Job;

/// Linux takes at most 128 KiB in one argument.
const ARGUMENT_BYTES: usize = 100_000;

/// `wrapper` is a program and arguments to put before the shell. `restrict` runs between fork and
/// exec, and may allocate: the caller must have no other thread.
pub fn spawn(
    job: &Job,
    wrapper: &[OsString],
    mut restrict: impl FnMut() -> io::Result<()> + Send + Sync + 'static,
) -> io::Result<Pid> {
    std::env::set_current_dir(&job.cwd)
        .context(format_args!("enter the working folder {}", job.cwd.display()))?;
    let shell = find_shell(job);
    let words = [wrapper, &[shell.clone().into()], &arguments(&job.script, &shell)].concat();
    let mut command = Command::new(&words[0]);
    let input = job.input.as_ref().map(OwnedFd::try_clone).transpose()?;
    let input = input.map_or_else(Stdio::null, Stdio::from);
    command.args(&words[1..]).env_clear().envs(job.env.iter().cloned()).stdin(input);
    // SAFETY: there is no other thread whose locks the child could inherit.
    unsafe {
        command.pre_exec(move || {
            signals::stop_catching();
            // A session of its own, so that `kill 0` stops short of the helper.
            rustix::process::setsid()?;
            restrict()
        })
    };
    let child = command.spawn().context(format_args!("start {}", shell.display()))?;
    Ok(Pid::from_child(&child))
}

fn find_shell(job: &Job) -> PathBuf {
    let path = job.env.iter().filter(|(name, _)| name == "PATH");
    let folders = path.flat_map(|(_, value)| std::env::split_paths(value));
    std::iter::once(PathBuf::from("/bin"))
        .chain(folders.filter(|folder| folder.is_absolute()))
        .map(|folder| folder.join("bash"))
        .find(|bash| bash.is_file())
        .unwrap_or_else(|| "/bin/sh".into())
}

/// A script too long for one argument goes in pieces, which the shell joins again.
fn arguments(mut script: &str, shell: &Path) -> Vec<OsString> {
    let mut pieces = Vec::new();
    while script.len() > ARGUMENT_BYTES {
        let (piece, rest) = script.split_at(script.floor_char_boundary(ARGUMENT_BYTES));
        pieces.push(piece);
        script = rest;
    }
    pieces.push(script);
    let name = shell.file_name().unwrap_or_default().into();
    // `--` keeps a script that begins with a dash from being read as options.
    let mut words: Vec<OsString> = vec!["-c".into(), "--".into()];
    if let [whole] = pieces[..] {
        words.extend([whole.into(), name]);
    } else {
        let joined: String = (1..=pieces.len()).map(|number| format!("${{{number}}}")).collect();
        words.extend([format!("eval \"set --; {joined}\"").into(), name]);
        words.extend(pieces.into_iter().map(OsString::from));
    }
    words
}
