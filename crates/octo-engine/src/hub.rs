//! What a session's agents share, and the one way to change it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use octo_catalog::Catalog;
use octo_model::Provider;
use octo_protocol::{AgentId, Answer, Entry, Event, Live, ModelId, Prefix, Record, Seq, now_ms};
use octo_snapshot::Base;
use octo_store::{Log, Selection, StoreError};
use octo_tools::Workspace;
use parking_lot::{Mutex, MutexGuard};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, broadcast, oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::blocking::blocking;
use crate::checkpoints::Checkpoints;
use crate::ledger::Ledger;
use crate::{EngineError, Feed, Settings};

/// A viewer that falls further behind than this catches up from the store.
const FEED_CAPACITY: usize = 1024;

pub struct Hub {
    pub settings: Settings,
    pub catalog: Catalog,
    pub workspace: Arc<Workspace>,
    pub log: Log,
    pub checkpoints: Checkpoints,
    /// Fixed for the process, so that siblings' prompts match across midnight.
    pub today: String,
    pub busy: watch::Sender<bool>,
    /// The store has one connection, so more readers would only be more threads waiting for it.
    readers: Semaphore,
    runtime: Handle,
    state: Mutex<State>,
}

pub struct State {
    pub ledger: Ledger,
    /// The model of a root that has no row yet.
    pub first_model: ModelId,
    /// The turns that have a task.
    pub running: HashMap<AgentId, CancellationToken>,
    pub slots_taken: usize,
    /// The project's files as they were when each queued worktree child was asked for.
    pub bases: HashMap<AgentId, Base>,
    /// From this entry on, someone outside stands in for the root, and no model is woken as one.
    pub outside_since: Option<Seq>,
    pub questions: HashMap<Seq, oneshot::Sender<Answer>>,
    /// Windows that an overflow showed to be smaller than the model table says: for all agents if
    /// the provider named the window, else for the one that was refused.
    pub learned_windows: HashMap<(ModelId, Option<AgentId>), u64>,
    /// The session's token count when the run's budget began.
    pub run_began_at: u64,
    /// Something came for the root while it was being interrupted.
    pub wake_after_interrupt: bool,
    /// The root's next turn only summarises.
    pub compact_only: bool,
    pub closing: bool,
    warned: HashSet<String>,
    watchers: HashMap<AgentId, Vec<oneshot::Sender<()>>>,
    /// Each event travels with the log's length at that moment. `None` once closed.
    events: Option<broadcast::Sender<(Seq, Event)>>,
}

/// A change in progress. Its entries are stored together or not at all.
pub struct Change<'a> {
    pub hub: &'a Arc<Hub>,
    pub state: &'a mut State,
    /// The time for a child's next entries, whose work was done before it was in the log.
    pub backdated_to: Option<u64>,
    entries: Vec<Arc<Entry>>,
}

impl Hub {
    pub fn new(settings: Settings, log: Log, ledger: Ledger, first_model: ModelId) -> Arc<Self> {
        let workspace =
            Workspace::new(settings.tools.clone(), settings.places.clone(), log.work_dir());
        ledger.approvals.iter().for_each(|rule| workspace.allow(rule.clone()));
        let state = State {
            run_began_at: ledger.roster.usage.total(),
            ledger,
            first_model,
            running: HashMap::new(),
            slots_taken: 0,
            bases: HashMap::new(),
            outside_since: None,
            questions: HashMap::new(),
            learned_windows: HashMap::new(),
            wake_after_interrupt: false,
            compact_only: false,
            closing: false,
            warned: HashSet::new(),
            watchers: HashMap::new(),
            events: Some(broadcast::Sender::new(FEED_CAPACITY)),
        };
        Arc::new(Self {
            catalog: Catalog::new(settings.places.clone()),
            checkpoints: Checkpoints::new(&settings.places),
            today: jiff::Timestamp::now().strftime("%F").to_string(),
            busy: watch::Sender::new(false),
            readers: Semaphore::new(2),
            runtime: Handle::current(),
            state: Mutex::new(state),
            settings,
            workspace,
            log,
        })
    }

    /// For looking. Never hold it over an `await`.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Makes a change, starts whatever can then run, and stores and shows the new entries.
    pub fn change<T>(self: &Arc<Self>, make: impl FnOnce(&mut Change<'_>) -> T) -> T {
        let _runtime = self.runtime.enter();
        let mut state = self.state.lock();
        let mut change =
            Change { hub: self, state: &mut state, backdated_to: None, entries: Vec::new() };
        let made = make(&mut change);
        change.start_queued();
        made
    }

    pub fn append(self: &Arc<Self>, agent: AgentId, record: Record) -> Arc<Entry> {
        self.change(|change| change.append(agent, record))
    }

    pub fn show(&self, agent: AgentId, live: Live) {
        let event = Event::Live { agent, live };
        let mut state = self.state.lock();
        state.ledger.roster.apply(&event);
        state.publish(state.ledger.roster.seq, event);
    }

    /// Waits until `look` finds something. It looks again whenever the agent's turn stops or moves.
    pub async fn wait_for<T>(&self, agent: AgentId, look: impl Fn(&State) -> Option<T>) -> T {
        loop {
            let moved = {
                let mut state = self.state.lock();
                if let Some(found) = look(&state) {
                    return found;
                }
                let (sender, moved) = oneshot::channel();
                state.watchers.entry(agent).or_default().push(sender);
                moved
            };
            let _ = moved.await;
        }
    }

    /// Waits until an agent that was told to stop has stopped.
    pub async fn stopped(&self, agent: AgentId) {
        self.wait_for(agent, |state| {
            state.running.get(&agent).is_none_or(|run| !run.is_cancelled()).then_some(())
        })
        .await;
    }

    /// Folds an agent's stored entries, all that were appended before this call included.
    pub async fn fold<T: Send + 'static>(
        &self,
        agent: AgentId,
        mut folded: T,
        apply: fn(&mut T, Entry),
    ) -> Result<T, StoreError> {
        self.log.committed().await?;
        let _reading = self.readers.acquire().await;
        let (log, selection) = (self.log.clone(), Selection { agent: Some(agent), after: 0 });
        blocking(move || {
            log.store()
                .read(log.id(), selection, |entry| apply(&mut folded, entry))
                .map(|()| folded)
        })
        .await
    }

    pub fn provider(&self, name: &str) -> Result<Arc<Provider>, EngineError> {
        self.settings.providers.get(name).map_err(|error| EngineError::Config(error.to_string()))
    }

    pub fn has_free_slot(&self, state: &State) -> bool {
        state.slots_taken < self.settings.max_sub_agents.max(1)
    }

    pub fn context_window(&self, state: &State, agent: AgentId, id: &ModelId) -> u64 {
        let learned = [None, Some(agent)].map(|who| state.learned_windows.get(&(id.clone(), who)));
        let listed =
            || self.provider(&id.provider).map_or(0, |provider| provider.context_window(&id.model));
        learned.into_iter().flatten().min().copied().unwrap_or_else(listed)
    }

    pub fn run_budget_is_spent(&self, state: &State) -> bool {
        self.settings
            .token_budget
            .is_some_and(|most| state.ledger.roster.usage.total() - state.run_began_at >= most)
    }
}

impl State {
    pub fn model_of(&self, agent: AgentId) -> ModelId {
        self.ledger.roster.get(agent).map_or(&self.first_model, |row| &*row.model).clone()
    }

    /// The events after entry `after`.
    pub fn feed(&self, log: &Log, after: Seq) -> Feed {
        let events = self
            .events
            .as_ref()
            .map_or_else(|| broadcast::channel(1).1, broadcast::Sender::subscribe);
        Feed::new(log.clone(), events, after, after < self.ledger.roster.seq)
    }

    pub fn end_feeds(&mut self) {
        self.events = None;
    }

    fn publish(&self, seq: Seq, event: Event) {
        if let Some(events) = &self.events {
            // It is no fault that nobody watches.
            let _ = events.send((seq, event));
        }
    }
}

impl Change<'_> {
    pub fn append(&mut self, agent: AgentId, record: Record) -> Arc<Entry> {
        if matches!(
            record,
            Record::TurnEnded(_)
                | Record::TurnSuspended { .. }
                | Record::Promoted
                | Record::StepEnded { .. }
        ) {
            self.state.watchers.remove(&agent);
        }
        let at_ms = self.backdated_to.filter(|_| !agent.is_root()).unwrap_or_else(now_ms);
        let entry = Arc::new(self.state.ledger.append(agent, record, at_ms));
        self.entries.push(entry.clone());
        entry
    }

    /// Where this prefix is stored, which is only once however many agents use it.
    pub fn store_prefix(&mut self, prefix: &Prefix) -> Seq {
        let known = self
            .state
            .ledger
            .prefixes
            .iter()
            .find(|(_, known)| ***known == *prefix)
            .map(|(seq, _)| *seq);
        known.unwrap_or_else(|| self.append(AgentId::ROOT, Record::Prefix(prefix.clone())).seq)
    }

    /// Tells the user each of these that this process has not yet told them.
    pub fn warn(&mut self, warnings: &[String]) {
        for text in warnings {
            if self.state.warned.insert(text.clone()) {
                self.append(AgentId::ROOT, Record::Warning { text: text.clone() });
            }
        }
    }
}

impl Drop for Change<'_> {
    // In `drop`, so that even a panic leaves no entry in the ledger that the store lacks.
    fn drop(&mut self) {
        let busy = !self.state.running.is_empty();
        if let Some(summary) = self.state.ledger.summary(busy) {
            self.hub.log.append(&self.entries, summary);
        }
        for entry in self.entries.drain(..) {
            self.state.publish(entry.seq, Event::Entry(entry));
        }
        self.hub.busy.send_if_modified(|was| std::mem::replace(was, busy) != busy);
    }
}
