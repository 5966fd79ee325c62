//! Turns the text of an agent file into a type.

use std::str::FromStr;

use super::keys::{self, Key};
use super::{AgentType, Isolation, misplaced, permission, tool_list};
use crate::text::{fold, one_line};
use crate::tool_names::child_tool;
use crate::yaml::{Field, Value};
use crate::{ToolGrant, frontmatter};

/// Leaves the name and the source to the caller. An error names the field at fault.
pub fn parse(text: &str) -> Result<AgentType, String> {
    let document = frontmatter::parse(text)?;
    let mut agent = AgentType::default();
    let mut known: Vec<(Key, &Field)> = Vec::new();
    for field in &document.fields {
        let Some(key) = Key::of(&field.key) else {
            drop_unknown(field, &mut agent).map_err(|why| blame(field, &why))?;
            continue;
        };
        match known.iter().find(|(other, _)| *other == key) {
            None => known.push((key, field)),
            Some((_, first)) if key == Key::Cosmetic || first.value == field.value => {}
            Some((_, Field { key, line, .. })) => {
                return Err(blame(field, &format!("`{key}` on line {line} differs; keep one")));
            }
        }
    }
    misplaced::check(&document)?;
    // `permission` narrows what `tools` gave, wherever it stands.
    known.sort_by_key(|(key, _)| *key == Key::Permission);
    for (key, field) in known {
        apply(key, field, &mut agent).map_err(|why| blame(field, &why))?;
    }
    agent.description = document.description()?;
    agent.persona = document.body.trim().to_owned();
    if !agent.read_only && agent.has("terminal") && agent.denies_all(&["write_file", "edit_file"]) {
        let warning = "`terminal` can still write files; add `read_only: true` to prevent that";
        agent.warnings.push(warning.to_owned());
    }
    agent.warnings = agent.warnings.iter().map(|warning| one_line(warning)).collect();
    Ok(agent)
}

impl AgentType {
    /// Whether any tool that it has could change a file.
    pub(super) fn can_write(&self) -> bool {
        let writes = |tool: &str| child_tool(tool).is_none_or(|tool| tool.writes);
        let by_list = |tools: &Vec<ToolGrant>| {
            tools.iter().any(|grant| writes(&grant.tool) && self.has(&grant.tool))
        };
        let by_default = || !self.denies_all(&["write_file", "edit_file", "terminal"]);
        !self.read_only && self.tools.as_ref().map_or_else(by_default, by_list)
    }

    fn has(&self, tool: &str) -> bool {
        let listed = self.tools.as_ref().is_none_or(|all| all.iter().any(|g| g.tool == tool));
        listed && !self.denies_all(&[tool])
    }

    fn denies_all(&self, tools: &[&str]) -> bool {
        let whole = || self.disallowed_tools.iter().filter(|denial| denial.scope.is_none());
        tools.iter().all(|tool| whole().any(|denial| denial.names(tool)))
    }
}

fn blame(field: &Field, why: &str) -> String {
    format!("`{:.80}` on line {}: {why}", field.key, field.line)
}

fn drop_unknown(field: &Field, agent: &mut AgentType) -> Result<(), String> {
    if field.key == "<<" {
        return Err("merged fields are not read; write them out".to_owned());
    }
    if let Some(meant) = keys::intended_restriction(&field.key) {
        return Err(format!(
            "this looks like a restriction, but octo does not know it; write `{meant}`, or remove it"
        ));
    }
    if child_tool(&field.key).is_some() && is_verdict(&field.value) {
        return Err("this names a tool; indent it under `tools` or `permission`".to_owned());
    }
    // Words too common to be restrictions by name alone.
    match (fold(&field.key).as_str(), field.value.text().map(fold).as_deref()) {
        ("mode", Some("plan" | "readonly")) => agent.read_only = true,
        ("steps", Some(_)) if number::<u32>(&field.value).is_ok() => {
            return apply(Key::MaxTurns, field, agent);
        }
        _ if frontmatter::is_dialogue(field) => {}
        _ => agent.warnings.push(blame(field, "unknown field, ignored")),
    }
    Ok(())
}

fn apply(key: Key, field: &Field, agent: &mut AgentType) -> Result<(), String> {
    let value = &field.value;
    let word = value.text().map(fold);
    match key {
        Key::Description | Key::Cosmetic => {}
        Key::Model => agent.model = name_or_inherit(value)?,
        Key::Provider => agent.provider = name_or_inherit(value)?,
        Key::ReadOnly => agent.read_only |= value.flag()?,
        Key::Tools => tool_list::allow(value, agent)?,
        Key::DisallowedTools => tool_list::disallow(value, agent)?,
        Key::Permission => permission::apply(value, agent)?,
        Key::MaxTurns => {
            let turns = number(value)?;
            agent.max_turns = Some(agent.max_turns.map_or(turns, |other| other.min(turns)));
        }
        Key::TokenBudget => agent.token_budget = Some(number(value)?),
        Key::Isolation => match word.as_deref() {
            Some("worktree") => agent.isolation = Some(Isolation::Worktree),
            Some("none") => {}
            _ => return Err(value.expected("`worktree` or `none`")),
        },
        Key::PermissionMode => match word.as_deref() {
            Some("plan" | "readonly") => agent.read_only = true,
            Some("default") => {}
            Some(
                "acceptedits" | "auto" | "autoedit" | "bypasspermissions" | "dangerfullaccess"
                | "dontask" | "workspacewrite" | "yolo",
            ) => agent.warnings.push(blame(field, "ignored; the user's permission mode holds")),
            _ => return Err(value.expected("`plan` or `default`")),
        },
        Key::Hooks if guards_tools(value) => {
            return Err("octo runs no hooks, so this `PreToolUse` guard would not hold; replace \
                        it with `read_only`, `tools` or `disallowed_tools`"
                .to_owned());
        }
        Key::Hooks => agent.warnings.push(blame(field, "ignored; octo runs no hooks")),
        Key::Disable if value.flag()? => return Err("the type is switched off".to_owned()),
        Key::Disable => {}
    }
    Ok(())
}

fn is_verdict(value: &Value) -> bool {
    value.flag().is_ok() || matches!(value.text(), Some("deny" | "ask"))
}

fn guards_tools(hooks: &Value) -> bool {
    match hooks {
        Value::Map(events) => events.iter().any(|event| fold(&event.key) == "pretooluse"),
        Value::List(items) => items.iter().any(guards_tools),
        Value::Text(text) | Value::Raw(text) => fold(text).contains("pretooluse"),
        Value::Empty => false,
    }
}

fn name_or_inherit(value: &Value) -> Result<Option<String>, String> {
    match value.text() {
        None if *value == Value::Empty => Ok(None),
        Some(name) if name.is_empty() || name.eq_ignore_ascii_case("inherit") => Ok(None),
        Some(name) if !name.contains(char::is_control) => Ok(Some(name.to_owned())),
        _ => Err(value.expected("one name, or `inherit`")),
    }
}

fn number<N: FromStr + Default + PartialEq>(value: &Value) -> Result<N, String> {
    let number = value.text().and_then(|text| text.replace('_', "").parse().ok());
    number.filter(|n| *n != N::default()).ok_or_else(|| value.expected("a whole number above 0"))
}
