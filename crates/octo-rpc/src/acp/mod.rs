//! The agent for editors, over version 1 of the Agent Client Protocol.

mod backlog;
mod calls;
mod children;
mod content;
mod permission;
mod prompt;
mod sessions;
mod thread;
mod view;

use std::future::ready;
use std::io;
use std::sync::Arc;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, CancelNotification, CloseSessionRequest, CloseSessionResponse,
    Implementation, InitializeRequest, InitializeResponse, ListSessionsRequest, LoadSessionRequest,
    LoadSessionResponse, McpCapabilities, NewSessionRequest, NewSessionResponse,
    PromptCapabilities, PromptRequest, ResumeSessionRequest, ResumeSessionResponse,
    SessionCapabilities, SessionCloseCapabilities, SessionListCapabilities,
    SessionResumeCapabilities,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, Client, Error, ErrorCode, JsonRpcResponse, Lines, on_receive_notification,
    on_receive_request,
};
use futures_util::{SinkExt, TryStreamExt};
use octo_store::Store;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};
use tokio_util::sync::CancellationToken;

use self::backlog::Backlog;
use self::sessions::Sessions;
pub use self::sessions::{Opened, Opener, Opening};
use self::thread::Request;

type Editor = ConnectionTo<Client>;

/// Eight times the longest message that a session takes.
const LINE_BYTES: usize = 64 << 20;

/// Serves until `input` ends or `stop` is cancelled, and then closes every session.
pub async fn serve(
    store: Store,
    opener: Arc<dyn Opener>,
    input: impl AsyncRead + Send + 'static,
    output: impl AsyncWrite + Send + 'static,
    stop: CancellationToken,
) -> io::Result<()> {
    let incoming = FramedRead::new(input, LinesCodec::new_with_max_length(LINE_BYTES))
        .try_filter(|line| ready(!line.trim().is_empty()))
        .map_err(|cause| {
            io::Error::other(format!("a message must be UTF-8, under 64 MB: {cause}"))
        });
    let outgoing = FramedWrite::new(output, LinesCodec::new());
    let backlog = Backlog::default();
    let sessions = &Sessions::new(store, opener, backlog.clone());
    let outgoing = SinkExt::<String>::sink_map_err(outgoing, io::Error::other).with(move |line| {
        backlog.written();
        ready(io::Result::<String>::Ok(line))
    });
    let talk = Agent
        .v1()
        .on_receive_request(
            async |_: InitializeRequest, responder, _| responder.respond(introduction()),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: NewSessionRequest, responder, editor| {
                let sessions = sessions.clone();
                tokio::spawn(async move {
                    let thread = sessions.create(request.cwd, request.mcp_servers, editor).await;
                    let id = thread.as_ref().map(|thread| NewSessionResponse::new(thread.id()));
                    reply(responder, id.map_err(Error::clone));
                    // The editor drops updates for a session that it has not heard of yet.
                    thread.into_iter().for_each(|thread| thread.send(Request::Greet));
                });
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: LoadSessionRequest, responder, editor| {
                let LoadSessionRequest { session_id, cwd, mcp_servers, .. } = request;
                let loaded = sessions.clone().load(session_id, cwd, mcp_servers, editor, true);
                reply_later(responder, async { loaded.await.map(|()| LoadSessionResponse::new()) })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: ResumeSessionRequest, responder, editor| {
                let ResumeSessionRequest { session_id, cwd, mcp_servers, .. } = request;
                let found = sessions.clone().load(session_id, cwd, mcp_servers, editor, false);
                reply_later(responder, async { found.await.map(|()| ResumeSessionResponse::new()) })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: ListSessionsRequest, responder, _| {
                reply_later(responder, sessions.clone().list(request))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: CloseSessionRequest, responder, _| {
                let closed = sessions.clone().close(request.session_id);
                reply_later(responder, async { closed.await.map(|()| CloseSessionResponse::new()) })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: PromptRequest, responder, _| {
                let thread = sessions.get(&request.session_id);
                match thread.and_then(|thread| Ok((thread, prompt::command(request.prompt)?))) {
                    Ok((thread, command)) => {
                        thread.send(Request::Prompt(command, responder.into()))
                    }
                    Err(error) => reply(responder, Err(error)),
                }
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |cancel: CancelNotification, _| {
                let thread = sessions.get(&cancel.session_id);
                thread.into_iter().for_each(|thread| thread.send(Request::Cancel));
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(Lines::new(outgoing, incoming));
    let talked = stop.run_until_cancelled(talk).await.unwrap_or(Ok(()));
    let closed = sessions.close_all().await.map_err(io::Error::other);
    talked.map_err(io::Error::other).and(closed)
}

fn introduction() -> InitializeResponse {
    let sessions = SessionCapabilities::new()
        .list(SessionListCapabilities::new())
        .resume(SessionResumeCapabilities::new())
        .close(SessionCloseCapabilities::new());
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("octo", env!("CARGO_PKG_VERSION")))
}

fn reply<T: JsonRpcResponse>(responder: Responder<T>, result: Result<T, Error>) {
    // An editor that has gone shows as the end of the input.
    let _ = responder.respond_with_result(result);
}

/// A handler that waited would hold up every other session's messages.
fn reply_later<T: JsonRpcResponse>(
    responder: Responder<T>,
    result: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<(), Error> {
    tokio::spawn(async { reply(responder, result.await) });
    Ok(())
}

// Editors show an error's message and often not its data, so the cause is the message.
fn invalid(why: impl ToString) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, why.to_string())
}

fn failure(why: impl ToString) -> Error {
    Error::new(ErrorCode::INTERNAL_ERROR, why.to_string())
}
