//! How each MCP server stands, for the user.

use std::fmt;
use std::path::PathBuf;

use octo_mcp::{Configured, State};
use octo_protocol::text::one_line;
use serde::Serialize;

use super::Slot;
use crate::Workspace;

#[derive(Debug, Serialize)]
pub struct McpStatus {
    pub name: String,
    /// `None` for a server that an editor gave.
    pub file: Option<PathBuf>,
    /// Its command or address, with variables as written.
    pub target: String,
    pub ignored_fields: Vec<String>,
    #[serde(flatten)]
    pub state: McpState,
}

#[derive(Debug, Serialize)]
#[serde(tag = "state", content = "detail", rename_all = "snake_case")]
pub enum McpState {
    Ready(Vec<ToolSummary>),
    Starting,
    Failed(String),
    AwaitsTrust,
    Disabled,
}

#[derive(Debug, Serialize)]
pub struct ToolSummary {
    pub name: String,
    pub read_only: bool,
    pub description: String,
}

impl McpStatus {
    pub(super) fn new(slot: &Slot, workspace: &Workspace) -> Self {
        let Configured { name, file, target, ignored_fields, state } = &slot.configured;
        let state = match (state, &*slot.tools.lock()) {
            (State::Disabled, _) => McpState::Disabled,
            (State::AwaitsTrust, _) => McpState::AwaitsTrust,
            (State::Unusable(cause), _) | (_, Some(Err(cause))) => {
                McpState::Failed(workspace.redact(cause).into())
            }
            (_, None) => McpState::Starting,
            (_, Some(Ok(tools))) => {
                McpState::Ready(Vec::from_iter(tools.iter().map(|tool| ToolSummary {
                    name: tool.remote.name.clone(),
                    read_only: tool.remote.read_only,
                    description: tool.remote.description.clone(),
                })))
            }
        };
        let (name, target) = (one_line(name, 80), workspace.redact(target).into());
        Self { name, file: file.clone(), target, ignored_fields: ignored_fields.clone(), state }
    }
}

/// Follows the server's name.
impl fmt::Display for McpState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ready(tools) => {
                write!(f, "has {}", octo_protocol::text::count(tools.len(), "tool"))
            }
            Self::Starting => f.write_str("is still starting"),
            Self::Failed(cause) => write!(f, "failed: {cause}"),
            Self::AwaitsTrust => f.write_str("awaits trust (`octo mcp trust`)"),
            Self::Disabled => f.write_str("is disabled"),
        }
    }
}

pub fn warnings(statuses: &[McpStatus]) -> Vec<String> {
    let (mut warnings, mut untrusted) = (Vec::new(), Vec::new());
    for McpStatus { name, state, .. } in statuses {
        match state {
            McpState::Failed(_) => warnings.push(format!("the MCP server `{name}` {state}")),
            McpState::Starting => warnings.push(format!(
                "the MCP server `{name}` {state}, so a new conversation goes without its tools. \
                 Run `octo mcp list`, which waits for a first download, and then start a new \
                 conversation. If it is always slow, set its `startup_timeout_sec`"
            )),
            McpState::AwaitsTrust => untrusted.push(name.as_str()),
            McpState::Ready(_) | McpState::Disabled => {}
        }
    }
    if !untrusted.is_empty() {
        warnings.push(format!(
            "the MCP servers in this project's .mcp.json ({}) start only once you trust that file \
             as it now reads. See `octo mcp list`, then run `octo mcp trust`",
            one_line(&untrusted.join(", "), 200)
        ));
    }
    warnings
}
