//! `octo mcp`.

use clap::Subcommand;

use super::{mcp_serve, mcp_servers};
use crate::exit::Exit;
use crate::setup::Choices;

#[derive(Subcommand)]
pub enum Action {
    #[command(flatten)]
    Servers(mcp_servers::Action),
    /// Offer the sub_agent tools to another agent, as an MCP server on stdio
    Serve(mcp_serve::Serve),
}

pub fn run(action: Action, flags: Choices) -> anyhow::Result<Exit> {
    match action {
        Action::Servers(action) => mcp_servers::run(action, flags),
        Action::Serve(request) => mcp_serve::run(request, flags),
    }
}
