//! The queue of questions: agents' first, oldest first, then those of trust.

use octo_protocol::{Answer, Command, OpenQuestion};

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
                let catalog = self.link.catalog.clone();
                match answer {
                    Answer::Refuse(_) => self.note("not trusted; /trust asks again"),
                    _ => self.in_background(move || Message::Outcome(request.grant(&catalog))),
                }
            }
            None => {}
        }
    }
}
