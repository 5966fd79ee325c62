//! One entry of a tool list or a rule, such as `Read` or `Bash(git diff:*)`.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::tool_names::{self, CHILD_TOOLS, Takes};

/// The tool's name in an allow rule for commands that holds inside the sandbox only.
pub const SANDBOXED_TERMINAL: &str = "sandboxed_terminal";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ToolGrant {
    /// octo's name for the tool. An `mcp__` name is kept as written: it may be a whole server
    /// (`mcp__github`) or end in `*`. See [`ToolGrant::names`].
    pub tool: String,
    pub scope: Option<Scope>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    CommandPrefix(String),
    /// This command exactly.
    Command(String),
    /// A glob, relative to the project unless it starts with `/` or `~/`.
    Path(String),
    Host(String),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum GrantError {
    #[error("`{0:.80}` is not one of octo's tools ({names})", names = known_tools())]
    UnknownTool(String),
    #[error("`{0:.80}` is not a tool entry; write `grep` or `terminal(git diff *)`, for example")]
    Malformed(String),
    #[error("the scope of `{entry:.80}` can't be enforced: {reason}")]
    Scope { entry: String, tool: String, reason: &'static str },
}

fn known_tools() -> String {
    CHILD_TOOLS.iter().map(|tool| tool.name).collect::<Vec<_>>().join(", ")
}

impl ToolGrant {
    pub(crate) fn whole(tool: &str) -> Self {
        Self { tool: tool.to_owned(), scope: None }
    }

    /// Whether this entry is about the tool of that name, whatever its scope.
    pub fn names(&self, tool: &str) -> bool {
        let Some(rest) = self.tool.strip_prefix("mcp__") else { return self.tool == tool };
        match self.tool.strip_suffix('*') {
            Some(prefix) => tool.starts_with(prefix),
            None => tool.strip_prefix(&self.tool).is_some_and(|tail| {
                tail.is_empty() || (tail.starts_with("__") && !rest.contains("__"))
            }),
        }
    }
}

/// Writes the form that [`parse_grant`] reads.
impl fmt::Display for ToolGrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tool = &self.tool;
        match &self.scope {
            None => write!(f, "{tool}"),
            Some(Scope::CommandPrefix(prefix)) => write!(f, "{tool}({prefix} *)"),
            Some(Scope::Command(text) | Scope::Path(text)) => write!(f, "{tool}({text})"),
            Some(Scope::Host(host)) => write!(f, "{tool}(domain:{host})"),
        }
    }
}

/// Reads an entry that allows something.
pub fn parse_grant(entry: &str) -> Result<ToolGrant, GrantError> {
    let (name, scope) = split_entry(entry)?;
    let (tool, takes) = if name.starts_with("mcp__") {
        (name, Takes::Nothing)
    } else if name == SANDBOXED_TERMINAL {
        (name, Takes::Command)
    } else if let Some(tool) = tool_names::child_tool(name) {
        (tool.name, tool.takes)
    } else {
        let tool = tool_names::root_tool(name);
        (tool.ok_or_else(|| GrantError::UnknownTool(name.to_owned()))?, Takes::Nothing)
    };
    let Some(scope) = scope.filter(|scope| !matches!(*scope, "*" | ":*")) else {
        return Ok(ToolGrant::whole(tool));
    };
    let scope = match takes {
        _ if scope.is_empty() => Err("the brackets are empty"),
        _ if scope.contains(", ") => Err("write one entry for each command, path or host"),
        Takes::Command => command_scope(scope),
        Takes::Path => Ok(path_scope(scope, name.starts_with(char::is_uppercase))),
        Takes::Host => host_scope(scope),
        Takes::Nothing => Err("this tool takes none"),
    };
    let (entry, tool) = (entry.trim().to_owned(), tool.to_owned());
    match scope {
        Ok(scope) => Ok(ToolGrant { tool, scope: Some(scope) }),
        Err(reason) => Err(GrantError::Scope { entry, tool, reason }),
    }
}

/// Reads an entry that denies something, as all that it has to cover: `Edit` stands for both
/// writing tools, and a path that is closed to one tool is closed to its sibling too.
pub fn parse_denial(entry: &str) -> Result<Vec<ToolGrant>, GrantError> {
    let mut grant = parse_grant(entry)?;
    if grant.tool == SANDBOXED_TERMINAL {
        // What may not run in the sandbox may not run outside it either.
        grant.tool = "terminal".into();
    }
    let (name, written_scope) = split_entry(entry)?;
    let scoped = grant.scope.is_some();
    let sibling = match grant.tool.as_str() {
        "edit_file" if scoped || name.eq_ignore_ascii_case("edit") => Some("write_file"),
        "write_file" if scoped => Some("edit_file"),
        "read_file" if scoped => Some("grep"),
        _ => None,
    };
    let mut scopes = vec![grant.scope.clone()];
    if let (Some(Scope::Path(_)), Some(path)) = (&grant.scope, written_scope) {
        // The author of `Read(/etc/**)` may have meant either the project's root or the disk's.
        scopes.push(Some(path_scope(path, false)));
        scopes.dedup();
    }
    let tools = [grant.tool.as_str()].into_iter().chain(sibling);
    let denials = tools.flat_map(|tool| {
        scopes.iter().map(|scope| ToolGrant { tool: tool.to_owned(), scope: scope.clone() })
    });
    Ok(denials.collect())
}

fn split_entry(entry: &str) -> Result<(&str, Option<&str>), GrantError> {
    let entry = entry.trim();
    let malformed = || GrantError::Malformed(entry.to_owned());
    let (name, scope) = match entry.split_once('(') {
        Some((name, rest)) => {
            (name.trim_end(), Some(rest.strip_suffix(')').ok_or_else(malformed)?.trim()))
        }
        None => (entry, None),
    };
    let stem = if name.starts_with("mcp__") { name.trim_end_matches('*') } else { name };
    // Folding drops punctuation, which must not turn `!Bash` or `-Bash` into `Bash`.
    let is_name = stem.starts_with(|c: char| c.is_ascii_alphabetic())
        && stem.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/".contains(c))
        && !stem.ends_with(['-', ':']);
    if is_name { Ok((name, scope)) } else { Err(malformed()) }
}

fn command_scope(scope: &str) -> Result<Scope, &'static str> {
    let in_word = |c: char| c == ' ' || c.is_alphanumeric();
    let prefix = scope.strip_suffix(":*");
    let prefix = prefix.or_else(|| scope.strip_suffix('*').filter(|head| head.ends_with(in_word)));
    match prefix {
        _ if prefix.unwrap_or(scope).contains('*') => Err("`*` may only follow the last word"),
        Some(prefix) if prefix.trim_matches([' ', ':']).is_empty() => Err("it names no command"),
        Some(prefix) => Ok(Scope::CommandPrefix(prefix.trim_end_matches([' ', ':']).to_owned())),
        None => Ok(Scope::Command(scope.to_owned())),
    }
}

/// Claude Code, whose tool names are capitalised, writes `/x` for the project's root and `//x`
/// for the disk's.
fn path_scope(path: &str, slash_is_project: bool) -> Scope {
    let path = match path.strip_prefix('/') {
        Some(rest) if slash_is_project || rest.starts_with('/') => rest,
        _ => path.strip_prefix("./").unwrap_or(path),
    };
    Scope::Path(path.to_owned())
}

fn host_scope(scope: &str) -> Result<Scope, &'static str> {
    let host = scope.strip_prefix("domain:").unwrap_or(scope).trim();
    let name = host.strip_prefix("*.").unwrap_or(host);
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c)) {
        return Err("write a host name alone, as in `domain:example.org`");
    }
    Ok(Scope::Host(host.to_ascii_lowercase()))
}
