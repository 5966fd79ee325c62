//! A session as its readers see it: the stored log, folded, and what its driver knows besides.

use std::collections::{HashMap, HashSet};

use octo_protocol::{
    AgentId, AgentRow, Entry, Item, ItemKind, Record, Roster, Seq, Status, Transcript, now_ms,
};
use octo_store::{Selection, SessionInfo};
use tokio::sync::OwnedMutexGuard;

use crate::app::App;
use crate::error::{Failure, Result};
use crate::present::Draft;
use crate::runs::{Phases, Run};
use crate::timeline::Timeline;

#[derive(Clone, Copy, PartialEq)]
pub enum Driver {
    Here,
    Elsewhere,
    Nobody,
}

impl Driver {
    fn of(app: &App, id: &str) -> Self {
        let was_ours = app.drivers.claims(id);
        match app.store.is_driven(id) {
            true if was_ours || app.drivers.claims(id) => Self::Here,
            true => Self::Elsewhere,
            false => Self::Nobody,
        }
    }
}

pub struct Reading {
    pub info: SessionInfo,
    /// It is a branch, and its source has not been deleted.
    pub has_source: bool,
    pub driver: Driver,
    /// As it is to be shown: with no driver, nobody is at work.
    pub roster: Roster,
    pub transcript: Transcript,
    pub draft: Draft,
    pub timeline: Timeline,
    pub warnings: Vec<String>,
    /// A workflow's value, as JSON. Its transcript has no item for that.
    pub returned: Option<String>,
    stored: Roster,
    phases: Phases,
    /// What came of each of this agent's calls, by the entry that made it and its id.
    calls: HashMap<(Seq, String), CallLinks>,
    /// The entry that made each of its open calls.
    open_calls: HashMap<String, Seq>,
    open_turns: HashSet<AgentId>,
}

#[derive(Clone, Copy, Default)]
pub struct CallLinks {
    /// The child that the call set to work.
    pub child: Option<AgentId>,
    /// The entry that holds its result.
    pub ended: Option<Seq>,
}

impl Reading {
    pub fn new(info: SessionInfo, agent: AgentId) -> Self {
        Self {
            info,
            has_source: false,
            driver: Driver::Nobody,
            roster: Roster::default(),
            transcript: Transcript::new(agent),
            draft: Draft::default(),
            timeline: Timeline::default(),
            warnings: Vec::new(),
            returned: None,
            stored: Roster::default(),
            phases: Phases::default(),
            calls: HashMap::new(),
            open_calls: HashMap::new(),
            open_turns: HashSet::new(),
        }
    }

    /// All that is stored now. Other readers wait until it is dropped. Blocks.
    pub fn load(app: &App, info: SessionInfo, agent: AgentId) -> Result<OwnedMutexGuard<Self>> {
        let mut reading = app.readings.of(&info, agent).blocking_lock_owned();
        reading.info = info;
        reading.read_stored(app)?;
        reading.check_agent().map(|()| reading)
    }

    /// Catches up. False if the store still lacks entries that the draft comes after, so that
    /// showing it now would make a reply vanish for a moment. Blocks.
    pub fn refresh(&mut self, app: &App) -> Result<bool> {
        self.info = app.find(&self.info.id)?;
        let source = self.info.branched_from.as_ref();
        self.has_source = source.is_some_and(|point| app.store.find(&point.session).is_ok());
        let Some(held) = app.drivers.get(&self.info.id) else {
            (self.draft, self.warnings) = Default::default();
            return self.read_stored(app).and_then(|()| self.check_agent()).map(|()| true);
        };
        held.touch();
        {
            let present = held.present.borrow();
            if let Some(failure) = &present.failure {
                return Err(Failure::conflict(failure));
            }
            self.roster.clone_from(&present.roster);
            self.warnings.clone_from(&present.warnings);
            self.draft = present.draft(self.transcript.agent());
        }
        self.driver = Driver::Here;
        self.read(app, self.roster.seq)?;
        self.check_agent().map(|()| self.stored.seq == self.roster.seq)
    }

    pub fn row(&self) -> Option<&AgentRow> {
        self.roster.get(self.transcript.agent())
    }

    pub fn runs(&self) -> Vec<Run<'_>> {
        self.phases.runs(&self.roster)
    }

    /// Whether `Command::Resume` would set anything going.
    pub fn can_resume(&self) -> bool {
        let stopped = |root: &AgentRow| root.status != Status::Completed;
        !self.roster.is_busy()
            && (!self.open_turns.is_empty() || self.roster.root().is_some_and(stopped))
    }

    pub fn message(&self, index: usize) -> Result<&Item> {
        self.transcript.items.get(index).ok_or_else(|| {
            Failure::not_found(format!("session {} has no message {index}", self.info.id))
        })
    }

    pub fn links(&self, item: &Item) -> CallLinks {
        let ItemKind::Call(call) = &item.kind else { return CallLinks::default() };
        self.calls.get(&(item.seq, call.call.id.clone())).copied().unwrap_or_default()
    }

    /// Up to when the work that is still open has lasted, if it goes on.
    pub fn now_ms(&self) -> Option<u64> {
        self.roster.is_busy().then(now_ms)
    }

    fn check_agent(&self) -> Result<()> {
        match self.transcript.agent() {
            agent if agent.is_root() || self.row().is_some() => Ok(()),
            agent => Err(Failure::not_found(format!("session {} has no {agent}", self.info.id))),
        }
    }

    fn read_stored(&mut self, app: &App) -> Result<()> {
        // A driver may come or go during the read, and its work must not look cut off.
        let before = Driver::of(app, &self.info.id);
        self.read(app, Seq::MAX)?;
        self.roster.clone_from(&self.stored);
        self.driver = match Driver::of(app, &self.info.id) {
            Driver::Nobody => before,
            driver => driver,
        };
        if self.driver == Driver::Nobody {
            self.roster.show_as_interrupted();
        }
        Ok(())
    }

    fn read(&mut self, app: &App, up_to: Seq) -> Result<()> {
        if self.stored.seq < up_to {
            let (id, after) = (self.info.id.clone(), self.stored.seq);
            app.store.read(&id, Selection { agent: None, after }, |entry| {
                if entry.seq <= up_to {
                    self.apply(&entry);
                }
            })?;
        }
        Ok(())
    }

    fn apply(&mut self, entry: &Entry) {
        self.stored.apply_entry(entry);
        self.transcript.apply_entry(entry);
        self.timeline.apply(entry, &self.stored);
        self.phases.apply(entry, &self.stored);
        match entry.record {
            Record::TurnOpened { .. } => drop(self.open_turns.insert(entry.agent)),
            Record::TurnEnded(_) => drop(self.open_turns.remove(&entry.agent)),
            _ => {}
        }
        if let Record::TurnEnded(outcome) = &entry.record
            && entry.agent == self.transcript.agent()
            && self.stored.get(entry.agent).is_some_and(|row| row.is_workflow)
        {
            self.returned = (outcome.status == Status::Completed).then(|| outcome.report.clone());
        }
        self.link(entry);
    }

    fn link(&mut self, entry: &Entry) {
        let own = entry.agent == self.transcript.agent();
        match &entry.record {
            Record::Reply(reply) if own => {
                self.open_calls.extend(reply.calls().map(|call| (call.id.clone(), entry.seq)))
            }
            Record::OutsideCall(call) if own => {
                self.open_calls.insert(call.id.clone(), entry.seq);
            }
            Record::CallEnded { result, .. } | Record::OutsideResult { result, .. } if own => {
                if let Some((id, made)) = self.open_calls.remove_entry(&result.call_id) {
                    self.calls.entry((made, id)).or_default().ended = Some(entry.seq);
                }
            }
            Record::TurnOpened { call_id: Some(id), .. }
            | Record::Mail { call_id: Some(id), .. }
                if self.transcript.agent().is_root() =>
            {
                if let Some(&made) = self.open_calls.get(id) {
                    self.calls.entry((made, id.clone())).or_default().child = Some(entry.agent);
                }
            }
            _ => {}
        }
    }
}
