//! One agent, as its tools know it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use octo_mcp::PREFIX;
use octo_protocol::text::one_line;
use octo_protocol::{AgentId, Facts, FileVersion, Power};
use parking_lot::Mutex;

use crate::mcp::OnDemand;
use crate::{Failure, Tool, Workspace, paths};

/// Linux's limit.
const PATH_BYTES: usize = 4096;

pub struct Agent {
    pub workspace: Arc<Workspace>,
    pub id: AgentId,
    pub power: Power,
    /// By path: the stamp of the version that the agent last saw.
    seen: Mutex<HashMap<String, String>>,
}

impl Agent {
    pub fn new(workspace: Arc<Workspace>, id: AgentId, mut power: Power) -> Self {
        // An isolated agent without its worktree must not fall back to the user's checkout.
        power.read_only |= power.isolated && workspace.origin.is_none();
        power.isolated |= workspace.origin.is_some();
        Self { workspace, id, power, seen: Mutex::default() }
    }

    pub fn offered(&self) -> Vec<Arc<dyn Tool>> {
        self.workspace.offered(&self.power, self.id.is_root())
    }

    pub fn tool(&self, name: &str) -> Option<Arc<dyn Tool>> {
        let offered = self.offered();
        let has_mcp = || self.power.allowed.iter().any(|grant| grant.tool.starts_with(PREFIX));
        let own = offered.iter().find(|tool| tool.name() == name).cloned();
        own.or_else(|| OnDemand::named(name, &offered).filter(|_| has_mcp()))
    }

    /// The error for a call of a tool that the agent does not have.
    pub fn lacks(&self, name: &str) -> Failure {
        let (workspace, is_root) = (&self.workspace, self.id.is_root());
        let specs = workspace.specs(&self.power, is_root);
        let names: Vec<_> = specs.iter().map(|spec| spec.name.as_str()).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        // The engine adds those, so they are not among the specs.
        let more = if is_root { ", and those for delegating, such as sub_agent" } else { "" };
        let (what, yours) = (format!("use {name}"), format!("Your tools: {names}{more}."));
        let had_it = self.power.allowed.iter().any(|grant| grant.tool == name);
        match workspace.all_tools().iter().find(|tool| tool.name() == name) {
            Some(tool) if tool.root_only() && !is_root => {
                Failure::refused(&what, &format!("Only the parent has it. {yours}"))
            }
            Some(_) => Failure::refused(&what, &yours),
            None if had_it && name.starts_with(PREFIX) => {
                let why = workspace.mcp.why_gone(workspace, name);
                format!("{name} is not available: {why}. Do without it, and say so.").into()
            }
            None => format!("You have no tool `{}`. {yours}", one_line(name, 64)).into(),
        }
    }

    pub fn learn(&self, facts: &Facts) {
        let Some(FileVersion { path, stamp }) = facts.seen.clone() else { return };
        if facts.change.is_some() {
            self.workspace.writers.lock().entry(path.clone()).or_insert((self.id, stamp.clone()));
        }
        self.seen.lock().insert(path, stamp);
    }

    /// Why this is not the version that the agent last saw, if it is not.
    pub fn unseen(&self, FileVersion { path, stamp }: &FileVersion) -> Option<String> {
        let known = self.seen.lock().get(path).map(|seen| seen == stamp);
        let writer = self.workspace.writers.lock().get(path).cloned();
        let writer = writer.filter(|(_, written)| written == stamp).map(|(writer, _)| writer);
        Some(match (known, writer.filter(|&writer| writer != self.id)) {
            (Some(true), _) => return None,
            (Some(false), Some(writer)) => format!("{writer} has changed it since you read it"),
            (Some(false), None) => "a command or the user has changed it since you read it".into(),
            (None, Some(writer)) => format!("{writer} wrote it, and you have not read it"),
            (None, None) => "it exists, and you have not read it".into(),
        })
    }

    /// The resolved path for one that a model wrote, which may start with `~` or `$TMPDIR`.
    pub fn locate(&self, written: &str) -> Result<PathBuf, Failure> {
        if written.len() > PATH_BYTES || written.contains('\0') {
            return Err("That is not a path: it is too long or holds a NUL.".into());
        }
        let (workspace, written) = (&self.workspace, Path::new(written));
        let path = if let Ok(rest) = written.strip_prefix("~") {
            workspace.places.home.join(rest)
        } else if let Ok(rest) = written.strip_prefix("$TMPDIR") {
            self.temp_folder()?.join(rest)
        } else {
            workspace.places.cwd.join(written)
        };
        let looped = || format!("{} leads through a loop of symbolic links.", written.display());
        Ok(paths::try_resolve(&path).ok_or_else(looped)?)
    }

    /// Makes it if need be.
    pub fn temp_folder(&self) -> Result<PathBuf, Failure> {
        let folder = self.workspace.terminal.temp.make(&self.workspace.settings, self.id);
        Ok(folder.map_err(|cause| format!("Can't make a temp folder: {cause}."))?)
    }
}
