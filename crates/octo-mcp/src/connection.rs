//! One session of the protocol with one server.

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use octo_protocol::text::one_line;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ClientCapabilities,
    ClientConfig, ClientRequest, Implementation, PaginatedRequestParams, ProtocolVersion,
    RequestId, ServerResult, Tool,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, PeerRequestOptions, RunningService,
    serve_client_with_lifecycle,
};
use rmcp::transport::IntoTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Map, Value};
use tokio::time::timeout;

use crate::program::Program;
use crate::{Definition, Reply, Surroundings, Transport, http};

pub const MESSAGE_BYTES: usize = 32_000_000;
/// `npx` and `uvx` may have to download the server first.
const START_TIMEOUT: Duration = Duration::from_secs(60);
const LIST_TIMEOUT: Duration = Duration::from_secs(30);
const CLOSE_WAIT: Duration = Duration::from_millis(200);
const MOST_TOOLS: usize = 5000;
const MOST_PAGES: usize = 1000;

type Service = RunningService<RoleClient, ClientConfig>;

pub struct Connection {
    service: Service,
    far_end: FarEnd,
    broken: AtomicBool,
}

enum FarEnd {
    Program(Box<Program>),
    Address(String),
}

impl Connection {
    /// The handshake comes first, since older servers may hang or crash on anything else. One that
    /// refuses it may speak only the later protocol, which has none.
    pub async fn open(surroundings: &Surroundings, server: &Definition) -> Result<Self, String> {
        let later =
            ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        match Self::attempt(surroundings, server, ClientLifecycleMode::Initialize).await {
            Err(Failed { cause, refused: true }) => {
                Self::attempt(surroundings, server, later).await.map_err(|_| cause)
            }
            opened => opened.map_err(|failed| failed.cause),
        }
    }

    async fn attempt(
        surroundings: &Surroundings,
        server: &Definition,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Self, Failed> {
        let patience = server.startup.unwrap_or_default().max(START_TIMEOUT);
        match &server.transport {
            Transport::Stdio { command, args, env, cwd } => {
                let words = [command].into_iter().chain(args);
                let (program, pipes) = Program::start(surroundings, words, env, cwd).await?;
                let transport = AsyncRwTransport::new_client(pipes.output, pipes.input)
                    .with_max_line_length(MESSAGE_BYTES);
                Self::greet(transport, FarEnd::Program(program.into()), lifecycle, patience).await
            }
            Transport::Http { url, headers } => {
                let transport = http::transport(url, headers).await?;
                Self::greet(transport, FarEnd::Address(url.clone()), lifecycle, patience).await
            }
        }
    }

    async fn greet<E: Error + Send + Sync + 'static, Adapter>(
        transport: impl IntoTransport<RoleClient, E, Adapter>,
        far_end: FarEnd,
        lifecycle: ClientLifecycleMode,
        patience: Duration,
    ) -> Result<Self, Failed> {
        let octo = Implementation::new("octo", env!("CARGO_PKG_VERSION"));
        let hello = ClientConfig::new(ClientCapabilities::default(), octo)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let greeting = serve_client_with_lifecycle(hello, transport, lifecycle);
        let (cause, refused) = match timeout(patience, greeting).await {
            Ok(Ok(service)) => return Ok(Self { service, far_end, broken: false.into() }),
            Ok(Err(ClientInitializeError::JsonRpcError(error))) => {
                let cause = format!("it refused to connect: {}", error.message);
                return Err(Failed { cause: far_end.presentable(&cause), refused: true });
            }
            Ok(Err(error)) if error.is_authorization_required() => (LOGIN.into(), false),
            Ok(Err(ClientInitializeError::TransportError { error, .. })) => {
                (root_cause(&error), matches!(far_end, FarEnd::Address(_)))
            }
            Ok(Err(error)) => (error.to_string(), false),
            Err(_) => {
                let cause = format!(
                    "it did not answer within {} s. If it needs longer, set its `startup_timeout_sec`",
                    patience.as_secs()
                );
                return Err(far_end.presentable(&cause).into());
            }
        };
        Err(Failed { cause: far_end.explain(&cause).await, refused })
    }

    pub fn is_lost(&self) -> bool {
        self.broken.load(Relaxed) || self.service.is_transport_closed()
    }

    pub async fn tools(&self) -> Result<Vec<Tool>, String> {
        if self.service.peer_info().is_some_and(|server| server.capabilities.tools.is_none()) {
            return Ok(Vec::new());
        }
        let late = |_| format!("it did not list its tools within {} s", LIST_TIMEOUT.as_secs());
        timeout(LIST_TIMEOUT, self.all_pages()).await.map_err(late)?
    }

    /// The SDK's own loop would follow an empty cursor, with which some servers end the list.
    async fn all_pages(&self) -> Result<Vec<Tool>, String> {
        let (mut tools, mut cursor) = (Vec::new(), None);
        for _ in 0..MOST_PAGES {
            let request = PaginatedRequestParams::default().with_cursor(cursor);
            let page = match self.service.list_tools(Some(request)).await {
                Ok(page) => page,
                Err(error) => return Err(self.explain(error).await),
            };
            tools.extend(page.tools);
            cursor = page.next_cursor.filter(|cursor| !cursor.is_empty());
            if tools.len() > MOST_TOOLS {
                return Err(format!("it has over {MOST_TOOLS} tools"));
            } else if cursor.is_none() {
                return Ok(tools);
            }
        }
        Err(format!("its list of tools has over {MOST_PAGES} pages"))
    }

    /// Dropping the call tells the server to cancel it. It is never repeated.
    pub async fn call(
        &self,
        tool: String,
        arguments: Map<String, Value>,
        patience: Duration,
    ) -> Result<Reply, String> {
        let request =
            CallToolRequest::new(CallToolRequestParams::new(tool).with_arguments(arguments));
        let options = PeerRequestOptions::with_timeout(patience).reset_timeout_on_progress();
        let exchange = async {
            let sending = self
                .service
                .send_cancellable_request(ClientRequest::CallToolRequest(request), options);
            let stalled = |_| ServiceError::Timeout { timeout: patience };
            let sent = timeout(patience, sending).await.map_err(stalled)??;
            let mut unanswered = CancelOnDrop(Some((sent.peer.clone(), sent.id.clone())));
            let answer = sent.await_response().await;
            unanswered.0 = None;
            answer
        };
        match exchange.await {
            Ok(ServerResult::CallToolResult(result)) => Ok(Reply::new(result)),
            Ok(ServerResult::EmptyResult(_)) => Ok(Reply::default()),
            Ok(_) => Err("its answer is not a tool's result that octo can read".into()),
            Err(ServiceError::McpError(error)) => {
                Ok(Reply { text: error.message.into(), is_error: true, ..Reply::default() })
            }
            Err(error) => Err(self.explain(error).await),
        }
    }

    pub async fn close(mut self) {
        let _ = self.service.close_with_timeout(CLOSE_WAIT).await;
        if let FarEnd::Program(program) = &self.far_end {
            program.end().await;
        }
    }

    async fn explain(&self, error: ServiceError) -> String {
        let cause = match &error {
            ServiceError::Timeout { timeout } => {
                return format!(
                    "it gave no answer or progress for {} s (its `tool_timeout_sec`)",
                    timeout.as_secs_f64()
                );
            }
            ServiceError::ResponseTooLarge { .. } => {
                return format!("its answer is over {} MB", MESSAGE_BYTES / 1_000_000);
            }
            _ if error.is_authorization_required() => LOGIN.into(),
            ServiceError::TransportSend(error) => root_cause(error),
            ServiceError::TransportClosed => "the connection closed".into(),
            _ => return self.far_end.presentable(&error.to_string()),
        };
        self.broken.store(true, Relaxed);
        self.far_end.explain(&cause).await
    }
}

const LOGIN: &str = "it wants a login. octo has no OAuth: put a token in its `headers`";

impl FarEnd {
    /// For a lost connection, of which the program's end says more than `cause`.
    async fn explain(&self, cause: &str) -> String {
        let ending = match self {
            Self::Program(program) => program.ending().await,
            Self::Address(_) => None,
        };
        self.presentable(ending.as_deref().unwrap_or(cause))
    }

    fn presentable(&self, cause: &str) -> String {
        match self {
            Self::Program(program) => program.with_last_words(one_line(cause, 600)),
            Self::Address(url) => one_line(&http::without_address(cause, url), 600),
        }
    }
}

/// rmcp's own layers say only that sending failed.
fn root_cause(error: &rmcp::transport::DynamicTransportError) -> String {
    use rmcp::transport::streamable_http_client::StreamableHttpError;
    let outermost: &dyn Error = match error.error.downcast_ref() {
        Some(StreamableHttpError::<reqwest::Error>::Client(error)) => error,
        _ => return error.error.to_string(),
    };
    let innermost = std::iter::successors(Some(outermost), |&error| error.source()).last();
    format!("{outermost}: {}", innermost.unwrap_or(outermost))
}

struct Failed {
    cause: String,
    /// The server may be there, and only not have taken this kind of greeting.
    refused: bool,
}

impl From<String> for Failed {
    fn from(cause: String) -> Self {
        Self { cause, refused: false }
    }
}

struct CancelOnDrop(Option<(Peer<RoleClient>, RequestId)>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let (Some((peer, id)), Ok(runtime)) =
            (self.0.take(), tokio::runtime::Handle::try_current())
        {
            let notice = CancelledNotificationParam::new(Some(id), Some("interrupted".into()));
            runtime
                .spawn(async move { timeout(LIST_TIMEOUT, peer.notify_cancelled(notice)).await });
        }
    }
}
