//! The fold from entry times to what each agent spent its time on.
//!
//! Its clock runs only while some agent is at work, so a night between two turns takes no room.

use octo_protocol::{AgentRow, Entry, Record, Roster, Status};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Queued,
    Model,
    Tools,
    Approval,
}

impl Phase {
    pub const ALL: [Self; 4] = [Self::Queued, Self::Model, Self::Tools, Self::Approval];

    fn of(row: &AgentRow, roster: &Roster) -> Option<Self> {
        let asks = || roster.questions.iter().any(|open| open.agent == row.id);
        match row.status {
            Status::Queued => Some(Self::Queued),
            Status::Running if asks() => Some(Self::Approval),
            Status::Running if row.open_calls.is_empty() && !row.is_workflow => Some(Self::Model),
            Status::Running => Some(Self::Tools),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Span {
    pub phase: Phase,
    pub from_ms: u64,
    pub to_ms: u64,
}

#[derive(Default)]
struct Lane {
    closed: Vec<Span>,
    open: Option<(Phase, u64)>,
}

#[derive(Default)]
pub struct Timeline {
    lanes: Vec<Lane>,
    at_work: usize,
    clock_ms: u64,
    /// The wall time at which the clock stood there.
    wall_ms: u64,
    /// Where on the clock the session was at rest.
    pub pauses: Vec<u64>,
}

impl Timeline {
    /// `roster` has had the entry already.
    pub fn apply(&mut self, entry: &Entry, roster: &Roster) {
        let Some(row) = roster.get(entry.agent) else { return };
        // A child that started early enters the log after work that it came before.
        let ago_ms = if row.id.is_root() { 0 } else { self.wall_ms.saturating_sub(entry.at_ms) };
        // Recovery from a crash is recorded at the next start, long after the work stopped.
        if ago_ms == 0
            && !matches!(
                entry.record,
                Record::TurnSuspended { by_user: false } | Record::JobEnded { .. }
            )
        {
            self.clock_ms = self.length_ms(Some(entry.at_ms));
            self.wall_ms = entry.at_ms;
        }
        let now = self.clock_ms.saturating_sub(ago_ms);
        let (phase, place) = (Phase::of(row, roster), row.id.0 as usize);
        self.lanes.resize_with(self.lanes.len().max(place + 1), Lane::default);
        let lane = &mut self.lanes[place];
        if lane.open.map(|(phase, _)| phase) == phase {
            return;
        }
        if self.at_work == 0 && now > 0 {
            self.pauses.push(now);
        }
        self.at_work += usize::from(phase.is_some());
        self.at_work -= usize::from(lane.open.is_some());
        lane.closed.extend(lane.open.and_then(|open| span(open, now)));
        lane.open = phase.map(|phase| (phase, now));
    }

    /// With `wall_ms`, open work has gone on until then; without, it stopped at the last entry.
    pub fn length_ms(&self, wall_ms: Option<u64>) -> u64 {
        let running = wall_ms.filter(|_| self.at_work > 0);
        self.clock_ms + running.map_or(0, |wall_ms| wall_ms.saturating_sub(self.wall_ms))
    }

    /// An agent's spans, on a timeline of this length.
    pub fn spans(&self, row: &AgentRow, length_ms: u64) -> Vec<Span> {
        let Some(lane) = self.lanes.get(row.id.0 as usize) else { return Vec::new() };
        lane.closed
            .iter()
            .copied()
            .chain(lane.open.and_then(|open| span(open, length_ms)))
            .collect()
    }
}

fn span((phase, from_ms): (Phase, u64), to_ms: u64) -> Option<Span> {
    (to_ms > from_ms).then_some(Span { phase, from_ms, to_ms })
}

pub fn total_ms(spans: &[Span], phase: Phase) -> u64 {
    spans.iter().filter(|span| span.phase == phase).map(|span| span.to_ms - span.from_ms).sum()
}

#[cfg(test)]
mod tests {
    use octo_protocol::AgentId;
    use serde_json::{Value, json};

    use super::Phase::*;
    use super::*;

    /// The root's phases after it has been created and has had these records at these times.
    fn phases(records: &[(u64, Value)], now: Option<u64>) -> Vec<(Phase, u64, u64)> {
        let mut log = vec![(0, 0, created())];
        log.extend(records.iter().map(|(at_ms, record)| (0, *at_ms, record.clone())));
        phases_of(0, &log, now)
    }

    fn phases_of(
        agent: u32,
        log: &[(u32, u64, Value)],
        now: Option<u64>,
    ) -> Vec<(Phase, u64, u64)> {
        let (mut roster, mut timeline) = (Roster::default(), Timeline::default());
        for (agent, at_ms, record) in log {
            let (seq, record) = (roster.seq + 1, serde_json::from_value(record.clone()).unwrap());
            let entry = Entry { seq, at_ms: *at_ms, agent: AgentId(*agent), record };
            roster.apply_entry(&entry);
            timeline.apply(&entry, &roster);
        }
        let spans = timeline.spans(roster.get(AgentId(agent)).unwrap(), timeline.length_ms(now));
        spans.iter().map(|span| (span.phase, span.from_ms, span.to_ms)).collect()
    }

    fn created() -> Value {
        json!({"type": "created", "agent_type": "root", "label": "", "prefix": 0,
            "model": {"provider": "p", "model": "m"}, "power": {"read_only": false, "allowed": []}})
    }

    fn opened() -> Value {
        json!({"type": "turn_opened", "background": false})
    }

    fn running() -> Value {
        json!({"type": "turn_running", "context_window": 1})
    }

    #[test]
    fn a_turn_is_split_by_what_it_waits_for() {
        let reply = json!({"type": "reply", "by": {"provider": "p", "model": "m"}, "stop": "finished",
            "usage": octo_protocol::Usage::default(),
            "blocks": [{"call": {"id": "a", "name": "terminal", "arguments": "{}"}}]});
        let asked = json!({"type": "asked", "wish": "", "subject": {"other": ""}, "flag": ""});
        let ended =
            json!({"type": "call_ended", "result": {"call_id": "a", "text": ""}, "facts": {}});
        let answered = json!({"type": "answered", "question": 5, "answer": "once"});
        let log = [
            (100, opened()),
            (110, running()),
            (150, reply),
            (155, asked),
            (175, answered),
            (200, ended),
        ];
        assert_eq!(
            phases(&log, Some(230)),
            [
                (Queued, 0, 10),
                (Model, 10, 50),
                (Tools, 50, 55),
                (Approval, 55, 75),
                (Tools, 75, 100),
                (Model, 100, 130)
            ]
        );
    }

    #[test]
    fn a_child_that_started_early_is_drawn_from_its_start() {
        let log = [
            (0, 1_000, created()),
            (0, 1_000, opened()),
            (0, 1_100, running()),
            (1, 1_030, created()),
            (1, 1_030, opened()),
            (1, 1_030, running()),
        ];
        assert_eq!(phases_of(1, &log, Some(1_120)), [(Model, 30, 120)]);
    }

    #[test]
    fn time_at_rest_or_after_a_crash_takes_no_room() {
        let suspended = |by_user| json!({"type": "turn_suspended", "by_user": by_user});
        let resumed = || json!({"type": "turn_resumed"});
        let log = [
            (0, opened()),
            (10, suspended(true)),
            (5_000, resumed()),
            (5_020, running()),
            (9_000, suspended(false)),
            (9_500, resumed()),
        ];
        assert_eq!(
            phases(&log, Some(9_505)),
            [(Queued, 0, 10), (Queued, 10, 30), (Queued, 30, 35)]
        );
    }
}
