//! What every route shares.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::extract::{self, FromRequestParts};
use axum::http::request::Parts;
use octo_protocol::ModelId;
use octo_store::{SessionInfo, Store, StoreError};

use crate::Host;
use crate::drivers::Drivers;
use crate::error::{Failure, Result};
use crate::readings::Readings;

#[derive(Clone)]
pub struct App {
    pub host: Arc<dyn Host>,
    pub store: Store,
    pub drivers: Arc<Drivers>,
    pub readings: Arc<Readings>,
    /// What a new session gets unless it says otherwise.
    pub model: ModelId,
    pub cwd: PathBuf,
}

impl App {
    /// Runs store, file or rendering work off the async thread.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&App) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = self.clone();
        tokio::task::spawn_blocking(move || work(&app)).await?
    }

    /// A stored session, or one that waits for its first message. Blocks.
    pub fn find(&self, id: &str) -> Result<SessionInfo> {
        match (self.drivers.blank(id), self.store.find(id)) {
            (Some(blank), Err(StoreError::NoSession(_))) => Ok(blank),
            (_, found) => Ok(found?),
        }
    }

    /// The latest sessions that match `search`, newest first. Blocks.
    pub fn list(&self, search: &str, most: u32) -> Result<Vec<SessionInfo>> {
        if !search.trim().is_empty() {
            return Ok(self.store.search(search.trim(), most)?);
        }
        let mut blanks = self.drivers.blanks();
        let mut sessions = self.store.list(None, most)?;
        blanks.retain(|blank| sessions.iter().all(|stored| stored.id != blank.id));
        sessions.append(&mut blanks);
        sessions.sort_by_key(|session| std::cmp::Reverse(session.updated_ms));
        sessions.truncate(most as usize);
        Ok(sessions)
    }

    /// A folder as a user types it: absolute, under `~`, or relative to the server's. Blocks.
    pub fn folder(&self, typed: &str) -> Result<PathBuf> {
        let typed = Path::new(typed.trim());
        let path = match typed.strip_prefix("~") {
            Ok(rest) => self.host.settings(&self.cwd, None)?.places.home.join(rest),
            Err(_) => self.cwd.join(typed),
        };
        path.canonicalize().ok().filter(|path| path.is_dir()).ok_or_else(|| {
            Failure::bad_request(format!(
                "{} is not a folder. Name one that exists",
                path.display()
            ))
        })
    }
}

/// The session that a route's `{id}` names.
pub struct Found(pub SessionInfo);

impl FromRequestParts<App> for Found {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let named = extract::Path::<HashMap<String, String>>::from_request_parts(parts, app).await;
        let mut named = named.map_err(|refusal| Failure::bad_request(refusal.body_text()))?;
        let id = named.remove("id").unwrap_or_default();
        app.blocking(move |app| app.find(&id)).await.map(Self)
    }
}
