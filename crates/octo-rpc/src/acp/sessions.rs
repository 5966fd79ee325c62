//! The sessions that an editor has open, and those that it could open.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol::v1::schema::{
    self, ListSessionsRequest, ListSessionsResponse, McpServer, SessionId,
};
use agent_client_protocol::{Error, ErrorCode};
use futures_util::future::join_all;
use octo_engine::{EngineError, Session};
use octo_store::{SessionInfo, Store, StoreError};
use parking_lot::Mutex;

use super::backlog::Backlog;
use super::thread::Thread;
use super::{Editor, failure, invalid};

const PAGE: u32 = 100;

/// Turns the user's choices into a session. An error is shown in the editor as it is.
pub trait Opener: Send + Sync {
    /// Runs on a blocking thread of the runtime, since other sessions may be at work.
    fn open(&self, opening: Opening) -> Result<Opened, String>;
}

pub struct Opening {
    pub cwd: PathBuf,
    /// `None` for a new session.
    pub stored: Option<SessionInfo>,
    /// The editor's MCP servers for this session.
    pub mcp_servers: Vec<octo_tools::McpServer>,
}

pub struct Opened {
    pub session: Session,
    /// Shown with the first prompt.
    pub warnings: Vec<String>,
}

#[derive(Clone)]
pub struct Sessions {
    store: Store,
    opener: Arc<dyn Opener>,
    backlog: Backlog,
    open: Arc<Mutex<HashMap<String, Thread>>>,
}

impl Sessions {
    pub fn new(store: Store, opener: Arc<dyn Opener>, backlog: Backlog) -> Self {
        Self { store, opener, backlog, open: Arc::default() }
    }

    pub fn get(&self, id: &SessionId) -> Result<Thread, Error> {
        let thread = self.open.lock().get(&*id.0).cloned();
        thread.ok_or_else(|| not_found(id))
    }

    pub async fn create(
        &self,
        cwd: PathBuf,
        servers: Vec<McpServer>,
        editor: Editor,
    ) -> Result<Thread, Error> {
        self.start(folder(&cwd).await?, None, servers, editor).await
    }

    /// Returns once the editor has been sent the history, if it is to be `shown`.
    pub async fn load(
        self,
        id: SessionId,
        cwd: PathBuf,
        servers: Vec<McpServer>,
        editor: Editor,
        shown: bool,
    ) -> Result<(), Error> {
        let thread = match self.get(&id) {
            Ok(thread) => thread,
            Err(unknown) => {
                let wanted = id.to_string();
                let stored = self.ask_store(move |store| match store.find(&wanted) {
                    Err(StoreError::NoSession(_) | StoreError::Ambiguous(_)) => Ok(None),
                    found => found.map(|stored| Some(stored).filter(|it| it.id == wanted)),
                });
                let (stored, cwd) = (stored.await?.ok_or(unknown)?, folder(&cwd).await?);
                if cwd != Path::new(&stored.cwd) {
                    let own = &stored.cwd;
                    return Err(invalid(format!("session {id} works in {own}. Open that folder")));
                }
                self.start(cwd, Some(stored), servers, editor).await?
            }
        };
        thread.replay(shown).await
    }

    pub async fn list(self, request: ListSessionsRequest) -> Result<ListSessionsResponse, Error> {
        let skipped: u32 = (request.cursor.as_deref().map_or(Ok(0), str::parse))
            .map_err(|_| invalid("the cursor is not one that octo gave"))?;
        let most = skipped.saturating_add(PAGE);
        let found = self.ask_store(move |store| {
            let cwd = request.cwd.map(|cwd| cwd.canonicalize().unwrap_or(cwd));
            store.list(cwd.as_deref(), most)
        });
        let found = found.await?;
        let next = (found.len() == most as usize).then(|| most.to_string());
        let page = found.into_iter().skip(skipped as usize).map(|stored| {
            let updated = jiff::Timestamp::from_millisecond(stored.updated_ms as i64);
            schema::SessionInfo::new(stored.id, stored.cwd)
                .title(stored.title)
                .updated_at(updated.ok().map(|time| time.to_string()))
        });
        Ok(ListSessionsResponse::new(page.collect()).next_cursor(next))
    }

    pub async fn close(self, id: SessionId) -> Result<(), Error> {
        let thread = self.open.lock().remove(&*id.0);
        thread.ok_or_else(|| not_found(&id))?.close().await.map_err(failure)
    }

    pub async fn close_all(&self) -> Result<(), EngineError> {
        let threads = std::mem::take(&mut *self.open.lock());
        join_all(threads.values().map(Thread::close)).await.into_iter().collect()
    }

    async fn start(
        &self,
        cwd: PathBuf,
        stored: Option<SessionInfo>,
        servers: Vec<McpServer>,
        editor: Editor,
    ) -> Result<Thread, Error> {
        let servers: Vec<_> = servers.into_iter().map(definition).collect();
        let mcp_servers = servers.iter().flatten().cloned().collect();
        let opening = Opening { cwd: cwd.clone(), stored, mcp_servers };
        let opener = self.opener.clone();
        let mut opened = blocking(move || opener.open(opening)).await?;
        opened.warnings.extend(servers.into_iter().filter_map(Result::err));
        let thread = Thread::start(opened, cwd, editor, self.backlog.clone());
        self.open.lock().insert(thread.id(), thread.clone());
        Ok(thread)
    }

    async fn ask_store<T: Send + 'static>(
        &self,
        ask: impl FnOnce(&Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Error> {
        let store = self.store.clone();
        blocking(move || ask(&store)).await
    }
}

async fn blocking<T: Send + 'static, E: ToString + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(failure)?.map_err(failure)
}

fn not_found(id: &SessionId) -> Error {
    Error::new(ErrorCode::RESOURCE_NOT_FOUND, format!("session {id} was not found"))
}

/// With symlinks resolved, as sessions are stored.
async fn folder(cwd: &Path) -> Result<PathBuf, Error> {
    match tokio::fs::canonicalize(cwd).await {
        Ok(real) if cwd.is_absolute() && real.is_dir() => Ok(real),
        _ => Err(invalid(format!("{} is not the absolute path of a folder", cwd.display()))),
    }
}

/// The error is a warning for the user: one unusable server should not cost them the session.
fn definition(server: McpServer) -> Result<octo_tools::McpServer, String> {
    match server {
        McpServer::Stdio(server) => {
            let command = server.command.to_string_lossy().into();
            let env = server.env.into_iter().map(|it| (it.name, it.value)).collect();
            Ok(octo_tools::McpServer::stdio(server.name, command, server.args, env))
        }
        McpServer::Http(server) => {
            let headers = server.headers.into_iter().map(|it| (it.name, it.value)).collect();
            Ok(octo_tools::McpServer::http(server.name, server.url, headers))
        }
        McpServer::Sse(server) => Err(format!("the editor's MCP server `{}`", server.name)),
        _ => Err("one of the editor's MCP servers".into()),
    }
    .map_err(|server| format!("{server} is left out: octo speaks only stdio and streamable HTTP"))
}
