//! opencode's `permission` field, which gives each tool, or each pattern of a tool, the verdict
//! `allow`, `ask` or `deny`. A type can't make octo ask, so `ask` counts as `deny`.

use super::{AgentType, tool_list};
use crate::text::fold;
use crate::tool_names::{CHILD_TOOLS, child_tool};
use crate::yaml::{Field, Value};
use crate::{ToolGrant, parse_grant};

pub fn apply(value: &Value, agent: &mut AgentType) -> Result<(), String> {
    let Value::Map(rules) = value else {
        if !allows(value, "*", agent)? {
            agent.tools = Some(Vec::new());
        }
        return Ok(());
    };
    tool_list::within_limit(rules.len())?;
    for Field { key: tool, value, .. } in rules {
        match value {
            _ if fold(tool) == "externaldirectory" => {
                if !matches!(value.text(), Some("allow" | "ask")) {
                    return Err(format!("octo can't enforce `{tool}` for one type; remove it"));
                }
            }
            Value::Map(patterns) => apply_patterns(tool, patterns, agent)?,
            _ if allows(value, tool, agent)? => {}
            _ if tool == "*" => {
                let named: Vec<_> = rules.iter().flat_map(|rule| tools_of(&rule.key)).collect();
                listed(agent).retain(|grant| named.contains(&grant.tool.as_str()));
            }
            _ => tool_list::deny(tool, agent)?,
        }
    }
    // Under `"*": deny`, a tool with patterns has those that are allowed and no more.
    if rules.iter().any(|rule| rule.key == "*" && rule.value.text() != Some("allow")) {
        for rule in rules {
            if let Value::Map(patterns) = &rule.value {
                keep_allowed(&rule.key, patterns, agent);
            }
        }
    }
    Ok(())
}

fn apply_patterns(tool: &str, patterns: &[Field], agent: &mut AgentType) -> Result<(), String> {
    tool_list::within_limit(patterns.len())?;
    for Field { key: pattern, value, .. } in patterns {
        let entry = entry(tool, pattern);
        match allows(value, &entry, agent)? {
            true => {}
            false if pattern == "*" && child_tool(tool).is_some() => {
                keep_allowed(tool, patterns, agent);
            }
            false => tool_list::deny(&entry, agent)?,
        }
    }
    Ok(())
}

/// Narrows a tool to the patterns that are allowed.
fn keep_allowed(tool: &str, patterns: &[Field], agent: &mut AgentType) {
    let allowed = patterns.iter().filter(|pattern| pattern.value.text() == Some("allow"));
    let scopes: Vec<_> =
        allowed.filter_map(|p| Some(parse_grant(&entry(tool, &p.key)).ok()?.scope)).collect();
    let tools = tools_of(tool);
    let narrow = |grant: ToolGrant| match &grant.scope {
        _ if !tools.contains(&grant.tool.as_str()) => vec![grant],
        None => {
            let scoped = |scope| ToolGrant { tool: grant.tool.clone(), scope };
            scopes.iter().cloned().map(scoped).collect()
        }
        Some(_) if scopes.contains(&grant.scope) => vec![grant],
        Some(_) => Vec::new(),
    };
    let grants = listed(agent);
    *grants = grants.drain(..).flat_map(narrow).collect();
}

fn entry(tool: &str, pattern: &str) -> String {
    format!("{tool}({pattern})")
}

/// opencode's `edit` covers every change to a file.
fn tools_of(name: &str) -> Vec<&'static str> {
    match child_tool(name).map(|tool| tool.name) {
        Some("edit_file") => vec!["edit_file", "write_file"],
        tool => tool.into_iter().collect(),
    }
}

/// The allowlist, written out if it stood for all tools.
fn listed(agent: &mut AgentType) -> &mut Vec<ToolGrant> {
    let all = || CHILD_TOOLS.iter().map(|tool| ToolGrant::whole(tool.name)).collect();
    agent.tools.get_or_insert_with(all)
}

fn allows(verdict: &Value, entry: &str, agent: &mut AgentType) -> Result<bool, String> {
    match verdict.text() {
        Some("allow") => Ok(true),
        Some("deny") => Ok(false),
        Some("ask") => {
            agent.warnings.push(format!("`ask` for `{entry:.80}` is read as `deny`"));
            Ok(false)
        }
        _ => Err(format!("`{entry:.80}`: {}", verdict.expected("`allow`, `ask` or `deny`"))),
    }
}
