//! The fold from the log to what the supervisor needs: turns, mail, the queue, results still owed.

mod turn;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use octo_catalog::ToolGrant;
use octo_protocol::{
    AgentId, Answer, Entry, JobKind, Outcome, Part, Prefix, Record, Roster, Seq, Source, Status,
    text,
};
use octo_store::Summary;

use crate::report;
use turn::Rank;
pub use turn::{Origin, Phase, Turn};

#[derive(Default)]
pub struct Ledger {
    pub roster: Roster,
    /// Accepted, but not yet in the history.
    mail: HashMap<AgentId, Vec<Part>>,
    killed: HashSet<AgentId>,
    /// For each workflow, the origins of the turns in which it has taken steps.
    pub workflow_origins: HashMap<AgentId, Vec<Seq>>,
    /// The turns that have not ended.
    pub turns: BTreeMap<AgentId, Turn>,
    /// Turns that wait for a slot, the next first.
    queue: BTreeSet<(Rank, Seq, AgentId)>,
    /// Children's results that are not yet in the root's history, by their turn's `TurnOpened`.
    pub owed: BTreeMap<Seq, Arc<Owed>>,
    /// What the calls of the root's latest reply have set going, by call id.
    pub links: HashMap<String, Link>,
    pub prefixes: BTreeMap<Seq, Arc<Prefix>>,
    /// The agent types in the root's system prompt, and those announced since its last compaction.
    pub first_types: Option<HashSet<String>>,
    pub later_types: HashSet<String>,
    pub approvals: Vec<ToolGrant>,
    pub jobs_started: u32,
    /// A command that the root expected to end has ended since the root's last reply.
    pub overdue_job_ended: bool,
    pub root_outcome: Option<Outcome>,
    /// What the root now works on.
    pub origin: Origin,
}

pub struct Owed {
    pub agent: AgentId,
    /// The turn's `TurnOpened` and `TurnEnded`.
    pub opened: Seq,
    pub ended: Seq,
    pub background: bool,
    pub outcome: Outcome,
}

/// Kept so that a call which is run again after a crash finds its effect, instead of repeating it.
#[derive(Clone, Copy)]
pub enum Link {
    Steered(AgentId),
    Background(AgentId),
    /// The call waits for the turn with this `TurnOpened`.
    Foreground {
        agent: AgentId,
        opened: Seq,
    },
}

impl Ledger {
    pub fn is_workflow(&self, id: AgentId) -> bool {
        self.roster.get(id).is_some_and(|row| row.is_workflow)
    }

    pub fn is_killed(&self, id: AgentId) -> bool {
        self.killed.contains(&id)
    }

    /// `None` if the agent has no open turn.
    pub fn phase(&self, id: AgentId) -> Option<Phase> {
        self.turns.get(&id).map(|turn| turn.phase)
    }

    /// Whether the root has yet to see a message of the user.
    pub fn user_waits(&self) -> bool {
        self.mail(AgentId::ROOT).iter().any(|part| part.from == Source::User)
    }

    /// The children whose open turns serve this workflow.
    pub fn serving(&self, workflow: AgentId) -> Vec<(AgentId, Phase)> {
        let turns = self.turns.iter().filter(|(_, turn)| turn.serves(workflow));
        turns.map(|(agent, turn)| (*agent, turn.phase)).collect()
    }

    pub fn next_id(&self) -> AgentId {
        AgentId(self.roster.everyone().len() as u32)
    }

    pub fn next_queued(&self) -> Option<AgentId> {
        self.queue.first().map(|(_, _, agent)| *agent)
    }

    pub fn mail(&self, id: AgentId) -> &[Part] {
        self.mail.get(&id).map_or(&[], Vec::as_slice)
    }

    /// The newest entry that waits to join the agent's history.
    pub fn newest_waiting(&self, id: AgentId) -> Option<Seq> {
        let result =
            if id.is_root() { self.owed.values().map(|owed| owed.ended).max() } else { None };
        self.mail(id).last().and_then(|part| part.delivers).max(result)
    }

    /// Applies a record as the log's next entry.
    pub fn append(&mut self, agent: AgentId, record: Record, at_ms: u64) -> Entry {
        let entry = Entry { seq: self.roster.seq + 1, at_ms, agent, record };
        self.apply(&entry);
        entry
    }

    /// How the agent's open turn would end now.
    pub fn outcome(
        &self,
        agent: AgentId,
        status: Status,
        cause: Option<String>,
    ) -> Option<Outcome> {
        let Turn { sayings, tally, responses, .. } = self.turns.get(&agent)?;
        let report = match status {
            _ if agent.is_root() => sayings.answer(),
            // A script's own error holds what it had.
            Status::Killed | Status::Interrupted if self.is_workflow(agent) => {
                report::finished_steps(responses)
            }
            _ => sayings.report(status),
        };
        Some(Outcome { status, cause, report, tally: tally.clone() })
    }

    /// `None` until there is a root.
    pub fn summary(&self, busy: bool) -> Option<Summary> {
        let root = self.roster.root()?;
        let at_rest = if self.turns.is_empty() { root.status } else { Status::Interrupted };
        let (status, children) =
            (if busy { Status::Running } else { at_rest }, self.roster.children().len() as u32);
        Some(Summary {
            status,
            provider: root.model.provider.clone(),
            model: root.model.model.clone(),
            children,
            usage: self.roster.usage,
        })
    }

    pub fn apply(&mut self, entry: &Entry) {
        let id = entry.agent;
        if let Some(turn) = self.turns.get_mut(&id) {
            self.queue.remove(&turn.place(id));
            turn.apply(entry);
        }
        self.fold(entry);
        if let Some(turn) = self.turns.get(&id).filter(|turn| turn.phase == Phase::Queued) {
            self.queue.insert(turn.place(id));
        }
        self.roster.apply_entry(entry);
    }

    fn fold(&mut self, entry: &Entry) {
        let (id, seq) = (entry.agent, entry.seq);
        match &entry.record {
            Record::Prefix(prefix) => drop(self.prefixes.insert(seq, Arc::new(prefix.clone()))),

            Record::StepBegan { step, child, .. } => {
                let origin =
                    self.turns.get(&id).map(|turn| turn.origin.clone()).unwrap_or_default();
                if *step == 0 {
                    self.workflow_origins.entry(id).or_default().push(origin.seq);
                }
                if let Some(turn) = child.and_then(|child| self.turns.get_mut(&child)) {
                    (turn.step, turn.origin) = (Some((id, *step)), origin);
                }
            }
            Record::OutsideCall(call)
                if self.roster.root().is_some_and(|root| root.open_calls.is_empty()) =>
            {
                self.links.clear();
                self.origin = Origin { seq, label: text::call(call) };
            }
            Record::OutsideResult { delivers, .. } => {
                delivers.iter().for_each(|turn| drop(self.owed.remove(turn)))
            }
            Record::TypesShown { names } if self.first_types.is_none() => {
                self.first_types = Some(names.iter().cloned().collect());
            }
            Record::TypesShown { names } => self.later_types.extend(names.iter().cloned()),
            Record::Compacted { .. } if id.is_root() => self.later_types.clear(),
            Record::Mail { from, text, call_id } => {
                self.links.extend(call_id.clone().map(|call| (call, Link::Steered(id))));
                let part = Part { from: *from, text: text.clone(), delivers: Some(seq) };
                self.mail.entry(id).or_default().push(part);
            }
            Record::TurnOpened { background, call_id } => {
                self.open_turn(entry, *background, call_id.as_ref())
            }
            Record::TurnEnded(outcome) => self.end_turn(entry, outcome),
            Record::Killed => {
                self.killed.insert(id);
                self.mail.remove(&id);
            }
            Record::Input { parts } => {
                let delivered: HashSet<Seq> =
                    parts.iter().filter_map(|part| part.delivers).collect();
                delivered.iter().for_each(|seq| drop(self.owed.remove(seq)));
                let mut mail = self.mail.remove(&id).unwrap_or_default();
                mail.retain(|part| !part.delivers.is_some_and(|seq| delivered.contains(&seq)));
                if !mail.is_empty() {
                    self.mail.insert(id, mail);
                }
            }
            Record::Reply(_) if id.is_root() => {
                self.links.clear();
                self.overdue_job_ended = false;
            }
            Record::CallEnded { delivers: Some(result), .. } => drop(self.owed.remove(result)),
            Record::Answered { question, answer: Some(Answer::Always) } => {
                let asked = self.roster.questions.iter().find(|open| open.id == *question);
                self.approvals.extend(asked.and_then(|open| open.question.rule.clone()));
            }
            Record::Branched => self.mail.clear(),
            Record::JobEnded { id, .. } => {
                let job = self.roster.jobs.get(id);
                self.overdue_job_ended |= job.is_some_and(|job| job.kind == JobKind::Overdue);
            }
            Record::JobStarted { id, .. } => self.jobs_started = id.0,
            _ => {}
        }
    }

    fn open_turn(&mut self, entry: &Entry, background: bool, call_id: Option<&String>) {
        let (agent, opened) = (entry.agent, entry.seq);
        let link =
            if background { Link::Background(agent) } else { Link::Foreground { agent, opened } };
        self.links.extend(call_id.map(|call| (call.clone(), link)));
        let from_user = self.mail(agent).iter().find(|part| part.from == Source::User);
        let own =
            from_user.map(|part| Origin { seq: opened, label: text::one_line(&part.text, 100) });
        let origin = own.unwrap_or_else(|| self.origin.clone());
        if agent.is_root() {
            self.origin = origin.clone();
        }
        let needs_slot = !agent.is_root() && !self.is_workflow(agent);
        self.turns.insert(agent, Turn::new(opened, background, origin, needs_slot));
    }

    fn end_turn(&mut self, entry: &Entry, outcome: &Outcome) {
        let (agent, outcome) = (entry.agent, outcome.clone());
        let Some(Turn { opened, background, step, .. }) = self.turns.remove(&agent) else { return };
        if self.is_workflow(agent) {
            let orphans = self.turns.values_mut().filter(|turn| turn.serves(agent));
            orphans.for_each(|turn| turn.step = None);
        }
        if let Some(workflow) = step.and_then(|(workflow, _)| self.turns.get_mut(&workflow)) {
            workflow.tally.absorb(&outcome.tally);
            return;
        }
        if agent.is_root() {
            self.root_outcome = Some(outcome);
        } else {
            self.owed.insert(
                opened,
                Arc::new(Owed { agent, opened, ended: entry.seq, background, outcome }),
            );
        }
    }
}
