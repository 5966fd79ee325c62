//! How a run ended and what it cost.

use std::collections::HashMap;

use octo_engine::EngineError;
use octo_protocol::text::{self, count};
use octo_protocol::{
    AgentId, AgentRow, Entry, ModelId, Outcome, Record, Roster, Status, Usage, now_ms,
};
use serde::Serialize;

#[derive(Serialize)]
pub struct Ending {
    pub status: Status,
    /// The limit or the error behind the status.
    cause: Option<String>,
    /// The root's answer, or what it had when it stopped.
    pub result: String,
}

impl Ending {
    pub fn of(outcome: Option<Outcome>) -> Self {
        outcome.map_or_else(Self::interrupted, |Outcome { status, cause, report, .. }| Self {
            status,
            cause,
            result: report,
        })
    }

    pub fn interrupted() -> Self {
        Self { status: Status::Interrupted, cause: None, result: String::new() }
    }

    pub fn broken(error: &EngineError) -> Self {
        Self { status: Status::Failed, cause: Some(error.to_string()), result: String::new() }
    }

    pub fn cause(&self) -> &str {
        self.cause.as_deref().unwrap_or("no cause was given")
    }
}

/// What this run has spent. The roster counts the session's earlier runs too.
pub struct Account {
    started_ms: u64,
    total: Usage,
    /// How many children earlier runs made. All that a later one has spent is this run's.
    inherited: usize,
    /// Those of the earlier children that have been at work in this run.
    revived: HashMap<AgentId, Usage>,
    has_worked: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "result")]
pub struct Summary<'a> {
    session_id: &'a str,
    #[serde(flatten)]
    ending: &'a Ending,
    usage: Usage,
    duration_ms: u64,
    agents: Vec<AgentSummary<'a>>,
}

#[derive(Serialize)]
struct AgentSummary<'a> {
    id: AgentId,
    r#type: &'a str,
    label: &'a str,
    #[serde(flatten)]
    model: &'a ModelId,
    status: Status,
    cause: Option<&'a str>,
    usage: Usage,
}

impl Account {
    pub fn new(before: &Roster) -> Self {
        let (total, revived, has_worked) = Default::default();
        Self {
            started_ms: now_ms(),
            total,
            inherited: before.children().len(),
            revived,
            has_worked,
        }
    }

    pub fn apply(&mut self, entry: &Entry) {
        let spent = match &entry.record {
            Record::Reply(reply) => reply.usage,
            Record::Spent(usage) => *usage,
            Record::TurnOpened { .. } | Record::TurnResumed => Usage::default(),
            _ => return,
        };
        self.total += spent;
        self.has_worked = true;
        if (1..=self.inherited).contains(&(entry.agent.0 as usize)) {
            *self.revived.entry(entry.agent).or_default() += spent;
        }
    }

    /// `None` for a child that has not been at work in this run.
    fn spent_by(&self, child: &AgentRow) -> Option<Usage> {
        if child.id.0 as usize > self.inherited {
            Some(child.usage)
        } else {
            self.revived.get(&child.id).copied()
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.has_worked
    }

    /// "45.1k tokens (62% cached) · $0.120 · 12s"
    pub fn figures(&self) -> String {
        let cached = match (100.0 * self.total.cache_share()).round() {
            0.0 => String::new(),
            percent => format!(" ({percent}% cached)"),
        };
        let (tokens, cost) = (text::tokens(self.total.total()), text::cost(&self.total));
        format!("{tokens} tokens{cached} · {cost} · {}", text::duration(self.elapsed_ms()))
    }

    /// "completed · 3 agents (1 failed) · 45.1k tokens · $0.120 · 12s · session k3x9"
    pub fn closing_line(&self, session: &str, status: Status, roster: &Roster) -> String {
        let children = roster.children().iter().filter(|row| self.spent_by(row).is_some());
        let statuses: Vec<_> = children.map(|row| row.status).collect();
        let short = [Status::Incomplete, Status::Failed, Status::Interrupted, Status::Killed];
        let agents = match (statuses.len(), tally(&statuses, &short)) {
            (0, _) => String::new(),
            (all, short) if short.is_empty() => format!("{} · ", count(all, "agent")),
            (all, short) => format!("{} ({short}) · ", count(all, "agent")),
        };
        format!("{status} · {agents}{} · session {session}", self.figures())
    }

    pub fn summary<'a>(&self, session: &'a str, ending: &'a Ending, of: &'a Roster) -> Summary<'a> {
        let agents = of.children().iter().map(|row| AgentSummary {
            id: row.id,
            r#type: &row.agent_type,
            label: &row.label,
            model: &row.model,
            // A failed store or a close that was cut short could not record the stop.
            status: if row.status.is_active() { Status::Interrupted } else { row.status },
            cause: row.cause.as_deref(),
            usage: self.spent_by(row).unwrap_or_default(),
        });
        let (usage, duration_ms) = (self.total, self.elapsed_ms());
        Summary { session_id: session, ending, usage, duration_ms, agents: agents.collect() }
    }

    fn elapsed_ms(&self) -> u64 {
        now_ms().saturating_sub(self.started_ms)
    }
}

/// "2 running, 1 queued": how many of `statuses` are each of `wanted`, leaving out the zeros.
pub fn tally(statuses: &[Status], wanted: &[Status]) -> String {
    let counted = wanted.iter().filter_map(|status| {
        let number = statuses.iter().filter(|other| *other == status).count();
        (number > 0).then(|| format!("{number} {status}"))
    });
    counted.collect::<Vec<_>>().join(", ")
}
