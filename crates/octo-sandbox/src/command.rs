//! What to run, and within which bounds.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::OnceCell;

/// Half of the smallest limit that Linux or macOS puts on arguments and environment together.
pub const MAX_SCRIPT_BYTES: usize = 512 * 1024;

#[derive(Clone, Debug, Default)]
pub struct Command {
    /// Run by bash if there is one, else by sh.
    pub script: String,
    pub cwd: PathBuf,
    /// The whole environment: nothing is inherited.
    pub env: Vec<(OsString, OsString)>,
    /// `None` runs the command unconfined. Its tree is ended all the same.
    pub confinement: Option<Confinement>,
    /// With a file, the command appends its output there and outlives the caller. It lasts until
    /// its last process ends, not just the shell.
    pub detached_output: Option<PathBuf>,
}

/// Whatever is not listed is readable and not writable. Symlinks are resolved, and where paths
/// nest the innermost decides. A path that does not exist is skipped, unless it is protected.
#[derive(Clone, Debug, Default)]
pub struct Confinement {
    pub writable: Vec<PathBuf>,
    /// Read-only inside a writable folder. A missing one is an empty folder while commands run.
    pub protected: Vec<PathBuf>,
    /// Files or folders whose contents can't be read.
    pub hidden: Vec<PathBuf>,
    /// Readable inside a hidden folder.
    pub revealed: Vec<PathBuf>,
    pub network: Network,
    /// At [`Level::Reduced`](crate::Level::Reduced), also bans the calls that change a file's
    /// mode, owner, times or attributes, and withholds the host's `/dev/shm` and terminals.
    pub read_only: bool,
}

#[derive(Clone, Debug, Default)]
pub enum Network {
    /// Only a loopback of the command's own, where namespaces exist.
    #[default]
    None,
    /// Only a loopback shared with other commands, where namespaces exist.
    Shared(Loopback),
    Host,
}

/// A private network, made when a command first needs it. Clones are the same network.
#[derive(Clone, Debug, Default)]
pub struct Loopback {
    /// The user namespace, then the network namespace that it owns.
    pub(crate) namespaces: Arc<OnceCell<[OwnedFd; 2]>>,
}

impl Loopback {
    pub fn new() -> Self {
        Self::default()
    }
}
