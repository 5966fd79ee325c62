//! Which hosts may be fetched from.

use octo_catalog::{Scope, ToolGrant};
use octo_protocol::PermissionMode;

use super::{Wish, denials, denied_by};
use crate::Failure;
use crate::agent::Agent;
use crate::power::{held_to, limits};

/// `*.example.org` covers the names below `example.org`, and not that name itself.
pub fn covers(pattern: &str, host: &str) -> bool {
    pattern.strip_prefix('*').map_or(pattern == host, |suffix| host.ends_with(suffix))
}

/// `Some` if the user has to be asked. `site` is the host, with its port if that is unusual: a
/// rule without a port covers them all, but an approval holds only for the one that was shown.
pub fn judge_host(
    agent: &Agent,
    tool: &str,
    host: &str,
    site: &str,
) -> Result<Option<Wish>, Failure> {
    let what = format!("fetch pages from {site}");
    let fits = |scope: &Scope| matches!(scope, Scope::Host(pattern) if covers(pattern, host) || pattern == site);
    let applies = |rule: &&ToolGrant| rule.names(tool) && rule.scope.as_ref().is_none_or(fits);
    if let Some(rule) = denials(agent).find(applies) {
        return Err(denied_by(rule, &what));
    }
    if let Some(scopes) = held_to(&agent.power, tool).filter(|scopes| !scopes.iter().any(fits)) {
        return Err(Failure::refused(&what, &limits(tool, &scopes)));
    }
    let (settings, allowed) = (&agent.workspace.settings, &agent.workspace.allowed);
    let free = settings.mode == PermissionMode::Auto
        || settings.allow_network
        || allowed.lock().iter().any(|rule| applies(&rule));
    let rule = Some(ToolGrant { tool: tool.into(), scope: Some(Scope::Host(site.into())) });
    Ok((!free).then(|| Wish { wish: what, rule, flag: "--allow-network".into() }))
}
