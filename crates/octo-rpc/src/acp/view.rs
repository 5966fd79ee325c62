//! The fold from a session's events to the updates that an editor draws.

use std::collections::HashMap;
use std::mem::take;
use std::path::PathBuf;

use agent_client_protocol::v1::schema::{
    ContentChunk, Cost, SessionUpdate, ToolCallId, ToolCallStatus, ToolCallUpdate, UsageUpdate,
};
use octo_protocol::{
    AgentId, Answer, CallResult, Entry, Event, Facts, Item, ItemKind, Live, OpenQuestion, Record,
    Roster, Seq, Source, Subject, Transcript, text,
};

use super::children::{self, ChildCard};
use super::{calls, permission};

pub struct View {
    cwd: PathBuf,
    pub roster: Roster,
    root: Transcript,
    /// Entries up to this one are history: the editor has not shown the user's part of them, and
    /// has no use for their progress.
    history_ends: Seq,
    /// The root's open cards, by the call's id.
    calls: HashMap<String, ToolCallId>,
    children: HashMap<AgentId, ChildCard>,
    /// The cards of the open questions.
    questions: HashMap<Seq, ToolCallId>,
    /// The last thing shown is a finished text, which the next one must not run on from.
    needs_break: bool,
    in_text: bool,
    updates: Vec<SessionUpdate>,
}

impl View {
    pub fn new(cwd: PathBuf, history_ends: Seq) -> Self {
        Self {
            cwd,
            roster: Roster::default(),
            root: Transcript::new(AgentId::ROOT),
            history_ends,
            calls: HashMap::new(),
            children: HashMap::new(),
            questions: HashMap::new(),
            needs_break: false,
            in_text: false,
            updates: Vec::new(),
        }
    }

    pub fn take_updates(&mut self) -> Vec<SessionUpdate> {
        take(&mut self.updates)
    }

    /// The same session, from its first entry again.
    pub fn restart(&mut self, history_ends: Seq) {
        *self = Self::new(take(&mut self.cwd), history_ends);
    }

    pub fn apply(&mut self, event: &Event) {
        self.roster.apply(event);
        match event {
            Event::Live { agent: AgentId::ROOT, live } => {
                self.stream(live);
                self.root.apply(event);
            }
            Event::Live { .. } => {}
            Event::Entry(entry) => {
                if entry.agent.is_root() {
                    self.root_entry(entry)
                } else {
                    self.child_entry(entry)
                }
                if let Record::Answered { question, answer } = &entry.record {
                    self.answered(*question, answer.as_ref());
                }
            }
        }
        let suspends =
            matches!(event, Event::Entry(it) if matches!(it.record, Record::TurnSuspended { .. }));
        if self.roster.seq > self.history_ends || suspends {
            self.show_progress(event.agent());
        }
    }

    /// A paragraph of octo's own.
    pub fn remark(&mut self, remark: &str) {
        self.needs_break = self.in_text;
        self.say(&format!("> octo: {}", text::one_line(remark, 2000)));
        self.needs_break = true;
    }

    /// The editor has shown a message of the user.
    pub fn user_spoke(&mut self) {
        (self.in_text, self.needs_break) = (false, false);
    }

    /// The card that a permission request is about.
    pub fn question(&mut self, open: &OpenQuestion) -> ToolCallUpdate {
        let mut fields = permission::card(&self.roster, open, &self.cwd);
        // Edits and commands run one at a time and in order, so the first open call is the one.
        let runs_alone =
            matches!(open.question.subject, Subject::Command(_) | Subject::Edit { .. });
        let asker = self.roster.root().filter(|_| open.agent.is_root() && runs_alone);
        let call = asker.and_then(|root| self.calls.get(&root.open_calls.front()?.id));
        let id = match call {
            Some(id) => {
                fields.kind = None;
                id.clone()
            }
            None => {
                let id = question_card(open.id);
                self.show(calls::new_card(id.clone(), fields.clone()));
                id
            }
        };
        self.questions.insert(open.id, id.clone());
        ToolCallUpdate::new(id, fields)
    }

    fn answered(&mut self, question: Seq, answer: Option<&Answer>) {
        let Some(id) = self.questions.remove(&question) else { return };
        let status = match answer {
            Some(Answer::Refuse(_)) | None => ToolCallStatus::Failed,
            _ if id == question_card(question) => ToolCallStatus::Completed,
            _ => ToolCallStatus::InProgress,
        };
        self.show(calls::set_status(id, status));
    }

    fn stream(&mut self, live: &Live) {
        match live {
            Live::TextDelta { text } => self.say(text),
            Live::ReasoningDelta { text } => self.think(text),
            // What was sent can't be taken back.
            Live::Retrying { cause, .. } if !self.root.streaming_text.is_empty() => {
                self.remark(&format!("the reply above broke off ({cause}), and starts again"));
            }
            Live::Retrying { cause, wait_ms } => {
                self.remark(&format!("{cause}; trying again in {}", text::duration(*wait_ms)));
            }
            Live::CallStreaming { .. } | Live::HeadStart { .. } | Live::Compacting => {}
        }
    }

    fn root_entry(&mut self, entry: &Entry) {
        let (mut said, mut thought) = (String::new(), String::new());
        if matches!(entry.record, Record::Reply(_)) {
            said = take(&mut self.root.streaming_text);
            thought = take(&mut self.root.streaming_reasoning);
        }
        self.root.apply_entry(entry);
        // The editor keeps the conversation, so no item need stay here.
        for Item { seq, kind, .. } in take(&mut self.root.items) {
            match kind {
                ItemKind::Input { from: Source::User, text } if seq <= self.history_ends => {
                    self.user_spoke();
                    self.show(SessionUpdate::UserMessageChunk(ContentChunk::new(text.into())));
                }
                ItemKind::Input { .. } => {}
                ItemKind::Text { text } => self.say(&unsent(&text, &mut said)),
                ItemKind::Reasoning { text } => self.think(&unsent(&text, &mut thought)),
                ItemKind::Call(item) => {
                    let id = calls::card_id(seq, &item.call.id);
                    self.show(calls::opened(id.clone(), &item.call, &self.cwd));
                    self.calls.insert(item.call.id, id);
                }
                ItemKind::Note { text } | ItemKind::Problem { text } => self.remark(&text),
            }
        }
        match &entry.record {
            Record::Reply(_) => self.show_usage(),
            Record::CallEnded { result, facts, .. } => self.end_call(result, facts),
            Record::OutsideResult { result, .. } => self.end_call(result, &Facts::default()),
            Record::TurnSuspended { .. } => {
                let open = self.calls.values().cloned();
                self.updates.extend(open.map(|id| calls::set_status(id, ToolCallStatus::Failed)));
            }
            Record::TurnEnded(_) => self.needs_break = self.in_text,
            _ => {}
        }
    }

    fn end_call(&mut self, result: &CallResult, facts: &Facts) {
        if let Some(id) = self.calls.remove(&result.call_id) {
            self.show(calls::ended(id, result, facts, &self.cwd));
        }
    }

    fn child_entry(&mut self, entry: &Entry) {
        let Some(row) = self.roster.get(entry.agent) else { return };
        let own_id = || calls::card_id(entry.seq, &entry.agent.to_string());
        let update = match &entry.record {
            Record::TurnOpened { call_id, .. } => {
                // The card of the call stays open for as long as the child works.
                let taken = call_id.as_ref().and_then(|id| self.calls.remove(id));
                let own =
                    taken.is_none().then(|| calls::new_card(own_id(), children::heading(row)));
                self.children.insert(row.id, ChildCard::new(taken.unwrap_or_else(own_id)));
                own
            }
            Record::Reply(reply) => {
                self.children.entry(row.id).and_modify(|card| card.note_calls(reply));
                None
            }
            Record::CallEnded { facts, .. } => facts.change.as_ref().map(|change| {
                let title = format!("{} changed {}", row.id, text::one_line(&change.path, 200));
                let edit = calls::changed(change, &self.cwd).title(title);
                calls::new_card(own_id(), edit.status(ToolCallStatus::Completed))
            }),
            Record::TurnEnded(outcome) => {
                self.children.remove(&row.id).map(|card| card.finish(row, &outcome.report))
            }
            _ => None,
        };
        update.into_iter().for_each(|update| self.show(update));
    }

    fn show_progress(&mut self, agent: AgentId) {
        let child = self.children.get_mut(&agent).zip(self.roster.get(agent));
        self.updates.extend(child.and_then(|(card, row)| card.progress(row)));
    }

    fn show_usage(&mut self) {
        let Some(root) = self.roster.root() else { return };
        let cost = self.roster.usage.cost_usd.map(|usd| Cost::new(usd, "USD"));
        let usage = UsageUpdate::new(root.context_tokens, root.context_window).cost(cost);
        self.show(SessionUpdate::UsageUpdate(usage));
    }

    fn say(&mut self, text: &str) {
        if !text.is_empty() {
            let gap = if take(&mut self.needs_break) { "\n\n" } else { "" };
            self.in_text = true;
            let chunk = ContentChunk::new(format!("{gap}{text}").into());
            self.show(SessionUpdate::AgentMessageChunk(chunk));
        }
    }

    fn think(&mut self, text: &str) {
        if !text.is_empty() {
            self.show(SessionUpdate::AgentThoughtChunk(ContentChunk::new(text.into())));
        }
    }

    fn show(&mut self, update: SessionUpdate) {
        if matches!(update, SessionUpdate::ToolCall(_)) {
            (self.in_text, self.needs_break) = (false, false);
        }
        self.updates.push(update);
    }
}

fn question_card(question: Seq) -> ToolCallId {
    calls::card_id(question, "question")
}

/// What the editor still lacks of a stored block, given the deltas that it was sent. The block's
/// share is taken off `streamed`. Deltas may have been skipped: then the block is sent whole.
fn unsent(block: &str, streamed: &mut String) -> String {
    let sent = take(streamed);
    if sent.is_empty() {
        block.into()
    } else if let Some(later_blocks) = sent.trim_start().strip_prefix(block.trim()) {
        *streamed = later_blocks.into();
        String::new()
    } else {
        let rest = block.trim_start().strip_prefix(sent.trim_start());
        rest.map_or_else(|| format!("\n\n{block}"), Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_shown_once_and_whole() {
        let lacking = |blocks: [&str; 2], streamed: &str| {
            let mut streamed = streamed.to_owned();
            blocks.map(|block| unsent(block, &mut streamed))
        };
        assert_eq!(lacking(["one\n", " two"], "\none\n two"), ["", ""]);
        assert_eq!(lacking(["one ", "two"], "one t"), ["", "wo"]);
        assert_eq!(lacking(["one ", "two"], ""), ["one ", "two"]);
        assert_eq!(lacking(["one ", "two"], "oe"), ["\n\none ", "two"]);
    }
}
