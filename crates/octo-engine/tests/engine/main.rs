#![allow(clippy::unwrap_used)]

mod act;
mod approvals;
mod background;
mod branching;
mod compaction;
mod follow_ups;
mod jobs;
mod limits;
mod prompts;
mod recovery;
mod results;
mod simulation;
mod world;

octo_sandbox::helper_in_tests!();
