//! The client for MCP servers. `docs/mcp.md` describes the behaviour.

mod definition;

pub use definition::{Definition, Transport};
