//! The agent loop, for the root and its children alike.

mod compaction;
mod history;
mod host;
mod input;
mod position;
mod provisional;
mod repetition;
mod request;
mod round;

use std::sync::Arc;

use octo_protocol::{AgentId, Entry, Limit, Prefix, Profile, Record, Stop};
use octo_store::StoreError;
use octo_tools::Toolbelt;
use tokio_util::sync::CancellationToken;

use crate::checkpoints::Lease;
use crate::delegation::Delegator;
use crate::hub::Hub;
use crate::ledger::Origin;
use crate::{EngineError, worktree};
use history::{History, Past};
pub use host::CallHost;
use position::Position;
pub use provisional::Provisional;
pub use round::Settled;

pub enum Ending {
    Completed,
    /// A workflow's script gave this value, as JSON.
    Returned(String),
    /// The turn did no more than compact, as the user asked.
    Summarised,
    Incomplete(Limit),
    Failed(String),
    /// Calls that did not start stay open, so that the turn can go on later.
    Cancelled,
}

impl From<StoreError> for Ending {
    fn from(error: StoreError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<EngineError> for Ending {
    fn from(error: EngineError) -> Self {
        Self::Failed(error.to_string())
    }
}

/// A step of a turn, which may end it.
type Step<T = ()> = Result<T, Ending>;

struct Agent {
    hub: Arc<Hub>,
    id: AgentId,
    cancel: CancellationToken,
    history: History,
    toolbelt: Arc<Toolbelt>,
    lease: Lease,
    /// For a child that started early.
    provisional: Option<Arc<Provisional>>,
}

/// All that a new child starts from.
pub struct Start {
    pub profile: Profile,
    pub prefix: Prefix,
    pub prompt: String,
}

/// Runs the agent's open turn from wherever its log says it is.
pub async fn run_turn(
    hub: Arc<Hub>,
    id: AgentId,
    cancel: CancellationToken,
    lease: Lease,
) -> Ending {
    let turn = async {
        let compact_only = id.is_root() && std::mem::take(&mut hub.state().compact_only);
        let past = Past::load(&hub, id).await?;
        let power = past.profile()?.power.clone();
        let mut workspace = hub.workspace.clone();
        if power.isolated {
            // A fresh worktree is news, which would make a child that was done speak again.
            end_if_done(&hub, id, past.profile()?, &past.position)?;
            let entered = cancel
                .run_until_cancelled(worktree::enter(&hub, id))
                .await
                .ok_or(Ending::Cancelled)?;
            workspace = entered.map_err(Ending::Failed)?;
        }
        let toolbelt = Arc::new(Toolbelt::new(workspace, id, power));
        past.files_seen().for_each(|facts| toolbelt.recall(facts));
        let history = History::new(&hub, id, past)?;
        let mut agent = Agent { hub, id, cancel, history, toolbelt, lease, provisional: None };
        if compact_only {
            agent.finish_round(agent.delegator()).await?;
            return agent.compact(false).await.and(Err(Ending::Summarised));
        }
        agent.run().await
    };
    turn.await.err().unwrap_or(Ending::Completed)
}

/// Runs the first turn of a read-only child that is not in the log yet. Until it is, the child
/// asks the model and reads files; anything else waits.
pub async fn run_early(
    hub: Arc<Hub>,
    id: AgentId,
    Start { profile, prefix, prompt }: Start,
    provisional: Arc<Provisional>,
    cancel: CancellationToken,
) -> Ending {
    let turn = async {
        let toolbelt = Arc::new(Toolbelt::new(hub.workspace.clone(), id, profile.power.clone()));
        let (model, prompt) = (profile.model.clone(), hub.workspace.redact(&prompt).into_owned());
        let history = History::behind(&prefix, &hub, model, Past::opening(profile, prompt))?;
        drop(prefix);
        let (lease, provisional) = (Lease::new(Origin::default()), Some(provisional));
        Agent { hub, id, cancel, history, toolbelt, lease, provisional }.run().await
    };
    turn.await.err().unwrap_or(Ending::Completed)
}

impl Agent {
    async fn run(&mut self) -> Step {
        self.gather_siblings().await;
        let mut delegator = self.delegator();
        loop {
            self.finish_round(delegator).await?;
            end_if_done(&self.hub, self.id, &self.history.profile, &self.history.position)?;
            if self.cancel.is_cancelled() {
                return Err(Ending::Cancelled);
            }
            self.take_input().await?;
            if self.is_near_window() {
                self.compact(false).await?;
            }
            delegator = self.delegator();
            self.take_reply(&mut delegator).await?;
        }
    }

    fn delegator(&self) -> Delegator {
        Delegator::new(self.hub.clone(), self.id, self.cancel.clone(), self.lease.clone())
    }

    fn append(&self, record: Record) -> Arc<Entry> {
        let held = self.provisional.as_ref().and_then(|it| it.hold(self.id, &record));
        held.map_or_else(|| self.hub.append(self.id, record), Arc::new)
    }

    fn record(&mut self, record: Record) {
        let entry = self.append(record);
        self.history.apply(&entry);
    }
}

/// Ends a turn whose latest round was its last.
fn end_if_done(hub: &Hub, id: AgentId, profile: &Profile, position: &Position) -> Step {
    let mail_waits = || hub.state().ledger.newest_waiting(id).is_some();
    match (position.limit, &position.unanswered_stop) {
        _ if position.round.is_some() => Ok(()),
        (Some(limit), Some(_)) => Err(Ending::Incomplete(limit)),
        (None, Some(_)) if position.submitted && !mail_waits() => Err(Ending::Completed),
        (None, Some(Stop::Finished)) if !position.had_calls && !mail_waits() => {
            match profile.schema {
                None => Err(Ending::Completed),
                Some(_) if position.reminded => Err(Ending::Incomplete(Limit::NoResult)),
                Some(_) => Ok(()),
            }
        }
        (None, Some(Stop::Refused(why))) if !mail_waits() => {
            Err(Ending::Failed(format!("the model declined: {why}")))
        }
        _ => Ok(()),
    }
}
