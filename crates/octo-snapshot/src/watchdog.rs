//! Ends a git process that would never end by itself.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process_group};
use walkdir::os::unix::FileTypeExt;
use walkdir::{DirEntry, WalkDir};

use crate::error::Error;

/// Most calls are over by then, and pay for no search.
const PATIENCE: Duration = Duration::from_secs(3);
const LIMIT: Duration = Duration::from_secs(10 * 60);

/// Returns when `running` is closed, or with the reason once it has killed git.
pub fn watch(git: Pid, work_tree: Option<&Path>, running: &Receiver<()>) -> Option<Error> {
    let (started, mut pipes) = (Instant::now(), None);
    while running.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
        let pipes = pipes.get_or_insert_with(|| work_tree.map(|root| rule_pipes(root, running)));
        // Opening a pipe this way succeeds only while somebody waits to read it.
        let open = |pipe| rustix::fs::open(pipe, OFlags::WRONLY | OFlags::NONBLOCK, Mode::empty());
        let reason = match pipes.iter().flatten().find(|pipe| open(*pipe).is_ok()) {
            Some(pipe) => Error::Pipe(pipe.clone()),
            None if started.elapsed() > LIMIT => Error::GitStuck,
            None => continue,
        };
        let _ = kill_process_group(git, Signal::KILL);
        return Some(reason);
    }
    None
}

/// Git opens `.gitignore` and `.gitattributes` without looking at what they are.
fn rule_pipes(root: &Path, running: &Receiver<()>) -> Vec<PathBuf> {
    let is_rule_pipe = |entry: &DirEntry| {
        entry.file_type().is_fifo()
            && [".gitignore", ".gitattributes"].iter().any(|name| entry.file_name() == *name)
    };
    let entries = WalkDir::new(root).into_iter().flatten();
    let entries = entries.take_while(|_| running.try_recv() == Err(TryRecvError::Empty));
    entries.filter(is_rule_pipe).map(DirEntry::into_path).collect()
}
