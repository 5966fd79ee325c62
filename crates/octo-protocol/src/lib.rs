//! What the engine and its front ends say to each other: records, events and commands.
//!
//! A front end sends [`Command`]s and folds [`Event`]s into a [`Roster`] (who is doing what) and
//! a [`Transcript`] per agent on show. It needs nothing else.

mod command;
mod event;
mod id;
mod outcome;
mod permission;
mod record;
mod roster;
pub mod text;
mod transcript;

pub use command::Command;
pub use event::{Event, Live};
pub use id::{AgentId, JobId, Seq, now_ms};
pub use octo_model::{
    Block, Call, CallResult, Content, Image, ModelId, Prefix, Reply, Stop, Usage,
};
pub use outcome::{Limit, Outcome, Status, Tally};
pub use permission::{Answer, PermissionMode, Power, Question, Subject};
pub use record::*;
pub use roster::{AgentRow, OpenCall, OpenQuestion, Roster};
pub use transcript::{CallItem, Item, ItemKind, Transcript};
