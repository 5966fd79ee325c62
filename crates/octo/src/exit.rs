//! Exit codes, and which one an error gets.

use std::fmt::Display;
use std::io;

use octo_engine::EngineError;
use octo_protocol::Status;
use octo_store::StoreError;

use crate::output;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    Usage = 2,
    Limit = 3,
    Interrupted = 130,
}

impl From<Status> for Exit {
    fn from(root: Status) -> Self {
        match root {
            Status::Completed => Self::Success,
            Status::Incomplete => Self::Limit,
            Status::Failed | Status::Killed => Self::Failure,
            Status::Interrupted | Status::Queued | Status::Running => Self::Interrupted,
        }
    }
}

/// A mistake in the command line or the configuration.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct UsageError(String);

pub fn usage(message: impl Display) -> anyhow::Error {
    UsageError(message.to_string()).into()
}

/// For a front end's `Host`, whose errors are the engine's.
pub fn unusable(error: anyhow::Error) -> EngineError {
    EngineError::Config(format!("{error:#}"))
}

/// Tells the user of an error. A reader that has left, such as `head`, is none.
pub fn report(error: &anyhow::Error) -> Exit {
    if error.downcast_ref().is_some_and(|io: &io::Error| io.kind() == io::ErrorKind::BrokenPipe) {
        return Exit::Success;
    }
    output::note(format_args!("{error:#}"));
    let store = match error.downcast_ref() {
        Some(EngineError::Config(_)) => return Exit::Usage,
        Some(EngineError::Store(store)) => Some(store),
        _ => error.downcast_ref(),
    };
    match store {
        Some(StoreError::NoSession(_) | StoreError::Ambiguous(_) | StoreError::Driven { .. }) => {
            Exit::Usage
        }
        _ if error.is::<UsageError>() => Exit::Usage,
        _ => Exit::Failure,
    }
}
