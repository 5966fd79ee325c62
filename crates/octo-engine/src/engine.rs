//! Where a front end that handles many sessions gets them.

use std::path::Path;
use std::sync::Arc;

use octo_protocol::ModelId;
use octo_store::{SessionInfo, Store};

use crate::{EngineError, Session, Settings};

/// The settings for a working directory. They differ by project, as the default mode does.
pub type SettingsFor = dyn Fn(&Path) -> Result<Settings, EngineError> + Send + Sync;

#[derive(Clone)]
pub struct Engine {
    pub store: Store,
    /// For new sessions. A stored one keeps its own.
    pub model: ModelId,
    pub settings_for: Arc<SettingsFor>,
}

impl Engine {
    pub async fn create(&self, cwd: &Path) -> Result<Session, EngineError> {
        Session::create((self.settings_for)(cwd)?, &self.store, self.model.clone()).await
    }

    /// A session always runs in its own directory.
    pub async fn open(&self, session: &SessionInfo) -> Result<Session, EngineError> {
        Session::open((self.settings_for)(Path::new(&session.cwd))?, &self.store, session).await
    }
}
