//! The life of turns: opened, given a slot, ended.
//!
//! A queued turn is only an entry in the ledger. It has a task, and its history is in memory,
//! only while it runs.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{self, BoxFuture};
use octo_protocol::{AgentId, Record, Status};
use tokio_util::sync::CancellationToken;

use crate::agent::{self, Ending};
use crate::checkpoints::Lease;
use crate::hub::Change;
use crate::ledger::Phase;
use crate::{workflow, worktree};

const ROOT: AgentId = AgentId::ROOT;
const TIDYING: Duration = Duration::from_millis(250);

/// A panic fails the turn alone.
pub fn guarded(turn: impl Future<Output = Ending>) -> impl Future<Output = Ending> {
    AssertUnwindSafe(turn).catch_unwind().map(|ending| {
        ending.unwrap_or_else(|panic| {
            let message = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref().copied());
            Ending::Failed(format!("a fault in octo itself: {}", message.unwrap_or("panic")))
        })
    })
}

impl Change<'_> {
    pub fn start_queued(&mut self) {
        while let Some(agent) = self.state.ledger.next_queued() {
            let needs_slot =
                self.state.ledger.turns.get(&agent).is_some_and(|turn| turn.needs_slot);
            if self.state.closing {
                self.append(agent, Record::TurnSuspended { by_user: true });
            } else if !needs_slot || self.hub.has_free_slot(self.state) {
                self.start(agent, needs_slot);
            } else {
                return;
            }
        }
    }

    fn start(&mut self, agent: AgentId, takes_slot: bool) {
        self.mark_running(agent);
        self.state.slots_taken += usize::from(takes_slot);
        let (hub, cancel) = (self.hub.clone(), CancellationToken::new());
        let is_workflow = self.state.ledger.is_workflow(agent);
        self.supervise(agent, takes_slot, cancel.clone(), move |lease| match is_workflow {
            true => guarded(workflow::run_turn(hub, agent, cancel, lease)).boxed(),
            false => guarded(agent::run_turn(hub, agent, cancel, lease)).boxed(),
        });
    }

    pub fn mark_running(&mut self, agent: AgentId) {
        let model = self.state.model_of(agent);
        let context_window = self.hub.context_window(self.state, agent, &model);
        self.append(agent, Record::TurnRunning { context_window });
    }

    /// Sees a running turn to its end, which `cancel` hastens.
    pub fn supervise(
        &mut self,
        agent: AgentId,
        has_slot: bool,
        cancel: CancellationToken,
        turn: impl FnOnce(Lease) -> BoxFuture<'static, Ending> + Send + 'static,
    ) {
        self.state.running.insert(agent, cancel.clone());
        let hub = self.hub.clone();
        tokio::spawn(async move {
            let lease = Lease::of_turn(&hub, agent);
            let ending = turn(lease.clone()).await;
            let tidy = future::join(lease.release(&hub), worktree::settle(&hub, agent));
            // Tidying goes on by itself, so a stop need not wait long for it.
            tokio::select! {
                _ = tidy => {}
                () = cancel.cancelled().then(|()| tokio::time::sleep(TIDYING)) => {}
            }
            hub.change(|change| change.finish(agent, has_slot, ending));
        });
    }

    pub fn finish(&mut self, agent: AgentId, had_slot: bool, ending: Ending) {
        self.state.slots_taken -= usize::from(had_slot);
        let interrupted =
            self.state.running.remove(&agent).is_some_and(|cancel| cancel.is_cancelled());
        let ledger = &self.state.ledger;
        let Some(Phase::Running { since }) = ledger.phase(agent) else {
            return;
        };
        // A turn that failed may never have looked at its mail, and would only fail on it again.
        // News that woke nobody before a compaction need not after it.
        let seen_up_to =
            if matches!(ending, Ending::Failed(_) | Ending::Summarised) { since } else { 0 };
        let more_to_do = ledger.newest_waiting(agent).is_some_and(|newest| newest > seen_up_to);
        let killed = ledger.is_killed(agent);
        let suspended = matches!(ending, Ending::Cancelled);
        match ending {
            _ if killed => return self.end_turn(agent, Status::Killed, None),
            Ending::Cancelled => drop(self.append(agent, Record::TurnSuspended { by_user: true })),
            Ending::Completed | Ending::Summarised => self.end_turn(agent, Status::Completed, None),
            Ending::Returned(json) => {
                self.state.ledger.turns.entry(agent).and_modify(|turn| turn.sayings.submit(&json));
                self.end_turn(agent, Status::Completed, None);
            }
            Ending::Incomplete(limit) => {
                self.end_turn(agent, Status::Incomplete, Some(limit.to_string()))
            }
            Ending::Failed(cause) => self.end_turn(agent, Status::Failed, Some(cause)),
        }
        if !agent.is_root() {
            if more_to_do && !suspended {
                self.append(agent, Record::TurnOpened { background: true, call_id: None });
            }
        } else if interrupted {
            let user_waits = self.state.ledger.user_waits();
            if std::mem::take(&mut self.state.wake_after_interrupt) || user_waits {
                self.wake_root();
            }
        } else {
            self.release_foreground();
            if more_to_do {
                self.wake_root_for_results();
            }
        }
    }

    /// Ends a turn that has no task, with whatever it has said and done so far.
    pub fn end_turn(&mut self, agent: AgentId, status: Status, cause: Option<String>) {
        let cause = cause.map(|cause| self.hub.workspace.redact(&cause).into_owned());
        if self.state.ledger.is_workflow(agent) {
            self.release_children_of(agent);
        }
        let Some(outcome) = self.state.ledger.outcome(agent, status, cause) else { return };
        self.state.bases.remove(&agent);
        let Some(turn) = self.state.ledger.turns.get(&agent) else { return };
        let response = turn.step.map(|(owner, step)| {
            (owner, workflow::response(step, agent, &outcome, turn.sayings.is_typed()))
        });
        let background = turn.background;
        self.append(agent, Record::TurnEnded(outcome));
        match response {
            Some((owner, response)) => drop(self.append(owner, response)),
            None if background => self.wake_root_for_results(),
            None => {}
        }
    }

    /// A child that is still at work when its workflow ends reports to the root.
    fn release_children_of(&mut self, workflow: AgentId) {
        for (child, phase) in self.state.ledger.serving(workflow) {
            if matches!(phase, Phase::Running { .. }) {
                self.append(child, Record::Promoted);
            } else {
                self.end_turn(child, Status::Interrupted, None);
            }
        }
    }

    /// Past the run's budget every child is about to end, so the last of them wakes the root for all.
    fn wake_root_for_results(&mut self) {
        let ledger = &self.state.ledger;
        let more_will_come = self.hub.run_budget_is_spent(self.state)
            && ledger.turns.iter().any(|(agent, turn)| {
                !agent.is_root()
                    && turn.background
                    && !matches!(turn.phase, Phase::Suspended { .. })
            });
        if !more_will_come {
            self.wake_root();
        }
    }

    /// Sees to it that the root will look at its mail and at the results it is owed.
    pub fn wake_root(&mut self) {
        match (self.state.running.get(&ROOT), self.state.ledger.phase(ROOT)) {
            _ if self.state.closing || self.state.outside_since.is_some() => {}
            (Some(cancel), _) => self.state.wake_after_interrupt |= cancel.is_cancelled(),
            (None, Some(Phase::Queued)) => {}
            (None, _) => self.open_root_turn(),
        }
    }

    /// A new turn gives up on a suspended one, but not on background work.
    fn open_root_turn(&mut self) {
        self.end_turn(ROOT, Status::Interrupted, None);
        self.append(ROOT, Record::TurnOpened { background: false, call_id: None });
        self.release_foreground();
        self.resume_suspended();
    }

    /// Nobody waits for the foreground children any more. Those that the user stopped stay stopped.
    fn release_foreground(&mut self) {
        for (agent, phase) in self.foreground_children() {
            if phase == (Phase::Suspended { by_user: true }) {
                self.end_turn(agent, Status::Interrupted, None);
            } else {
                self.move_to_background(agent);
            }
        }
    }

    pub fn move_to_background(&mut self, agent: AgentId) {
        let children = if self.state.ledger.is_workflow(agent) {
            self.state.ledger.serving(agent)
        } else {
            Vec::new()
        };
        for agent in children.into_iter().map(|(child, _)| child).chain([agent]) {
            self.append(agent, Record::Promoted);
        }
    }

    /// Suspends a queued turn, and tells a running one to stop.
    pub fn stop(&mut self, agent: AgentId) {
        match (self.state.running.get(&agent), self.state.ledger.turns.get(&agent)) {
            (Some(cancel), _) => cancel.cancel(),
            (None, Some(turn)) if turn.phase == Phase::Queued => {
                drop(self.append(agent, Record::TurnSuspended { by_user: true }))
            }
            _ => {}
        }
    }

    pub fn foreground_children(&self) -> Vec<(AgentId, Phase)> {
        let turns =
            self.state.ledger.turns.iter().filter(|(agent, turn)| {
                !agent.is_root() && !turn.background && turn.step.is_none()
            });
        turns.map(|(agent, turn)| (*agent, turn.phase)).collect()
    }

    pub fn resume_suspended(&mut self) {
        let turns = self
            .state
            .ledger
            .turns
            .iter()
            .filter(|(_, turn)| matches!(turn.phase, Phase::Suspended { .. }));
        let outside = self.state.outside_since.is_some();
        for agent in turns
            .map(|(agent, _)| *agent)
            .filter(|agent| !(outside && agent.is_root()))
            .collect::<Vec<_>>()
        {
            self.append(agent, Record::TurnResumed);
        }
    }

    /// Records that the turns and commands of a process that ended without closing are not alive.
    pub fn recover(&mut self) {
        let turns = self
            .state
            .ledger
            .turns
            .iter()
            .filter(|(_, turn)| !matches!(turn.phase, Phase::Suspended { .. }));
        let unfinished: Vec<_> = turns.map(|(agent, _)| *agent).collect();
        // Nothing may start before the user asks for it, not even a wake-up.
        self.state.closing = true;
        // Newest first, so that a killed workflow finds none of its children running.
        for agent in unfinished.into_iter().rev() {
            if self.state.ledger.is_killed(agent) {
                self.end_turn(agent, Status::Killed, None);
            } else {
                self.append(agent, Record::TurnSuspended { by_user: false });
            }
        }
        self.abandon_jobs();
        self.state.closing = false;
    }
}
