//! One agent's open turn.

use octo_protocol::{AgentId, Entry, Facts, Record, Seq, Source, Tally, text};
use octo_workflow::Response;

use crate::report::Sayings;

pub struct Turn {
    /// Its `TurnOpened`.
    pub opened: Seq,
    pub background: bool,
    pub phase: Phase,
    pub tally: Tally,
    pub sayings: Sayings,
    pub origin: Origin,
    /// The workflow and step that this turn serves. Its result goes there, and not to the root.
    pub step: Option<(AgentId, u32)>,
    /// A workflow's: how many steps have begun, and the responses in the order that they came.
    pub steps: u32,
    pub responses: Vec<Response>,
    /// The root and workflows take no slot, since they mostly wait for those that do.
    pub needs_slot: bool,
}

/// The user's request that a turn goes back to. Undo takes back all the work of one.
#[derive(Clone, Default)]
pub struct Origin {
    pub seq: Seq,
    pub label: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Queued,
    Running { since: Seq },
    Suspended { by_user: bool },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Slotless,
    Foreground,
    Background,
}

impl Turn {
    pub fn new(opened: Seq, background: bool, origin: Origin, needs_slot: bool) -> Self {
        Self {
            opened,
            background,
            phase: Phase::Queued,
            tally: Tally::default(),
            sayings: Sayings::default(),
            origin,
            step: None,
            steps: 0,
            responses: Vec::new(),
            needs_slot,
        }
    }

    pub fn serves(&self, workflow: AgentId) -> bool {
        self.step.is_some_and(|(owner, _)| owner == workflow)
    }

    /// Where it stands in the queue.
    pub(super) fn place(&self, agent: AgentId) -> (Rank, Seq, AgentId) {
        let rank = match (!self.needs_slot, self.background) {
            (true, _) => Rank::Slotless,
            (false, false) => Rank::Foreground,
            (false, true) => Rank::Background,
        };
        (rank, self.opened, agent)
    }

    pub fn apply(&mut self, entry: &Entry) {
        match &entry.record {
            Record::TurnResumed => self.phase = Phase::Queued,
            Record::TurnRunning { .. } => self.phase = Phase::Running { since: entry.seq },
            Record::TurnSuspended { by_user } => {
                self.phase = Phase::Suspended { by_user: *by_user }
            }
            Record::Promoted => self.background = true,
            Record::Input { parts } if !entry.agent.is_root() => {
                let direct = parts.iter().filter(|part| part.from == Source::User);
                self.tally.from_user.extend(direct.map(|part| text::one_line(&part.text, 300)));
            }
            Record::Reply(reply) => {
                self.tally.requests += 1;
                self.tally.usage += reply.usage;
                self.sayings.add(reply);
            }
            Record::Spent(usage) => self.tally.usage += *usage,
            Record::StepBegan { step, .. } => self.steps = step + 1,
            Record::StepEnded { step, child, result } => {
                let agent_id = child.map(|child| child.to_string());
                self.responses.push(Response { step: *step, agent_id, result: result.clone() });
            }
            Record::CallEnded {
                facts: Facts { change, command, refusal, submitted, .. }, ..
            } => {
                submitted.iter().for_each(|json| self.sayings.submit(json));
                self.tally.calls += 1;
                self.tally.commands += u32::from(*command);
                self.tally.changed.extend(change.iter().map(|change| change.path.clone()));
                self.tally.refusals.extend(refusal.clone());
            }
            _ => {}
        }
    }
}
