//! The tools of a session's MCP servers.

mod on_demand;
mod status;
mod tool;

use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use octo_mcp::{Config, Configured, Server, State, Surroundings};
use parking_lot::Mutex;
use tokio::task::JoinSet;

pub use self::on_demand::{OnDemand, within_budget};
pub use self::status::{McpState, McpStatus};
use self::tool::McpTool;
use crate::{CHILD_MARKER, Tool, Workspace, blocking};

/// How long a conversation waits for its servers. A slower one goes on starting.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Servers {
    prepared: tokio::sync::OnceCell<()>,
    /// Held throughout a load.
    starting: tokio::sync::Mutex<JoinSet<()>>,
    slots: Mutex<Vec<Arc<Slot>>>,
}

struct Slot {
    configured: Configured,
    /// If it is usable.
    server: Option<Arc<Server>>,
    /// `None` while it starts.
    tools: Mutex<Option<Result<Vec<Arc<McpTool>>, String>>>,
}

impl Workspace {
    /// Connects to the MCP servers, so that their tools are offered from now on. Gives warnings
    /// for the user. Takes 10 s at most unless a server's settings ask for more, and nothing
    /// where there are no servers. Later calls only wait for the first.
    pub async fn prepare(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let connect = async {
            let (statuses, problems) = self.connect_mcp(PATIENCE).await;
            warnings = [problems, status::warnings(&statuses)].concat();
        };
        self.mcp.prepared.get_or_init(|| connect).await;
        warnings
    }

    /// Like [`prepare`](Self::prepare), but tells of every server, and of files that can't be read.
    pub async fn connect_mcp(&self, patience: Duration) -> (Vec<McpStatus>, Vec<String>) {
        let (settings, places) = (self.settings.clone(), self.session_places().clone());
        if settings.mcp_servers.is_empty() && !Config::has_files(&places) {
            return Default::default();
        }
        let load = async {
            let mut starting = self.mcp.starting.lock().await;
            let config = blocking::run(move |_| {
                Ok(Config::load(&places, &settings.env, &settings.mcp_servers))
            });
            let Config { servers, problems } = config.await.unwrap_or_default();
            let surroundings = self.surroundings();
            let slots: Vec<_> =
                servers.into_iter().map(|it| Slot::new(it, &surroundings)).collect();
            slots.iter().for_each(|slot| _ = starting.spawn(slot.clone().fill()));
            *self.mcp.slots.lock() = slots.clone();
            let all_started = async { while starting.join_next().await.is_some() {} };
            let asked_for = slots.iter().filter_map(|slot| slot.server.as_ref()?.startup());
            let patience = asked_for.fold(patience, Duration::max);
            let _ = tokio::time::timeout(patience, all_started).await;
            (slots.iter().map(|slot| McpStatus::new(slot, self)).collect(), problems)
        };
        self.terminal.closing.run_until_cancelled(load).await.unwrap_or_default()
    }

    fn surroundings(&self) -> Surroundings {
        // A server that is octo under another name must not give sub-agents to sub-agents.
        let marker = (CHILD_MARKER.into(), "mcp".into());
        Surroundings {
            sandbox: self.settings.sandbox.clone(),
            project: self.session_places().project.clone(),
            env: self.keyless_env().cloned().chain([marker]).collect(),
        }
    }
}

impl Slot {
    fn new(configured: Configured, surroundings: &Surroundings) -> Arc<Self> {
        let server = match &configured.state {
            State::Usable(definition) => Some(Server::shared(definition.clone(), surroundings)),
            _ => None,
        };
        Arc::new(Self { configured, server, tools: Mutex::default() })
    }

    async fn fill(self: Arc<Self>) {
        let Some(server) = &self.server else { return };
        let adapt = |remote| Arc::new(McpTool { server: server.clone(), remote });
        let tools = server.tools().await.map(|tools| tools.into_iter().map(adapt).collect());
        *self.tools.lock() = Some(tools);
    }
}

impl Servers {
    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        let mut all = Vec::new();
        for slot in self.slots.lock().iter() {
            if let Some(Ok(tools)) = &*slot.tools.lock() {
                all.extend(tools.iter().map(|tool| tool.clone() as Arc<dyn Tool>));
            }
        }
        all
    }

    /// Why a tool that a conversation was given is not there now.
    pub fn why_gone(&self, workspace: &Workspace, tool: &str) -> String {
        let slots = self.slots.lock();
        let owns = |slot: &&Arc<Slot>| {
            tool.starts_with(&(octo_mcp::server_prefix(&slot.configured.name) + "__"))
        };
        let Some(slot) = slots.iter().find(owns) else {
            return "its MCP server is no longer configured".into();
        };
        let McpStatus { name, state, .. } = McpStatus::new(slot, workspace);
        match state {
            McpState::Ready(_) => format!("the MCP server `{name}` no longer has it"),
            state => format!("the MCP server `{name}` {state}"),
        }
    }

    pub async fn shutdown(&self) {
        self.starting.lock().await.shutdown().await;
        let slots = take(&mut *self.slots.lock());
        let servers: Vec<_> = slots.into_iter().filter_map(|slot| slot.server.clone()).collect();
        join_all(servers.into_iter().map(Server::release)).await;
    }
}
