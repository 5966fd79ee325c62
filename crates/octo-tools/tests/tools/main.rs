#![allow(clippy::unwrap_used)]

mod builds;
mod calls;
mod command_rules;
mod edits;
mod jobs;
mod mcp_calls;
mod mcp_rig;
mod mcp_servers;
mod path_rules;
mod power;
mod reads;
mod rig;
mod search;
mod terminal;
mod web;
mod worktrees;

octo_sandbox::helper_in_tests!();
