//! One tool call of the host. It spans several requests if questions interrupt it.

use std::future::pending;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use octo_engine::Outside;
use octo_protocol::{Call, OpenQuestion, now_ms};
use octo_tools::Output;
use rmcp::RoleServer;
use rmcp::model::{InputRequest, InputRequiredResult, InputResponses, ProgressNotificationParam};
use rmcp::service::RequestContext;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::board::{Board, State, Way};
use super::questions;
use crate::wording;

const PROGRESS_PACE: Duration = Duration::from_millis(200);
/// Progress is repeated this often, since hosts give up on a silent call.
const HEARTBEAT: Duration = Duration::from_secs(5);

pub struct Delegation {
    pub id: String,
    board: Board,
    output: BoxFuture<'static, Output>,
    cancel: CancellationToken,
    /// Sent in the last interim result.
    asked: Vec<OpenQuestion>,
}

pub enum Pause {
    Done(Output),
    Asking(InputRequiredResult),
}

impl Delegation {
    pub fn new(outside: &Outside, board: &Board, name: String, arguments: String) -> Self {
        // Request ids start again with each connection, and a session outlives its connections.
        let id = format!("mcp_{:x}_{:016x}", now_ms(), fastrand::u64(..));
        let (outside, cancel) = (outside.clone(), CancellationToken::new());
        let (call, token) = (Call { id: id.clone(), name, arguments }, cancel.clone());
        let output = async move { outside.call(call, token).await }.boxed();
        Self { id, board: board.clone(), output, cancel, asked: Vec::new() }
    }

    /// Waits for the result, or for questions that only this call's result can carry.
    pub async fn run(&mut self, request: &RequestContext<RoleServer>) -> Pause {
        let id = &self.id;
        // No call waits for a background child, so any call carries its questions.
        let is_ours = |state: &State, open: &OpenQuestion| {
            state.way == Way::Result
                && (state.child_of(id).is_some_and(|child| child.id == open.agent)
                    || state.roster.get(open.agent).is_some_and(|child| child.background))
        };
        tokio::select! {
            biased;
            () = request.ct.cancelled() => {}
            asked = self.board.claim(is_ours) => self.asked = asked,
            output = &mut self.output => return Pause::Done(output),
            never = report_progress(&self.board, id, request) => match never {},
        }
        if self.asked.is_empty() {
            return Pause::Done(self.stop().await);
        }
        let forms = self.asked.iter().map(|open| {
            (open.id.to_string(), InputRequest::Elicitation(questions::form(&self.board, open)))
        });
        Pause::Asking(InputRequiredResult::new(Some(forms.collect()), Some(self.id.clone())))
    }

    /// A question that `replies` leaves out is refused.
    pub async fn answer(&mut self, mut replies: InputResponses) {
        for open in std::mem::take(&mut self.asked) {
            let reply = replies.remove(&open.id.to_string());
            let reply = reply.and_then(|reply| serde_json::from_value(reply).ok());
            self.board.answer(open.id, questions::answer_in(reply, &open.question)).await;
        }
    }

    /// Interrupts the child that the call waits for.
    pub async fn stop(&mut self) -> Output {
        self.cancel.cancel();
        (&mut self.output).await
    }
}

async fn report_progress(board: &Board, call_id: &str, request: &RequestContext<RoleServer>) -> ! {
    let Some(token) = request.meta.get_progress_token() else { pending::<!>().await };
    let (mut sent, mut last, mut last_at) = (0.0, String::new(), Instant::now());
    loop {
        sleep(PROGRESS_PACE).await;
        let line = board.look(|state| {
            let child = state.child_of(call_id)?;
            Some(format!("{} {}", wording::name(child), wording::state(child)))
        });
        let is_due = last_at.elapsed() >= HEARTBEAT;
        let line = line.or_else(|| is_due.then(|| "waiting".into()));
        if let Some(line) = line.filter(|line| *line != last || is_due) {
            (sent, last, last_at) = (sent + 1.0, line, Instant::now());
            let progress = ProgressNotificationParam::new(token.clone(), sent).with_message(&last);
            // A host that has gone shows as the end of the input.
            let _ = request.peer.notify_progress(progress).await;
        }
    }
}
