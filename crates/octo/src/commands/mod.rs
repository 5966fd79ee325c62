//! One module for each thing that `octo` can be asked to do.

pub mod agents;
pub mod run;
pub mod serve;
pub mod sessions;
pub mod tui;
pub mod undo;
pub mod workflow;
pub mod worktrees;
