//! Agents that work in a git worktree of their own, and bringing their work back.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use octo_catalog::Places;
use octo_protocol::AgentId;

use crate::agent::Agent;
use crate::files::WriteFile;
use crate::paths::resolve;
use crate::{Output, Tool, Workspace, policy};

/// What a worktree's workspace knows of the session's.
pub struct Origin {
    pub places: Places,
    pub readable: Vec<PathBuf>,
}

impl Workspace {
    /// The workspace for an agent that may write only in `worktree`, a copy of the project.
    /// `readable` is what git needs to read there. Reads the disk.
    pub fn in_worktree(self: &Arc<Self>, worktree: &Path, readable: &[PathBuf]) -> Arc<Self> {
        let (session, project) = (self.session_places().clone(), resolve(worktree));
        // An empty or ignored working directory has no match in the worktree.
        let cwd = moved(&session.cwd, &session.project, &project)
            .filter(|cwd| cwd.is_dir() && resolve(cwd) == *cwd)
            .unwrap_or_else(|| project.clone());
        let readable = readable.iter().map(|path| resolve(path)).collect();
        Arc::new(Self {
            settings: self.settings.clone(),
            places: Places { cwd, project, ..session.clone() },
            origin: Some(Origin { places: session, readable }),
            work_dir: self.work_dir.clone(),
            tools: self.tools.clone(),
            mcp: self.mcp.clone(),
            secrets: self.secrets.clone(),
            allowed: self.allowed.clone(),
            writers: Default::default(),
            saving: self.saving.clone(),
            terminal: self.terminal.with_own_loopback(),
            passes: Default::default(),
            bounds: OnceLock::new(),
        })
    }

    /// Judges a change to these files as it would `write_file` by the root: `Ok(true)` if the user
    /// has to be asked first. Relative paths start at the project. Reads the disk.
    pub fn may_apply(self: &Arc<Self>, paths: &[PathBuf]) -> Result<bool, String> {
        let tool = WriteFile.name();
        let takes_tool = |rule: &&octo_catalog::ToolGrant| rule.scope.is_none() && rule.names(tool);
        if let Some(rule) = self.settings.deny.iter().find(takes_tool) {
            return Err(Output::from(policy::denied_by(rule, "write files")).text);
        }
        let root = Arc::new(Agent::new(self.clone(), AgentId::ROOT, self.root_power()));
        let (judge, mut must_ask) = (policy::WriteJudge::new(&root, tool), false);
        for path in paths.iter().map(|path| self.places.project.join(path)) {
            // A merge may replace a link itself, and not only what it leads to.
            let entry = path.parent().zip(path.file_name()).map(|(dir, n)| resolve(dir).join(n));
            for path in entry.into_iter().chain([resolve(&path)]) {
                must_ask |= judge.of(&path).map_err(|no| Output::from(no).text)?.is_some();
            }
        }
        Ok(must_ask)
    }

    /// Those of the user's own checkout, even in a worktree.
    pub(crate) fn session_places(&self) -> &Places {
        self.origin.as_ref().map_or(&self.places, |origin| &origin.places)
    }

    /// In a worktree's workspace: the match there for a path in the user's checkout.
    pub(crate) fn worktree_path(&self, path: &Path) -> Option<PathBuf> {
        let checkout = &self.origin.as_ref()?.places.project;
        moved(path, checkout, &self.places.project)
    }
}

pub fn moved(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.iter().chain(path.strip_prefix(from).ok()?).collect())
}
