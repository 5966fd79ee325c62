#![allow(clippy::unwrap_used)]

mod act;
mod approvals;
mod background;
mod branching;
mod compaction;
mod follow_ups;
mod head_starts;
mod jobs;
mod limits;
mod outside;
mod prompts;
mod recovery;
mod results;
mod simulation;
mod typed_results;
mod undo;
mod workflows;
mod worktrees;
mod world;

octo_sandbox::helper_in_tests!();
