//! One module for each thing that `octo` can be asked to do.

pub mod acp;
pub mod agents;
pub mod doctor;
pub mod manual;
pub mod mcp;
mod mcp_serve;
mod mcp_servers;
pub mod run;
pub mod serve;
pub mod sessions;
pub mod setup;
mod stdio;
mod tui;
pub mod undo;
pub mod workflow;
pub mod worktrees;
