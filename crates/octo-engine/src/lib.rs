//! The agent loop and the supervisor of sub-agents.
//!
//! All state is a fold of the session's log (`ledger`), and changes only by appending to it
//! (`hub`). So a crash leaves a state that the engine has been in before, and recovery is no more
//! than going on from there.

mod agent;
mod blocking;
mod branch;
mod checkpoints;
mod control;
mod delegation;
mod error;
mod feed;
mod hub;
mod ledger;
mod opening;
mod outside;
mod prompt;
mod report;
mod schema;
mod session;
mod settings;
mod supervisor;
mod workflow;
mod worktree;

pub use branch::branch;
pub use checkpoints::snapshots_of;
pub use error::EngineError;
pub use feed::Feed;
pub use outside::Outside;
pub use session::Session;
pub use settings::{DEFAULT_MAX_SUB_AGENTS, Settings, tools_of};
pub use worktree::{worktree_name, worktree_owner};
