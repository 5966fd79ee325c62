//! A child's turn, as one live tool call that ends with its report.

use std::collections::VecDeque;

use agent_client_protocol::v1::schema::{
    SessionUpdate, ToolCallId, ToolCallStatus, ToolCallUpdateFields,
};
use octo_protocol::{AgentRow, Reply, Status, text};

use super::{calls, content};
use crate::wording;

const RECENT_CALLS: usize = 6;

pub struct ChildCard {
    id: ToolCallId,
    recent: VecDeque<String>,
    /// So that a stream of tokens gives no stream of equal updates.
    shown: String,
}

impl ChildCard {
    pub fn new(id: ToolCallId) -> Self {
        Self { id, recent: VecDeque::new(), shown: String::new() }
    }

    pub fn note_calls(&mut self, reply: &Reply) {
        self.recent.extend(reply.calls().map(text::call));
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_CALLS));
    }

    /// `None` if nothing has changed.
    pub fn progress(&mut self, row: &AgentRow) -> Option<SessionUpdate> {
        let calls = self.recent.iter().map(|call| format!("\n  {call}"));
        let shown = summary(row) + &calls.collect::<String>();
        (shown != self.shown).then(|| {
            let content = vec![content::verbatim(&shown)];
            self.shown = shown;
            calls::update(self.id.clone(), heading(row).content(content))
        })
    }

    pub fn finish(self, row: &AgentRow, report: &str) -> SessionUpdate {
        let report = (!report.is_empty()).then(|| report.into());
        let content = [content::verbatim(&summary(row))].into_iter().chain(report);
        calls::update(self.id, heading(row).content(content.collect::<Vec<_>>()))
    }
}

pub fn heading(row: &AgentRow) -> ToolCallUpdateFields {
    let status = match row.status {
        Status::Queued => ToolCallStatus::Pending,
        Status::Running => ToolCallStatus::InProgress,
        ended => calls::verdict(ended == Status::Completed),
    };
    ToolCallUpdateFields::new().title(wording::name(row)).status(status)
}

fn summary(row: &AgentRow) -> String {
    format!("{} · {} · {}", wording::state(row), text::cost(&row.usage), row.model.model)
}
