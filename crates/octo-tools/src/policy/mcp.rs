//! Which calls of MCP tools are asked about. A server acts outside the sandbox.

use octo_catalog::ToolGrant;
use octo_protocol::PermissionMode;

use super::{AUTO_FLAG, Wish};
use crate::Tool;
use crate::agent::Agent;

/// `Some` if the user has to be asked. A denied tool is not offered at all. A read of an
/// `open_world` can carry data out, like a fetch.
pub fn judge_mcp(agent: &Agent, tool: &dyn Tool, open_world: bool) -> Option<Wish> {
    let (settings, reads) = (&agent.workspace.settings, tool.effect().overlaps());
    let free = settings.mode == PermissionMode::Auto
        || (reads && (!open_world || settings.allow_network))
        || agent.workspace.allowed.lock().iter().any(|rule| tool.is_named_by(rule));
    (!free).then(|| Wish {
        wish: format!("use {}", tool.name()),
        rule: Some(ToolGrant { tool: tool.name().into(), scope: None }),
        flag: if reads { "--allow-network" } else { AUTO_FLAG }.into(),
    })
}
