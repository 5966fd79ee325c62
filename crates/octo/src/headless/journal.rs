//! The progress lines that stay: one for each thing that happened.

use octo_protocol::text::{self, count, harmless, one_line};
use octo_protocol::{AgentRow, Entry, Event, Live, Outcome, Record, Roster, Status, WorktreeState};

use super::awaits_commands;
use crate::output::remark;

const LONGEST_DETAIL: usize = 400;

pub struct Journal {
    /// Live rows show the children's starts and calls, so those need no lines.
    has_rows: bool,
    /// The root's latest answer. It belongs on stdout unless another turn follows.
    answer: Option<String>,
    awaited_commands: bool,
}

impl Journal {
    pub fn new(has_rows: bool) -> Self {
        Self { has_rows, answer: None, awaited_commands: false }
    }

    /// Harmless lines, each with its newline, for an event that `roster` already holds. It may
    /// hold later ones too.
    pub fn lines(&mut self, event: &Event, roster: &Roster) -> String {
        let Some(row) = roster.get(event.agent()) else { return String::new() };
        match event {
            Event::Entry(entry) => self.entry_lines(entry, row) + &self.waiting_line(roster),
            Event::Live { live: Live::Retrying { cause, wait_ms }, .. } if !self.has_rows => {
                line(row, &format!("retrying in {}: {cause}", text::duration(*wait_ms)))
            }
            Event::Live { .. } => String::new(),
        }
    }

    fn entry_lines(&mut self, entry: &Entry, row: &AgentRow) -> String {
        let is_root = row.id.is_root();
        match &entry.record {
            Record::TurnOpened { .. } if is_root => aside(&self.answer.take().unwrap_or_default()),
            Record::TurnEnded(outcome) if is_root => {
                self.answer = Some(outcome.report.clone());
                String::new()
            }
            Record::TurnEnded(outcome) => line(row, &ending(row, outcome, entry.at_ms)),
            Record::TurnRunning { .. } if !is_root && !self.has_rows => {
                line(row, &format!("started: {} on {}", task(row), row.model.model))
            }
            Record::Reply(reply) if is_root || !self.has_rows => {
                let has_aside = is_root && reply.calls().next().is_some();
                let said = if has_aside { aside(&reply.text()) } else { String::new() };
                // A child's own row or line tells of the call that started it.
                let calls = reply.calls().filter(|call| call.name != "sub_agent");
                calls.fold(said, |lines, call| lines + &line(row, &text::call(call)))
            }
            Record::CallEnded { facts, .. } => {
                let refused = facts.refusal.iter().map(|what| format!("refused: {what}"));
                let changed = facts.change.iter().map(|change| format!("changed {}", change.path));
                refused.chain(changed).map(|what| line(row, &what)).collect()
            }
            Record::Compacted { .. } => line(row, "summarised its older history"),
            Record::JobEnded { id, ending } => line(row, &format!("{id}: {ending}")),
            Record::Phase { title } => line(row, &format!("phase: {title}")),
            Record::Logged { text } => line(row, text),
            Record::Worktree { state: WorktreeState::Applied } => {
                line(row, "its worktree was applied")
            }
            Record::Warning { text } => remark(text),
            _ => String::new(),
        }
    }

    /// Says why a run goes on when no agent is at work.
    fn waiting_line(&mut self, roster: &Roster) -> String {
        let awaits = awaits_commands(roster);
        let awaited = std::mem::replace(&mut self.awaited_commands, awaits);
        if awaits && !awaited {
            remark("waiting up to ten minutes for commands that passed their timeout")
        } else {
            String::new()
        }
    }
}

fn line(row: &AgentRow, what: &str) -> String {
    format!("{:<9} {}\n", row.id, one_line(what, LONGEST_DETAIL))
}

/// What the root says on the way to its final answer.
fn aside(text: &str) -> String {
    match text.trim() {
        "" => String::new(),
        text => format!("{}\n", harmless(text)),
    }
}

fn task(row: &AgentRow) -> String {
    format!("{} \"{}\"", row.agent_type, one_line(&row.label, 60))
}

fn ending(row: &AgentRow, outcome: &Outcome, at_ms: u64) -> String {
    let (tally, status) = (&outcome.tally, outcome.status);
    let (calls, tokens) = (count(tally.calls as usize, "call"), text::tokens(tally.usage.total()));
    let time = text::duration(row.elapsed_ms(at_ms));
    let cause = outcome.cause.as_ref().filter(|_| status != Status::Completed);
    let cause = cause.map(|cause| format!(" · {cause}")).unwrap_or_default();
    format!("{status}: {} · {calls} · {tokens} tokens · {time}{cause}", task(row))
}
