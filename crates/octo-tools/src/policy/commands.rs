//! Which commands run, and which of them in the sandbox.

use std::cell::LazyCell;

use octo_catalog::{SANDBOXED_TERMINAL, Scope, ToolGrant};
use octo_protocol::{PermissionMode, Power};
use octo_sandbox::Level;

use super::shell::Line;
use super::{AUTO_FLAG, Wish, denials, denied_by};
use crate::agent::Agent;
use crate::power::{held_to, limits};
use crate::{Failure, Settings};

pub fn is_sandboxed(settings: &Settings, power: &Power, wants_out: bool) -> bool {
    power.read_only
        || power.isolated
        || !(wants_out
            || settings.mode == PermissionMode::Auto
            || settings.sandbox.level() == Level::None)
}

/// `Some` if the user has to be asked. The line is parsed only if a rule or a question needs it.
pub fn judge_command(
    agent: &Agent,
    tool: &str,
    script: &str,
    sandboxed: bool,
) -> Result<Option<Wish>, Failure> {
    let line = LazyCell::new(|| Line::parse(script));
    let what = || format!("run {script}");
    for rule in denials(agent).filter(|rule| rule.names(tool)) {
        if let Some(Scope::CommandPrefix(prefix) | Scope::Command(prefix)) = &rule.scope
            && line.may_run(prefix)
        {
            return Err(denied_by(rule, &what()));
        }
    }
    if let Some(scopes) = held_to(&agent.power, tool).filter(|scopes| !line.is_covered_by(scopes)) {
        let how = "That goes for each command of a line; use no substitution or file redirection.";
        return Err(Failure::refused(&what(), &format!("{} {how}", limits(tool, &scopes))));
    }

    let settings = &agent.workspace.settings;
    if settings.mode == PermissionMode::Auto {
        return Ok(None);
    }
    let accepted = agent.power.read_only || settings.accept_reduced_sandbox;
    let (wish, flag) = match settings.sandbox.level() {
        Level::None => ("run a command with no sandbox", AUTO_FLAG),
        _ if !sandboxed => ("run a command outside the sandbox", AUTO_FLAG),
        Level::Reduced if !accepted => {
            ("run a command in a reduced sandbox", "--accept-reduced-sandbox")
        }
        _ if settings.mode == PermissionMode::Ask => {
            ("run a command", "--permission-mode workspace")
        }
        _ => return Ok(None),
    };
    let applies =
        |rule: &&ToolGrant| rule.names(tool) || (sandboxed && rule.tool == SANDBOXED_TERMINAL);
    let scopes: Option<Vec<_>> = agent
        .workspace
        .allowed
        .lock()
        .iter()
        .filter(applies)
        .map(|rule| rule.scope.clone())
        .collect();
    let Some(scopes) = scopes.filter(|scopes| !line.is_covered_by(scopes)) else { return Ok(None) };
    let rule = line.prefix_to_remember(&scopes).map(|prefix| ToolGrant {
        tool: if sandboxed { SANDBOXED_TERMINAL } else { tool }.into(),
        scope: Some(Scope::CommandPrefix(prefix)),
    });
    Ok(Some(Wish { wish: wish.into(), rule, flag: flag.into() }))
}
