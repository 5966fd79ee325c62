//! The file, search, terminal, web and MCP tools, and the policy that they pass through.
//!
//! A session has one [`Workspace`]. Each agent runs its calls through a [`Toolbelt`], which holds
//! it to its `Power` and to the user's rules. `docs/tools.md` and `docs/permissions.md` describe
//! the behaviour.

mod agent;
mod arguments;
mod blocking;
mod capture;
mod files;
mod knowledge;
mod mcp;
mod paths;
mod policy;
mod power;
mod search;
mod secrets;
mod settings;
mod terminal;
mod tool;
mod toolbelt;
mod web;
mod workspace;
mod worktree;

pub use arguments::{parse_arguments, tool_spec};
pub use mcp::{McpState, McpStatus};
pub use octo_mcp::{Definition as McpServer, Untrusted as UntrustedMcp};
pub use settings::Settings;
pub use terminal::CHILD_MARKER;
pub use tool::{Audience, Context, Effect, Failure, Host, Output, Tool};
pub use toolbelt::Toolbelt;
pub use workspace::Workspace;
