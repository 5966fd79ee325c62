//! What the server needs from the program that runs it.

use std::path::Path;

use octo_engine::{EngineError, Settings};

/// Both methods may block.
pub trait Host: Send + Sync + 'static {
    /// The settings for a folder, and for the stored session with this id if one is to go on there.
    fn settings(&self, cwd: &Path, stored: Option<&str>) -> Result<Settings, EngineError>;

    /// The server has become this session's driver, and nothing has run yet.
    fn driving(&self, session: &str) -> Result<(), EngineError>;
}
