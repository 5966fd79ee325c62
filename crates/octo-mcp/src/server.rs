//! A server, shared by all the sessions of a project, and connected to again when it is lost.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use octo_sandbox::Sandbox;
use serde_json::{Map, Value};
use tokio::sync::Mutex;

use crate::connection::Connection;
use crate::secrets::Secrets;
use crate::{Definition, RemoteTool, Reply};

/// For this long a failed start is the answer, so that sixteen agents don't each try their own.
const REST: Duration = Duration::from_secs(2);

/// A server lasts while a session holds it.
static IN_USE: parking_lot::Mutex<Vec<Weak<Server>>> = parking_lot::Mutex::new(Vec::new());

/// What a server's program starts with.
#[derive(Clone)]
pub struct Surroundings {
    pub sandbox: Arc<Sandbox>,
    pub project: PathBuf,
    /// The server's own `env` is added to it.
    pub env: Vec<(OsString, OsString)>,
}

pub struct Server {
    definition: Definition,
    surroundings: Surroundings,
    link: Mutex<Link>,
}

enum Link {
    Untried,
    Open(Arc<Connection>),
    Failed { cause: String, at: Instant },
}

impl Server {
    /// The one that this process already has for the project and definition, else a new one.
    /// Nothing starts yet.
    pub fn shared(definition: Definition, surroundings: &Surroundings) -> Arc<Self> {
        let mut in_use = IN_USE.lock();
        in_use.retain(|server| server.strong_count() > 0);
        let is_same = |server: &Arc<Self>| {
            let Surroundings { project, env, .. } = &server.surroundings;
            server.definition == definition
                && (project, env) == (&surroundings.project, &surroundings.env)
        };
        in_use.iter().filter_map(Weak::upgrade).find(is_same).unwrap_or_else(|| {
            let (surroundings, link) = (surroundings.clone(), Mutex::new(Link::Untried));
            let server = Arc::new(Self { definition, surroundings, link });
            in_use.push(Arc::downgrade(&server));
            server
        })
    }

    pub fn name(&self) -> &str {
        &self.definition.name
    }

    /// See [`Definition::startup`].
    pub fn startup(&self) -> Option<Duration> {
        self.definition.startup
    }

    /// Errors, here and below, are clauses about the server: "it ended with exit code 1".
    pub async fn tools(&self) -> Result<Vec<RemoteTool>, String> {
        let connection = self.connect().await?;
        let tools = match connection.tools().await {
            // It may have gone while nobody was using it.
            Err(_) if connection.is_lost() => self.connect().await?.tools().await,
            listed => listed,
        };
        let tools = tools.map_err(|cause| self.without_secrets(cause))?;
        let name = self.name().to_owned();
        let rewritten = tokio::task::spawn_blocking(move || RemoteTool::all(&name, tools)).await;
        rewritten.map_err(|cause| cause.to_string())
    }

    /// Makes sure of a connection, so that a later failure is that of the call itself.
    pub async fn reach(&self) -> Result<(), String> {
        self.connect().await.map(drop)
    }

    /// Dropping the call tells the server to cancel it. After an error its outcome is unknown.
    pub async fn call(
        &self,
        tool: &RemoteTool,
        arguments: Map<String, Value>,
    ) -> Result<Reply, String> {
        let (name, arguments) = (tool.original.clone(), tool.restore(arguments));
        let reply = self.connect().await?.call(name, arguments, self.definition.timeout).await;
        match reply.map_err(|cause| self.without_secrets(cause))? {
            reply if reply.is_error => {
                Ok(Reply { text: self.without_secrets(reply.text), ..reply })
            }
            reply => Ok(reply),
        }
    }

    /// The last to let go ends the server in good order, within a second. A mere drop kills it.
    pub async fn release(self: Arc<Self>) {
        if let Some(Link::Open(connection)) = Arc::into_inner(self).map(|it| it.link.into_inner())
            && let Some(connection) = Arc::into_inner(connection)
        {
            connection.close().await;
        }
    }

    fn without_secrets(&self, cause: String) -> String {
        Secrets::of(&self.definition, &self.surroundings.env).hide(cause)
    }

    async fn connect(&self) -> Result<Arc<Connection>, String> {
        let mut link = self.link.lock().await;
        match &*link {
            Link::Open(connection) if !connection.is_lost() => return Ok(connection.clone()),
            Link::Failed { cause, at } if at.elapsed() < REST => return Err(cause.clone()),
            _ => *link = Link::Untried,
        }
        let opened = Connection::open(&self.surroundings, &self.definition).await;
        let opened = opened.map(Arc::new).map_err(|cause| self.without_secrets(cause));
        *link = match opened.clone() {
            Ok(connection) => Link::Open(connection),
            Err(cause) => Link::Failed { cause, at: Instant::now() },
        };
        opened
    }
}
