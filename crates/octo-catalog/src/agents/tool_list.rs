//! The `tools` and `disallowed_tools` fields. An entry in doubt is dropped from an allowlist,
//! but widens a denial or makes the file unusable.

use super::AgentType;
use crate::text::fold;
use crate::tool_names::{self, CHILD_TOOLS, ROOT_TOOLS};
use crate::yaml::{Field, Value};
use crate::{GrantError, ToolGrant, parse_denial, parse_grant};

const ALL_MCP_TOOLS: &str = "mcp__*";
const MAX_TOOL_ENTRIES: usize = 1000;

pub fn allow(value: &Value, agent: &mut AgentType) -> Result<(), String> {
    match value {
        Value::Map(switches) if !switches.is_empty() => return allow_by_switches(switches, agent),
        Value::Map(_) => agent.tools = Some(Vec::new()),
        _ => allow_entries(&entries(value)?, agent)?,
    }
    if *value == Value::Empty {
        agent.warnings.push("`tools` is empty, which means no tools; write `*` for all".to_owned());
    }
    Ok(())
}

pub fn disallow(value: &Value, agent: &mut AgentType) -> Result<(), String> {
    entries(value)?.iter().try_for_each(|entry| deny(entry, agent))
}

/// A `name: bool` map. With only `false` in it, it subtracts from all tools.
fn allow_by_switches(switches: &[Field], agent: &mut AgentType) -> Result<(), String> {
    within_limit(switches.len())?;
    let mut allowed = Vec::new();
    let mut only_listed = false;
    for Field { key, value, .. } in switches {
        match value.flag().map_err(|why| format!("`{key:.80}`: {why}"))? {
            true => allowed.push(key.clone()),
            false if key == "*" => only_listed = true,
            false => deny(key, agent)?,
        }
    }
    if only_listed {
        allowed.retain(|entry| entry != "*");
    }
    if only_listed || !allowed.is_empty() { allow_entries(&allowed, agent) } else { Ok(()) }
}

fn allow_entries(entries: &[String], agent: &mut AgentType) -> Result<(), String> {
    let all = entries.iter().any(|entry| means_all(entry));
    if let Some(entry) = entries.iter().find(|entry| is_exception(entry)) {
        return Err(format!("`{entry:.80}` is not a tool; put exceptions in `disallowed_tools`"));
    }
    let mut grants = Vec::new();
    let mut unknown = Vec::new();
    for entry in entries.iter().filter(|entry| !means_all(entry) && *entry != "none") {
        match parse_grant(entry) {
            // In `*, -Bash` or `*, Bash(git diff:*)` the second entry may be meant to narrow.
            Err(GrantError::Malformed(_) | GrantError::Scope { .. })
            | Ok(ToolGrant { scope: Some(_), .. })
                if all =>
            {
                return Err(format!(
                    "`{entry:.80}` can't narrow `*`; list the tools, or use `disallowed_tools`"
                ));
            }
            Ok(grant) if ROOT_TOOLS.contains(&grant.tool.as_str()) => unknown.push(grant.tool),
            Ok(grant) if grants.contains(&grant) => {}
            Ok(grant) => grants.push(grant),
            Err(GrantError::UnknownTool(name)) => unknown.push(name),
            Err(error) => agent.warnings.push(format!("dropped from `tools`: {error}")),
        }
    }
    if !unknown.is_empty() {
        let names = unknown.join(", ");
        agent.warnings.push(format!("dropped from `tools`, as no sub-agent has them: {names}"));
    }
    agent.tools = (!all).then_some(grants);
    Ok(())
}

pub fn deny(entry: &str, agent: &mut AgentType) -> Result<(), String> {
    let denials = match parse_denial(entry) {
        _ if means_all(entry) => CHILD_TOOLS
            .iter()
            .map(|tool| tool.name)
            .chain([ALL_MCP_TOOLS])
            .map(ToolGrant::whole)
            .collect(),
        Ok(denials) => denials,
        Err(GrantError::UnknownTool(name)) if tool_names::is_foreign(&name) => Vec::new(),
        Err(GrantError::UnknownTool(name)) => {
            if let Some(meant) = tool_names::lookalike(&name) {
                return Err(format!("there is no tool `{name}`; did you mean `{meant}`?"));
            }
            deny_unknown(&name, agent)
        }
        Err(GrantError::Malformed(name))
            if name.strip_suffix("_*").is_some_and(|server| {
                matches!(parse_grant(server), Err(GrantError::UnknownTool(_)))
            }) =>
        {
            deny_unknown(&name, agent)
        }
        Err(ref error @ GrantError::Scope { ref tool, .. }) => {
            agent.warnings.push(format!("all of `{tool}` is denied, since {error}"));
            let name = entry.split('(').next().unwrap_or(tool);
            // `**` brings in the siblings that any denied path is closed to.
            let wide = parse_denial(&format!("{name}(**)")).unwrap_or_default();
            let tools = wide.iter().map(|denial| &denial.tool).chain([tool]);
            tools.map(|tool| ToolGrant::whole(tool)).collect()
        }
        Err(error @ GrantError::Malformed(_)) => return Err(error.to_string()),
    };
    for denial in denials {
        if !agent.disallowed_tools.contains(&denial) {
            agent.disallowed_tools.push(denial);
        }
    }
    within_limit(agent.disallowed_tools.len())
}

pub fn within_limit(entries: usize) -> Result<(), String> {
    if entries > MAX_TOOL_ENTRIES {
        return Err(format!("over the limit of {MAX_TOOL_ENTRIES} entries"));
    }
    Ok(())
}

/// After `all except Write`, the entries that follow are denials in disguise.
fn is_exception(entry: &str) -> bool {
    const WORDS: [&str; 7] = ["but", "except", "excluding", "never", "no", "not", "without"];
    let name = entry.split('(').next().unwrap_or(entry);
    let mut words = name.split_whitespace().map(fold);
    words.any(|word| WORDS.contains(&word.as_str()))
        || entry.starts_with(['*', '!']) && entry != "*"
}

/// Other agents name an MCP tool `server_tool`, so an unknown denial may be about any of them.
fn deny_unknown(name: &str, agent: &mut AgentType) -> Vec<ToolGrant> {
    agent.warnings.push(format!(
        "`{name:.80}` is denied, but octo has no such tool; in case it is an MCP tool, all of \
         those are denied (name one as `mcp__SERVER__TOOL`)"
    ));
    vec![ToolGrant::whole(ALL_MCP_TOOLS)]
}

fn means_all(entry: &str) -> bool {
    ["*", "all", "all tools"].iter().any(|all| entry.eq_ignore_ascii_case(all))
}

/// The entries of a list, or of a string that separates them by commas or spaces.
fn entries(value: &Value) -> Result<Vec<String>, String> {
    let unreadable = || value.expected("tool names, as a list or separated by commas");
    let text = match value {
        Value::Empty => String::new(),
        Value::Text(text) => text.clone(),
        // A bare `*` is an alias to YAML.
        Value::Raw(text) => {
            let mut lines = text.lines().map(|line| line.split(" #").next().unwrap_or(line).trim());
            let first = lines.next().unwrap_or_default();
            if lines.any(|line| !line.is_empty() && !line.starts_with('#')) {
                return Err(unreadable());
            }
            let listed = first.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            listed.or(first.strip_prefix("- ")).unwrap_or(first).to_owned()
        }
        // Joined first, since YAML splits `[Bash(a, b)]` inside the brackets.
        Value::List(items) => {
            let items = items.iter().filter(|item| **item != Value::Empty).map(Value::text);
            items.collect::<Option<Vec<_>>>().ok_or_else(unreadable)?.join(", ")
        }
        Value::Map(_) => return Err(unreadable()),
    };
    let pieces = split_outside_brackets(&text, |c| ",;\n".contains(c)).ok_or_else(unreadable)?;
    within_limit(pieces.len())?;
    let entries: Vec<_> = pieces.into_iter().flat_map(split_words).map(str::to_owned).collect();
    within_limit(entries.len()).map(|()| entries)
}

/// Splits `Read Grep`, but not `all except Bash`, whose words would grant what they deny.
fn split_words(piece: &str) -> Vec<&str> {
    let is_tool = |word: &&str| match parse_grant(word) {
        Err(GrantError::UnknownTool(name)) => tool_names::is_foreign(&name),
        other => !matches!(other, Err(GrantError::Malformed(_))),
    };
    let words = split_outside_brackets(piece, char::is_whitespace);
    words.filter(|words| words.len() > 1 && words.iter().all(is_tool)).unwrap_or(vec![piece])
}

/// `None` if the brackets don't match.
fn split_outside_brackets(text: &str, separates: impl Fn(char) -> bool) -> Option<Vec<&str>> {
    let (mut round, mut square, mut balanced) = (0_i32, 0_i32, true);
    let pieces = text.split(|c| {
        round += i32::from(c == '(') - i32::from(c == ')');
        square += i32::from(c == '[') - i32::from(c == ']');
        balanced &= round >= 0 && square >= 0;
        round == 0 && square == 0 && separates(c)
    });
    let pieces =
        pieces.map(|piece| piece.trim().trim_matches(['"', '\'', '`', '“', '”', '‘', '’']));
    let pieces: Vec<_> = pieces.filter(|piece| !piece.is_empty()).collect();
    (balanced && round == 0 && square == 0).then_some(pieces)
}
