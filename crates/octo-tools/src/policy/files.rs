//! What the in-process tools may read and write.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use octo_catalog::{Scope, ToolGrant};
use octo_protocol::PermissionMode;

use super::bounds::is_below;
use super::path_rule::PathRule;
use super::{AUTO_FLAG, Wish, denials, denied_by};
use crate::agent::Agent;
use crate::power::{held_to, limits};
use crate::{Effect, Failure, Workspace};

/// The paths that one tool of one agent may look at.
pub struct Sight {
    agent: Arc<Agent>,
    denied: Vec<(ToolGrant, PathRule)>,
    /// With the sentence that names them.
    permits: Option<(Vec<PathRule>, String)>,
}

impl Sight {
    pub fn new(agent: &Arc<Agent>, tool: &str) -> Self {
        let permit = |scope: &Scope| Some(PathRule::permit(&agent.workspace, glob_of(scope)?));
        let permits = held_to(&agent.power, tool)
            .map(|scopes| (scopes.iter().filter_map(permit).collect(), limits(tool, &scopes)));
        Self { agent: agent.clone(), denied: denied_paths(agent, Effect::Read), permits }
    }

    /// Resolves a path that a model wrote, if the tool may look at it.
    pub fn locate(&self, written: &str) -> Result<PathBuf, Failure> {
        let path = self.agent.locate(written)?;
        self.check("read", &path, self.permits.is_some() && path.is_dir())?;
        Ok(path)
    }

    pub fn shows(&self, path: &Path, is_folder: bool) -> bool {
        self.check("read", path, is_folder).is_ok()
    }

    /// If not, a walk below this folder need not check each entry.
    pub fn binds_below(&self, folder: &Path) -> bool {
        !self.denied.is_empty()
            || self.permits.is_some()
            || self.agent.workspace.bounds().hides_any_below(folder)
    }

    /// An agent's own scopes bind files only, so that a walk can reach them.
    fn check(&self, verb: &str, path: &Path, is_folder: bool) -> Result<(), Failure> {
        let workspace = &self.agent.workspace;
        let what = || format!("{verb} {}", workspace.show(path));
        if let Some((rule, _)) = self.denied.iter().find(|(_, rule)| rule.matches(path)) {
            return Err(denied_by(rule, &what()));
        }
        if workspace.bounds().hides(path) {
            let why = "Credential stores, process environments and octo's own files are closed to \
                       agents outside `--permission-mode auto`.";
            return Err(Failure::refused(&what(), why));
        }
        match &self.permits {
            Some((rules, limits)) if !is_folder && !rules.iter().any(|rule| rule.matches(path)) => {
                Err(Failure::refused(&what(), limits))
            }
            _ => Ok(()),
        }
    }
}

/// The paths that one tool of one agent may write to.
pub struct WriteJudge<'a> {
    sight: Sight,
    tool: &'a str,
}

impl<'a> WriteJudge<'a> {
    pub fn new(agent: &Arc<Agent>, tool: &'a str) -> Self {
        // A write shows what it replaces, so it needs the right to read as well.
        let mut sight = Sight::new(agent, tool);
        sight.denied.extend(denied_paths(agent, Effect::Write));
        Self { sight, tool }
    }

    /// `Some` if the user has to be asked.
    pub fn of(&self, path: &Path) -> Result<Option<Wish>, Failure> {
        let agent = &self.sight.agent;
        let temp = agent.workspace.terminal.temp.of(agent.id);
        let in_temp = temp.is_some_and(|temp| path.starts_with(temp));
        if agent.power.isolated && !in_temp {
            keep_to_worktree(&agent.workspace, path)?;
        }
        self.sight.check("write", path, false)?;
        Ok(wish_to_write(agent, self.tool, path, in_temp))
    }
}

/// No mode, rule or approval lifts this.
fn keep_to_worktree(workspace: &Workspace, path: &Path) -> Result<(), Failure> {
    let worktree = &workspace.places.project;
    let only = "You may write only in your worktree";
    let why = match workspace.worktree_path(path) {
        _ if is_below(path, &worktree.join(".git")) => "It ties your worktree to git.".into(),
        _ if path.starts_with(worktree) => return Ok(()),
        Some(copy) => format!("{only}, where that file is {}.", copy.display()),
        None => format!("{only}, {}, and in $TMPDIR.", worktree.display()),
    };
    Err(Failure::refused(&format!("write {}", workspace.show(path)), &why))
}

fn wish_to_write(agent: &Agent, tool: &str, path: &Path, in_temp: bool) -> Option<Wish> {
    let (workspace, bounds) = (&agent.workspace, agent.workspace.bounds());
    let mode = workspace.settings.mode;
    let in_octo_home = |dir: &Path| {
        let octo_home = &workspace.places.octo_home;
        path.starts_with(octo_home) && !dir.starts_with(octo_home)
    };
    let inside = bounds.writable.iter().any(|dir| path.starts_with(dir) && !in_octo_home(dir));
    let protected = !in_temp && bounds.protects(path);
    let ordinary = in_temp || (inside && !protected);
    if mode == PermissionMode::Auto || (mode == PermissionMode::Workspace && ordinary) {
        return None;
    }
    // A wide rule such as `**` was not written with `.git` in mind.
    let names_protected = |base: &Path| {
        bounds.protects(base)
            || workspace.worktree_path(base).is_some_and(|copy| bounds.protects(&copy))
    };
    let opens =
        |rule: &PathRule| rule.matches(path) && (!protected || names_protected(rule.base()));
    let allows = |rule: &ToolGrant| match &rule.scope {
        None => ordinary,
        Some(scope) => glob_of(scope).is_some_and(|glob| opens(&PathRule::permit(workspace, glob))),
    };
    let allowed = workspace.allowed.lock().clone();
    if allowed.iter().any(|rule| is_about(workspace, rule, Effect::Write) && allows(rule)) {
        return None;
    }
    let shown = workspace.show(path);
    let this_file = Some(Scope::Path(globset::escape(&path.to_string_lossy())));
    let (wish, scope, flag) = if ordinary {
        (format!("write {shown}"), None, "--permission-mode workspace".into())
    } else if protected {
        (format!("write {shown}, which is protected"), this_file, AUTO_FLAG.into())
    } else {
        let flag = match mode {
            PermissionMode::Workspace => {
                format!("--add-dir {}", path.parent().unwrap_or(path).display())
            }
            _ => AUTO_FLAG.into(),
        };
        (format!("write {shown}, outside the project"), this_file, flag)
    };
    Some(Wish { wish, rule: Some(ToolGrant { tool: tool.into(), scope }), flag })
}

/// A path that is closed to one tool is closed to all with the same effect.
pub fn denied_paths(agent: &Agent, effect: Effect) -> Vec<(ToolGrant, PathRule)> {
    let mut denied = Vec::new();
    for rule in denials(agent).filter(|rule| is_about(&agent.workspace, rule, effect)) {
        if let Some(glob) = rule.scope.as_ref().and_then(glob_of) {
            denied
                .extend(PathRule::denial(&agent.workspace, glob).map(|path| (rule.clone(), path)));
        }
    }
    denied
}

fn is_about(workspace: &Workspace, rule: &ToolGrant, effect: Effect) -> bool {
    workspace.tool(&rule.tool).is_some_and(|tool| match effect {
        Effect::Write => tool.writes_by_path(),
        _ => tool.effect() == effect,
    })
}

fn glob_of(scope: &Scope) -> Option<&str> {
    if let Scope::Path(glob) = scope { Some(glob) } else { None }
}
