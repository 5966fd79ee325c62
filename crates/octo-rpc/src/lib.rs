//! Front ends for other programs, each on a pair of byte streams: an MCP server that offers the
//! `sub_agent*` tools, and an agent for editors that speak the Agent Client Protocol.
//!
//! Each SDK's types stay inside its module. `docs/mcp-server.md` and `docs/editors.md` describe
//! the behaviour.

pub mod acp;
pub mod mcp;
mod wording;
