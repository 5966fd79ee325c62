//! Each agent's `$TMPDIR`, within one folder for the session.
//!
//! The session holds a lock on that folder, so a later one can tell what a crash left behind.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use octo_protocol::AgentId;
use parking_lot::Mutex;
use rustix::fs::OFlags;

use crate::{Settings, paths};

const PREFIX: &str = "octo-tmp-";
/// A Unix socket's path has about 100 bytes, and programs add folders of their own.
const LONGEST_PARENT: usize = 30;
/// A younger folder may be one that another session is about to lock.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);
const REMOVAL_WAIT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Temp(Mutex<Option<(PathBuf, File)>>);

impl Temp {
    pub fn of(&self, agent: AgentId) -> Option<PathBuf> {
        self.0.lock().as_ref().map(|(session, _)| session.join(agent.0.to_string()))
    }

    pub fn make(&self, settings: &Settings, agent: AgentId) -> io::Result<PathBuf> {
        let mut session = self.0.lock();
        // A cleaner of /tmp may have taken it. Anyone could then take its name, so it gets a new one.
        let (path, _) = match session
            .take()
            .filter(|(_, folder)| folder.metadata().is_ok_and(|it| it.nlink() > 0))
        {
            Some(kept) => session.insert(kept),
            None => session.insert(make_session_folder(settings)?),
        };
        let folder = path.join(agent.0.to_string());
        paths::make_private_folder(&folder)?;
        Ok(folder)
    }

    /// What is not gone in time is swept up by a later session.
    pub async fn remove(&self) {
        let Some((path, _lock)) = self.0.lock().take() else { return };
        let (done, removed) = tokio::sync::oneshot::channel();
        // The runtime would wait at its end for a blocking task, but not for a thread.
        let _ = std::thread::Builder::new().spawn(move || done.send(remove_tree(&path)));
        let _ = tokio::time::timeout(REMOVAL_WAIT, removed).await;
    }
}

impl Drop for Temp {
    fn drop(&mut self) {
        if let Some((path, _lock)) = self.0.get_mut().take() {
            let _ = remove_tree(&path);
        }
    }
}

fn make_session_folder(settings: &Settings) -> io::Result<(PathBuf, File)> {
    let users = settings.variable("TMPDIR").map(Path::new).filter(|dir| dir.is_absolute());
    let users = users.map(paths::resolve);
    let short = users.clone().filter(|dir| dir.as_os_str().len() <= LONGEST_PARENT);
    let mut failure = io::ErrorKind::NotFound.into();
    for parent in [short, Some(paths::resolve("/tmp".as_ref())), users].into_iter().flatten() {
        let private = Permissions::from_mode(0o700);
        match tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(&parent) {
            Ok(folder) => {
                let lock = File::open(folder.path())?;
                // Where locks are not to be had, the sweep gets none either, and removes nothing.
                let _ = lock.try_lock();
                let _ = std::thread::Builder::new().spawn(move || sweep(&parent));
                return Ok((folder.keep(), lock));
            }
            Err(cause) => failure = cause,
        }
    }
    Err(failure)
}

fn sweep(parent: &Path) {
    let remove_if_abandoned = |path: &Path| {
        let folder = paths::open(path, OFlags::RDONLY | OFlags::DIRECTORY)?;
        let metadata = folder.metadata()?;
        let is_old = metadata.modified()?.elapsed().is_ok_and(|age| age > ABANDONED_AFTER);
        let is_ours = metadata.uid() == rustix::process::geteuid().as_raw();
        if is_old && is_ours && folder.try_lock().is_ok() { remove_tree(path) } else { Ok(()) }
    };
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
            let _ = remove_if_abandoned(&entry.path());
        }
    }
}

/// Some programs leave folders that not even their owner may write to.
fn remove_tree(path: &Path) -> io::Result<()> {
    fs::remove_dir_all(path).or_else(|_| {
        let mut folders = vec![path.to_owned()];
        while let Some(folder) = folders.pop() {
            fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
            let entries = folder.read_dir()?.flatten();
            let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            folders.extend(inner.map(|entry| entry.path()));
        }
        fs::remove_dir_all(path)
    })
}
