//! What the server needs from the program that runs it.

use std::path::Path;

use octo_engine::{EngineError, Settings};

/// What the page for a new session says, and has in its message field.
pub struct Greeting {
    pub note: &'static str,
    pub draft: &'static str,
}

pub trait Host: Send + Sync + 'static {
    /// The settings for a folder, and for the stored session with this id if one is to go on
    /// there. May block.
    fn settings(&self, cwd: &Path, stored: Option<&str>) -> Result<Settings, EngineError>;

    /// The server has become this session's driver, and nothing has run yet. May block.
    fn driving(&self, _session: &str) -> Result<(), EngineError> {
        Ok(())
    }

    fn greeting(&self) -> Greeting {
        let note = "Say what you want done. octo hands pieces of it to sub-agents, which you can \
                watch and steer.";
        Greeting { note, draft: "" }
    }
}
