#![allow(clippy::unwrap_used)]

mod crashes;
mod expiry;
mod fixture;
mod isolation;
mod process;
mod turns;
mod undo;
mod worktrees;
