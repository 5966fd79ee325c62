//! One open session. A single task sends all its updates, so a prompt's answer follows them.

use std::collections::HashMap;
use std::mem::take;
use std::path::PathBuf;

use agent_client_protocol::Error;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    PromptResponse, RequestPermissionRequest, SessionNotification, SessionUpdate, StopReason,
};
use octo_engine::{EngineError, Feed, Session};
use octo_protocol::{AgentId, Answer, Command, Event, Limit, Outcome, Record, Seq, Status};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::backlog::Backlog;
use super::view::View;
use super::{Editor, Opened, failure, invalid, permission, prompt, reply};

pub enum Request {
    /// The editor now knows the session's id.
    Greet,
    Replay {
        shown: bool,
        done: oneshot::Sender<()>,
    },
    Prompt(Command, Box<Responder<PromptResponse>>),
    Cancel,
    Answer(Seq, Answer),
}

#[derive(Clone)]
pub struct Thread {
    session: Session,
    inbox: mpsc::UnboundedSender<Request>,
}

impl Thread {
    pub fn start(
        Opened { session, warnings }: Opened,
        cwd: PathBuf,
        editor: Editor,
        backlog: Backlog,
    ) -> Self {
        let (inbox, requests) = mpsc::unbounded_channel();
        let thread = Self { session, inbox };
        let driver = Driver {
            feed: thread.session.feed(0),
            view: View::new(cwd, 0),
            thread: thread.clone(),
            editor,
            backlog,
            warnings,
            prompts: Vec::new(),
            ending: Ok(StopReason::EndTurn),
            asking: HashMap::new(),
        };
        tokio::spawn(driver.run(requests));
        thread
    }

    pub fn id(&self) -> String {
        self.session.id().into()
    }

    pub fn send(&self, request: Request) {
        if let Err(mpsc::error::SendError(Request::Prompt(_, responder))) = self.inbox.send(request)
        {
            reply(*responder, Err(closed()));
        }
    }

    pub async fn replay(&self, shown: bool) -> Result<(), Error> {
        let (done, replayed) = oneshot::channel();
        self.send(Request::Replay { shown, done });
        replayed.await.map_err(|_| closed())
    }

    pub async fn close(&self) -> Result<(), EngineError> {
        self.session.close().await
    }
}

fn closed() -> Error {
    failure("the session is closed. Load it again")
}

struct Driver {
    thread: Thread,
    editor: Editor,
    backlog: Backlog,
    feed: Feed,
    view: View,
    warnings: Vec<String>,
    /// Answered when no agent is at work any more. A second one steers the turn of the first.
    prompts: Vec<Responder<PromptResponse>>,
    /// How the root last stopped since the first of them.
    ending: Result<StopReason, Error>,
    /// The questions that are with the editor. Dropping one withdraws its request.
    asking: HashMap<Seq, AbortOnDropHandle<()>>,
}

impl Driver {
    async fn run(mut self, mut requests: mpsc::UnboundedReceiver<Request>) {
        let session = self.thread.session.clone();
        // Until the first request, it is open whether the history is to be shown.
        let Some(first) = requests.recv().await else { return };
        self.obey(first).await;
        loop {
            tokio::select! {
                biased;
                Some(request) = requests.recv() => self.obey(request).await,
                event = next(&mut self.feed, &self.backlog) => match event {
                    Some(event) => self.show(&event),
                    None => break,
                },
                idle = session.idle(), if !self.prompts.is_empty() => {
                    self.catch_up().await;
                    self.answer_prompts(idle.map_err(failure).and(self.ending.clone()));
                }
            }
        }
        self.answer_prompts(Ok(StopReason::Cancelled));
        requests.close();
        while let Some(unread) = requests.recv().await {
            self.thread.send(unread);
        }
    }

    async fn obey(&mut self, request: Request) {
        let session = &self.thread.session;
        match request {
            Request::Greet => self.send(prompt::slash_commands()),
            Request::Replay { shown, done } => {
                self.replay(shown).await;
                self.send(prompt::slash_commands());
                let _ = done.send(());
            }
            Request::Prompt(command, responder) => match session.send(command).await {
                Ok(()) => {
                    self.view.user_spoke();
                    take(&mut self.warnings).iter().for_each(|warning| self.view.remark(warning));
                    self.flush();
                    self.ending = Ok(StopReason::EndTurn);
                    self.prompts.push(*responder);
                }
                Err(EngineError::Rejected(why)) => reply(*responder, Err(invalid(why))),
                Err(error) => reply(*responder, Err(failure(error))),
            },
            Request::Cancel => {
                let stopped = session.send(Command::Interrupt).await;
                self.catch_up().await;
                self.answer_prompts(stopped.map(|()| StopReason::Cancelled).map_err(failure));
            }
            Request::Answer(question, answer) => {
                // It is no fault that the question has been settled in the meantime.
                let _ = session.send(Command::Answer { question, answer }).await;
            }
        }
    }

    async fn replay(&mut self, shown: bool) {
        let session = &self.thread.session;
        let end = session.look(|roster| roster.seq);
        self.feed = session.feed(0);
        self.view.restart(end);
        while self.view.roster.seq < end
            && let Some(event) = next(&mut self.feed, &self.backlog).await
        {
            self.view.apply(&event);
            let updates = self.view.take_updates().into_iter().filter(|_| shown);
            updates.for_each(|update| self.send(update));
        }
        self.asking.clear();
        self.ask();
        self.flush();
    }

    async fn catch_up(&mut self) {
        let end = self.thread.session.look(|roster| roster.seq);
        while self.view.roster.seq < end
            && let Some(event) = next(&mut self.feed, &self.backlog).await
        {
            self.show(&event);
        }
    }

    fn show(&mut self, event: &Event) {
        self.view.apply(event);
        if let Event::Entry(entry) = event {
            match (entry.agent, &entry.record) {
                (AgentId::ROOT, Record::TurnEnded(outcome)) => self.ending = stop_reason(outcome),
                (AgentId::ROOT, Record::TurnSuspended { .. }) => {
                    self.ending = Ok(StopReason::Cancelled)
                }
                _ => {}
            }
            self.ask();
        }
        self.flush();
    }

    /// Brings the editor's open questions in line with the session's.
    fn ask(&mut self) {
        let questions = &self.view.roster.questions;
        self.asking.retain(|id, _| questions.iter().any(|open| open.id == *id));
        let new = questions.iter().filter(|open| !self.asking.contains_key(&open.id));
        for open in new.cloned().collect::<Vec<_>>() {
            let card = self.view.question(&open);
            self.flush();
            let options = permission::options(&open.question);
            let request = RequestPermissionRequest::new(self.thread.id(), card, options);
            let (sent, thread) = (self.editor.send_request(request), self.thread.clone());
            let waiting = tokio::spawn(async move {
                let answer = permission::answer_in(sent.block_task().await, &open.question);
                thread.send(Request::Answer(open.id, answer));
            });
            self.asking.insert(open.id, AbortOnDropHandle::new(waiting));
        }
    }

    fn answer_prompts(&mut self, ending: Result<StopReason, Error>) {
        for responder in self.prompts.drain(..) {
            reply(responder, ending.clone().map(PromptResponse::new));
        }
    }

    fn flush(&mut self) {
        self.view.take_updates().into_iter().for_each(|update| self.send(update));
    }

    fn send(&self, update: SessionUpdate) {
        self.backlog.queued();
        // An editor that has gone shows as the end of the input.
        let _ = self.editor.send_notification(SessionNotification::new(self.thread.id(), update));
    }
}

/// Cancel-safe. While the editor does not read, events stay in the feed, which is bounded.
async fn next(feed: &mut Feed, backlog: &Backlog) -> Option<Event> {
    backlog.room().await;
    feed.next().await
}

fn stop_reason(outcome: &Outcome) -> Result<StopReason, Error> {
    let cause = outcome.cause.as_deref().unwrap_or_default();
    let counts_requests = [Limit::MaxTurns, Limit::Loop].iter().any(|it| it.to_string() == cause);
    match outcome.status {
        Status::Failed => Err(failure(cause)),
        Status::Incomplete if counts_requests => Ok(StopReason::MaxTurnRequests),
        Status::Incomplete => Ok(StopReason::MaxTokens),
        _ => Ok(StopReason::EndTurn),
    }
}
