//! The folders that the mode makes writable, protected or hidden. The in-process tools and the
//! sandbox both go by these.

use std::path::{Path, PathBuf};

use octo_protocol::PermissionMode;

use crate::Workspace;
use crate::paths::resolve;

/// What is written here runs later, outside the sandbox, or steers later agents.
pub const PROTECTED_FOLDERS: [&str; 3] = [".git", ".octo", ".claude"];
const PROTECTED_FILE: &str = ".mcp.json";

/// Below the home folder.
const CREDENTIAL_STORES: &[&str] = &[
    ".aws",
    ".azure",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".docker/config.json",
    ".gem/credentials",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".netrc",
    ".npmrc",
    ".octo",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    "Library/Keychains",
];

/// All paths are resolved, but for the protected ones, which may be links themselves.
pub struct Bounds {
    pub is_repository: bool,
    /// The project, then each added folder; or the worktree alone.
    pub writable: Vec<PathBuf>,
    pub protected: Vec<PathBuf>,
    /// Empty in `auto`.
    pub hidden: Vec<PathBuf>,
    pub revealed: Vec<PathBuf>,
    /// Where sandboxed commands keep their caches.
    pub cache: PathBuf,
}

impl Bounds {
    pub fn new(workspace: &Workspace) -> Self {
        let Workspace { settings, places, origin, work_dir, .. } = workspace;
        let session = workspace.session_places();
        let mut readable = vec![session.project.clone()];
        readable.extend(settings.add_dirs.iter().map(|dir| resolve(&session.cwd.join(dir))));
        let mut writable = readable.clone();
        if let Some(origin) = origin {
            writable = vec![places.project.clone()];
            readable.extend(origin.readable.iter().chain(&writable).cloned());
        }
        let names = || PROTECTED_FOLDERS.into_iter().chain([PROTECTED_FILE]);
        let protected =
            writable.iter().flat_map(|dir| names().map(|name| dir.join(name))).collect();
        let mut hidden = Vec::new();
        if settings.mode != PermissionMode::Auto {
            hidden.extend(CREDENTIAL_STORES.iter().map(|store| resolve(&places.home.join(store))));
            hidden.push(places.octo_home.clone());
            hidden.sort();
            hidden.dedup();
        }
        let cache = resolve(&places.octo_home.join("cache").join(session.project_key()));
        let mut revealed = vec![places.octo_home.join("skills"), resolve(work_dir), cache.clone()];
        revealed.extend(readable.into_iter().filter(|dir| !hidden.contains(dir)));
        revealed.retain(|path| hidden.iter().any(|hidden| path.starts_with(hidden)));
        let is_repository = places.project_is_repository();
        Self { is_repository, writable, protected, hidden, revealed, cache }
    }

    /// Where a hidden and a revealed folder nest, the inner one decides.
    pub fn hides(&self, path: &Path) -> bool {
        let length = |dir: &PathBuf| dir.as_os_str().len();
        let hidden = self.hidden.iter().filter(|dir| is_below(path, dir)).map(length).max();
        let revealed = self.revealed.iter().filter(|dir| path.starts_with(dir)).map(length).max();
        let shows_process = || path.ends_with("environ") || path.ends_with("mem");
        hidden > revealed
            || (!self.hidden.is_empty() && path.starts_with("/proc") && shows_process())
    }

    pub fn hides_any_below(&self, folder: &Path) -> bool {
        let near = |path: &Path| is_below(path, folder);
        self.hidden.iter().any(|path| near(path))
            || near("/proc".as_ref())
            || folder.starts_with("/proc")
    }

    /// Reads the disk, since a protected name may have become a link.
    pub fn protects(&self, path: &Path) -> bool {
        path.iter().any(|name| name.eq_ignore_ascii_case(".git"))
            || self.protected.iter().any(|protected| is_below(path, &resolve(protected)))
    }
}

/// For keeping out: letter case does not count, as on the usual macOS disk.
pub fn is_below(path: &Path, folder: &Path) -> bool {
    let folder = folder.as_os_str().as_encoded_bytes();
    let folder = folder.strip_suffix(b"/").unwrap_or(folder);
    path.as_os_str().as_encoded_bytes().split_at_checked(folder.len()).is_some_and(
        |(start, rest)| {
            matches!(rest.first(), None | Some(b'/')) && start.eq_ignore_ascii_case(folder)
        },
    )
}
