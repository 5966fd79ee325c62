#![allow(clippy::unwrap_used)]

mod builds;
mod calls;
mod command_rules;
mod edits;
mod jobs;
mod path_rules;
mod power;
mod reads;
mod rig;
mod search;
mod terminal;
mod web;
mod worktrees;

octo_sandbox::helper_in_tests!();
