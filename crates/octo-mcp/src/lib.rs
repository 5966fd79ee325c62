//! The client for MCP servers: which are configured and trusted, one shared connection to each,
//! and their tools in a form that every provider takes. rmcp's types go no further than this crate.
//! `docs/mcp.md` describes the behaviour.

mod config;
mod connection;
mod definition;
mod entry;
mod http;
mod names;
mod program;
mod reply;
mod schema;
mod secrets;
mod server;
mod tool;
mod variables;

pub use config::{Config, Configured, State, Untrusted};
pub use definition::{Definition, Transport};
pub use names::{PREFIX, server_prefix};
pub use reply::Reply;
pub use server::{Server, Surroundings};
pub use tool::RemoteTool;
