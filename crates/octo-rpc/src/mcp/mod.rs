//! The MCP server. The host's model takes the root's place.

mod board;
mod delegation;
mod questions;
mod server;

use std::io;
use std::path::Path;
use std::time::Duration;

use octo_engine::Session;
use octo_protocol::{AgentId, Command, Record};
use octo_store::{Selection, SessionInfo, Store, StoreError};
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;

use self::board::Board;
use self::server::Server;

/// For answers that were on their way when the input ended.
const LAST_ANSWERS: Duration = Duration::from_millis(200);

/// How far back [`latest_session`] looks.
const RECENT_SESSIONS: u32 = 100;

/// The latest session of this directory that a host has used and none is using. The user's own
/// conversations are passed over.
pub fn latest_session(store: &Store, cwd: &Path) -> Result<Option<SessionInfo>, StoreError> {
    for session in store.list(Some(cwd), RECENT_SESSIONS)? {
        let start = store.page(&session.id, Selection { agent: Some(AgentId::ROOT), after: 0 })?;
        let served = start.iter().any(|entry| matches!(entry.record, Record::OutsideCall(_)));
        if served && !store.is_driven(&session.id) {
            return Ok(Some(session));
        }
    }
    Ok(None)
}

/// Serves until `input` ends or `stop` is cancelled, and then closes the session. Children still
/// at work are suspended, and go on when the session is next served.
pub async fn serve(
    session: Session,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    stop: CancellationToken,
) -> io::Result<()> {
    // The SDK would wait some seconds for open calls, and hosts kill a server that lingers.
    let ended = stop.child_token();
    let at_end = ended.clone();
    let input = InspectReader::new(input, move |read: &[u8]| {
        if read.is_empty() {
            at_end.cancel();
        }
    });
    let talk = talk(&session, (input, output));
    tokio::pin!(talk);
    let talked = ended.run_until_cancelled(&mut talk).await;
    // First, since the SDK cancels the calls that it drops, which would stop their children.
    let closed = session.close().await.map_err(io::Error::other);
    match talked {
        Some(talked) => talked.and(closed),
        None => {
            let _ = tokio::time::timeout(LAST_ANSWERS, talk).await;
            closed
        }
    }
}

async fn talk(
    session: &Session,
    streams: (impl AsyncRead + Send + Unpin + 'static, impl AsyncWrite + Send + Unpin + 'static),
) -> io::Result<()> {
    let board = Board::follow(session);
    let is_stored = board.look(|state| state.roster.root().is_some());
    let server = Server::new(session, board.clone());
    let service = match rmcp::serve_server(server, streams).await {
        Ok(service) => service,
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        Err(error) => return Err(io::Error::other(format!("the MCP handshake failed: {error}"))),
    };
    // A new session has nothing to go on with, and nowhere yet to keep its MCP servers' warnings.
    if is_stored {
        session.send(Command::Resume).await.map_err(io::Error::other)?;
    }
    let peer = service.peer().clone();
    tokio::select! {
        quit = service.waiting() => quit.map(drop).map_err(io::Error::other),
        never = questions::put_all(&board, &peer) => match never {},
    }
}
