//! The session as the open calls see it. One feed serves them all.

use std::collections::{HashMap, HashSet};

use octo_engine::Session;
use octo_protocol::{AgentId, AgentRow, Answer, Command, Event, OpenQuestion, Record, Roster, Seq};
use tokio::sync::watch;

/// How a question reaches the host's user.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// As a request of the server's own.
    Request,
    /// As the interim result of a call. From 2026-07-28 on, a server can't make requests.
    Result,
    Closed,
}

pub struct State {
    pub roster: Roster,
    pub way: Way,
    /// The call that last set each child going.
    calls: HashMap<AgentId, String>,
    /// The open questions that are with the host.
    put: HashSet<Seq>,
}

impl State {
    pub fn child_of(&self, call_id: &str) -> Option<&AgentRow> {
        let (child, _) = self.calls.iter().find(|(_, id)| *id == call_id)?;
        self.roster.get(*child)
    }

    fn apply(&mut self, event: &Event) {
        self.roster.apply(event);
        let Event::Entry(entry) = event else { return };
        if let Record::TurnOpened { call_id: Some(id), .. }
        | Record::Mail { call_id: Some(id), .. } = &entry.record
        {
            // A message that steers a child does not take it from the call that waits for it.
            let steers = matches!(entry.record, Record::Mail { .. })
                && self.roster.get(entry.agent).is_some_and(|row| row.status.is_active());
            if !steers {
                self.calls.insert(entry.agent, id.clone());
            }
        }
        self.put.retain(|id| self.roster.questions.iter().any(|open| open.id == *id));
    }
}

#[derive(Clone)]
pub struct Board {
    session: Session,
    state: watch::Sender<State>,
}

impl Board {
    pub fn follow(session: &Session) -> Self {
        let (roster, mut feed) = session.watch();
        let state = State { roster, way: Way::Result, calls: HashMap::new(), put: HashSet::new() };
        let state = watch::Sender::new(state);
        let writer = state.clone();
        tokio::spawn(async move {
            while let Some(event) = feed.next().await {
                writer.send_if_modified(|state| {
                    // Every open call wakes up, and all that they wait for here is questions.
                    let had_questions = !state.roster.questions.is_empty();
                    state.apply(&event);
                    matches!(event, Event::Entry(_))
                        && (had_questions || !state.roster.questions.is_empty())
                });
            }
        });
        Self { session: session.clone(), state }
    }

    pub fn look<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.state.borrow())
    }

    pub fn set_way(&self, way: Way) {
        self.state.send_if_modified(|state| std::mem::replace(&mut state.way, way) != way);
    }

    /// Waits for questions that are `wanted` and not yet with the host, and takes them on.
    pub async fn claim(&self, wanted: impl Fn(&State, &OpenQuestion) -> bool) -> Vec<OpenQuestion> {
        let mut changes = self.state.subscribe();
        loop {
            let mut claimed = Vec::new();
            self.state.send_if_modified(|state| {
                let free = state.roster.questions.iter().filter(|it| !state.put.contains(&it.id));
                claimed = free.filter(|open| wanted(state, open)).cloned().collect();
                state.put.extend(claimed.iter().map(|open| open.id));
                false
            });
            if !claimed.is_empty() {
                return claimed;
            }
            // `self` holds a sender, so waits on it cannot fail.
            let _ = changes.changed().await;
        }
    }

    /// Waits until the question is withdrawn, or answered along with another.
    pub async fn settled(&self, question: Seq) {
        let is_over = |state: &State| state.roster.questions.iter().all(|it| it.id != question);
        let _ = self.state.subscribe().wait_for(is_over).await;
    }

    pub async fn answer(&self, question: Seq, answer: Answer) {
        // It is no fault that the question has been settled in the meantime.
        let _ = self.session.send(Command::Answer { question, answer }).await;
    }
}
