//! The session logs, in SQLite.
//!
//! Entries commit in order and in whole batches, so whatever survives a crash is a prefix of the
//! log. [`Store`]'s methods block; [`Log`]'s do not.

mod branch;
mod database;
mod driver;
mod error;
mod log;
mod store;

pub use error::StoreError;
pub use log::Log;
pub use store::{BranchPoint, Selection, SessionInfo, Store, Summary};
