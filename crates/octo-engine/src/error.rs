//! Why a session could not do what a front end asked.

use octo_store::StoreError;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum EngineError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{0}")]
    Config(String),
    /// The command makes no sense in the session's present state. Nothing changed.
    #[error("{0}")]
    Rejected(String),
}
