//! The queue of questions: agents' first, oldest first, then those of trust.

use octo_protocol::{AgentId, Answer, Command, OpenQuestion};

use super::{App, Message};
use crate::dialog::{self, Topic, trust};

impl App {
    /// Looks for files that await trust, and asks about each. If there is none, says `otherwise`.
    pub fn ask_for_trust(&self, otherwise: Option<&'static str>) {
        let catalog = self.link.catalog.clone();
        self.in_background(move || match (trust::requests(&catalog), otherwise) {
            (requests, Some(text)) if requests.is_empty() => Message::Outcome(Ok(text.into())),
            (requests, _) => Message::Trust(requests),
        });
    }

    /// A session's tools are fixed by its first message, so that waits for this question.
    pub(super) fn must_ask_about_servers(&mut self) -> bool {
        if self.servers_settled || self.link.roster.root().is_some() {
            return false;
        }
        // The search that began with the session may not be over.
        let request = trust::servers(&self.link.catalog).filter(|_| self.held.is_empty());
        self.servers_settled = request.is_none() && self.held.is_empty();
        if let Some(request) = request {
            self.untrusted.retain(|other| !other.is_for_servers());
            self.untrusted.push_front(request);
        }
        !self.servers_settled
    }

    fn open_questions(&self) -> impl Iterator<Item = &OpenQuestion> {
        self.link.roster.questions.iter().filter(|open| !self.answered.contains(&open.id))
    }

    pub(super) fn questions_waiting(&self) -> usize {
        self.open_questions().count() + self.untrusted.len()
    }

    /// Takes down a question that has been withdrawn, and puts up the next.
    pub(super) fn update_dialog(&mut self) {
        let open = &self.link.roster.questions;
        self.answered.retain(|id| open.iter().any(|question| question.id == *id));
        let first = self.open_questions().next();
        let topic = first.map(|open| Topic::Approval(open.id));
        let topic = topic.or_else(|| self.untrusted.front().cloned().map(Topic::Trust));
        if self.dialog.as_ref().map(|dialog| &dialog.topic) != topic.as_ref() {
            let approval = first.map(|open| dialog::approval(open, &self.link.roster));
            self.dialog = approval.or_else(|| self.untrusted.front().map(trust::Request::dialog));
        }
    }

    pub(super) fn answer(&mut self, answer: Answer) {
        match self.dialog.take().map(|dialog| dialog.topic) {
            Some(Topic::Approval(question)) => {
                self.answered.push(question);
                self.link.send(Command::Answer { question, answer });
            }
            Some(Topic::Trust(request)) => {
                self.untrusted.retain(|other| *other != request);
                match answer {
                    Answer::Refuse(_) => self.note("not trusted; /trust asks again"),
                    _ => self.grant(&request),
                }
                if request.is_for_servers() {
                    self.servers_settled = true;
                    for text in std::mem::take(&mut self.held) {
                        self.link.send(Command::Send { agent: AgentId::ROOT, text });
                    }
                }
            }
            None => {}
        }
    }

    fn grant(&mut self, request: &trust::Request) {
        let is_late = request.is_for_servers() && self.link.roster.root().is_some();
        match request.grant(&self.link.catalog) {
            Ok(said) if is_late => {
                self.note(&format!("{said}. /new starts a session with its tools"))
            }
            Ok(said) => self.note(&said),
            Err(why) => self.problem(&why),
        }
    }
}
