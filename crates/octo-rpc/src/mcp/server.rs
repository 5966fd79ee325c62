//! The answers to the host's requests.

use std::collections::HashMap;
use std::time::Duration;

use octo_engine::{Outside, Session};
use octo_tools::Output;
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    InputResponses, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
    Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use tokio::sync::{OnceCell, oneshot};

use super::board::{Board, Way};
use super::delegation::{Delegation, Pause};
use super::questions::offers_forms;

const INSTRUCTIONS: &str = "Hands tasks to sub-agents that work in this project, each with a \
    fresh context and under a sandbox. A sub-agent sees only its prompt, so write a brief that \
    stands alone. Start independent tasks together. If your calls run one at a time or time out, \
    set run_in_background, and collect the reports with sub_agent_status and its `wait`.";
/// The one tool that a host need not guard.
const STATUS_TOOL: &str = "sub_agent_status";
/// A host that drops a call in the middle of a question has no way to say so.
const ANSWER_PATIENCE: Duration = Duration::from_secs(3600);

/// Hands a call over to the request that repeats it.
type Parked = oneshot::Sender<oneshot::Sender<Delegation>>;

pub struct Server {
    outside: Outside,
    board: Board,
    tool_names: OnceCell<Vec<String>>,
    /// The calls that wait for the host to come back with answers, by id.
    parked: Mutex<HashMap<String, Parked>>,
}

impl Server {
    pub fn new(session: &Session, board: Board) -> Self {
        Self {
            outside: session.outside(),
            board,
            tool_names: OnceCell::new(),
            parked: Mutex::default(),
        }
    }

    async fn check_offered(&self, tool: &str) -> Result<(), ErrorData> {
        let list = async || self.outside.tools().await.into_iter().map(|it| it.name).collect();
        let names = self.tool_names.get_or_init(list).await;
        if names.iter().any(|name| name == tool) {
            return Ok(());
        }
        let why = format!("there is no tool `{tool}`. The tools are {}", names.join(", "));
        Err(ErrorData::invalid_params(why, None))
    }

    fn park(&self, mut call: Delegation) {
        let (parked, wanted) = oneshot::channel();
        self.parked.lock().insert(call.id.clone(), parked);
        tokio::spawn(async move {
            match tokio::time::timeout(ANSWER_PATIENCE, wanted).await {
                Ok(Ok(taker)) => drop(taker.send(call)),
                // The server has ended, and closing the session suspends the child.
                Ok(Err(_)) => {}
                Err(_) => {
                    call.stop().await;
                    call.answer(InputResponses::new()).await;
                }
            }
        });
    }

    async fn unpark(&self, id: &str) -> Option<Delegation> {
        let (taker, taken) = oneshot::channel();
        self.parked.lock().remove(id)?.send(taker).ok()?;
        taken.await.ok()
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("octo", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.outside.tools().await.into_iter().map(|spec| {
            let hints = ToolAnnotations::new().read_only(spec.name == STATUS_TOOL);
            let schema = spec.parameters.as_object().cloned().unwrap_or_default();
            Tool::new(spec.name, spec.description, schema).with_annotations(hints)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.check_offered(&request.name).await?;
        // With no handshake, each request says what the host can do.
        if context.peer.peer_info().is_none() {
            let can_ask = context.client_capabilities().is_some_and(|host| offers_forms(&host));
            self.board.set_way(if can_ask { Way::Result } else { Way::Closed });
        }
        let mut call = match &request.request_state {
            Some(id) => self.unpark(id).await.ok_or_else(|| {
                let why = "this call no longer waits for an answer. sub_agent_status shows its \
                           sub-agent, and sub_agent_send continues it";
                ErrorData::invalid_params(why, None)
            })?,
            None => {
                let arguments = Value::Object(request.arguments.unwrap_or_default()).to_string();
                Delegation::new(&self.outside, &self.board, request.name.into(), arguments)
            }
        };
        call.answer(request.input_responses.unwrap_or_default()).await;
        Ok(match call.run(&context).await {
            Pause::Done(output) => CallToolResponse::Complete(result(output)),
            Pause::Asking(questions) => {
                self.park(call);
                CallToolResponse::InputRequired(questions)
            }
        })
    }
}

fn result(output: Output) -> CallToolResult {
    let content = vec![ContentBlock::text(output.text)];
    if output.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }
}
