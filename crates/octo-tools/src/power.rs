//! Which tools an agent gets. Each step from the user's rules to a child's call only narrows.

use std::collections::HashSet;
use std::sync::Arc;

use octo_catalog::{AgentType, Scope, ToolGrant};
use octo_model::ToolSpec;
use octo_protocol::Power;
use octo_sandbox::Level;

use crate::policy::lies_within;
use crate::{Audience, Tool, Workspace, mcp};

impl Workspace {
    pub fn root_power(&self) -> Power {
        let whole = |tool: &dyn Tool| ToolGrant { tool: tool.name().into(), scope: None };
        let tools = self.all_tools();
        let tools = tools.iter().filter(|tool| !takes_away(&self.settings.deny, &***tool));
        Power { allowed: tools.map(|tool| whole(&**tool)).collect(), ..Power::default() }
    }

    /// `asked` is the call's `tools`.
    pub fn child_power(&self, kind: &AgentType, asked: Option<&[ToolGrant]>) -> Power {
        let (read_only, isolated) = (kind.read_only, kind.isolation.is_some());
        let ceiling = Power { read_only, isolated, ..self.root_power() };
        let mut allowed = Vec::new();
        for tool in self.offered(&ceiling, false) {
            let (tool, first) = (&*tool, allowed.len());
            if takes_away(&kind.disallowed_tools, tool) {
                continue;
            }
            let asked = scopes(asked, tool);
            for of_type in scopes(kind.tools.as_deref(), tool) {
                for scope in asked.iter().filter_map(|&asked| narrower(of_type, asked)) {
                    let grant = ToolGrant { tool: tool.name().into(), scope: scope.cloned() };
                    if !allowed[first..].contains(&grant) {
                        allowed.push(grant);
                    }
                }
            }
        }
        let denied = kind.disallowed_tools.iter().filter(|rule| rule.scope.is_some());
        Power { read_only, isolated, allowed, denied: denied.cloned().collect() }
    }

    pub fn specs(&self, power: &Power, root: bool) -> Vec<ToolSpec> {
        let audience = match (power.read_only, root) {
            (true, _) => Audience::ReadOnlyChild,
            _ if power.isolated => Audience::IsolatedChild,
            (false, true) => Audience::Root,
            (false, false) => Audience::Child,
        };
        let spec = |tool: &Arc<dyn Tool>| {
            let mut spec = tool.spec(audience);
            if let Some(scopes) = held_to(power, tool.name()) {
                spec.description += &format!(" {}", limits(tool.name(), &scopes));
            }
            spec
        };
        let (own, remote): (Vec<_>, Vec<_>) =
            self.offered(power, root).into_iter().partition(|tool| tool.mcp_server().is_none());
        own.iter().map(spec).chain(mcp::within_budget(&remote)).collect()
    }

    /// A stored power is checked anew, since the rules or the host may have changed.
    pub(crate) fn offered(&self, power: &Power, root: bool) -> Vec<Arc<dyn Tool>> {
        let granted: HashSet<_> = power.allowed.iter().map(|grant| grant.tool.as_str()).collect();
        let is_harmless = |tool: &dyn Tool| {
            tool.effect().overlaps()
                || (tool.confinable() && self.settings.sandbox.level() > Level::None)
        };
        let is_offered = |tool: &dyn Tool| {
            (root || !tool.root_only())
                && granted.contains(tool.name())
                && !takes_away(&self.settings.deny, tool)
                && !takes_away(&power.denied, tool)
                && (!power.read_only || is_harmless(tool))
                && (!power.isolated || tool.writes_by_path() || is_harmless(tool))
        };
        self.all_tools().into_iter().filter(|tool| is_offered(&**tool)).collect()
    }
}

/// The scopes that an agent must keep to with this tool, unless it has the whole of it.
pub fn held_to(power: &Power, tool: &str) -> Option<Vec<Scope>> {
    let grants = power.allowed.iter().filter(|grant| grant.names(tool));
    grants.map(|grant| grant.scope.clone()).collect()
}

pub fn limits(tool: &str, scopes: &[Scope]) -> String {
    let grant = |scope: &Scope| ToolGrant { tool: tool.into(), scope: Some(scope.clone()) };
    let grants: Vec<_> = scopes.iter().map(|scope| grant(scope).to_string()).collect();
    format!("You are limited to: {}.", grants.join(", "))
}

fn takes_away(denials: &[ToolGrant], tool: &dyn Tool) -> bool {
    denials.iter().any(|rule| rule.scope.is_none() && tool.is_named_by(rule))
}

/// What a list grants of a tool, with `None` for the whole of it. No list grants everything.
fn scopes<'a>(list: Option<&'a [ToolGrant]>, tool: &dyn Tool) -> Vec<Option<&'a Scope>> {
    let Some(list) = list else { return vec![None] };
    list.iter().filter(|grant| tool.is_named_by(grant)).map(|grant| grant.scope.as_ref()).collect()
}

/// Two scopes that merely overlap give nothing.
fn narrower<'a>(a: Option<&'a Scope>, b: Option<&'a Scope>) -> Option<Option<&'a Scope>> {
    match (a, b) {
        (None, other) | (other, None) => Some(other),
        (Some(first), Some(second)) if lies_within(first, second) => Some(a),
        (Some(first), Some(second)) => lies_within(second, first).then_some(b),
    }
}
