//! Runs a workflow script against a [`Host`], which alone knows where an agent runs.
//!
//! The guarantee is determinism: the same script, arguments and order of responses give the same
//! steps with the same numbers. So a host resumes a run by starting the script again, skipping the
//! steps that it has, and replaying their responses in the recorded order.

mod driver;
mod error;
mod host;
mod limits;
mod outbox;
mod saved;
mod source;
mod vm;

pub use driver::{run, run_within};
pub use error::ScriptError;
pub use host::{Host, Request, Response};
pub use saved::{Saved, find, named, saved};
pub use vm::check;

/// The description of the `workflow` tool: enough for a model to write a correct script.
pub const GUIDE: &str = include_str!("guide.txt");
