//! The agent loop, for the root and its children alike.

mod compaction;
mod history;
mod host;
mod input;
mod position;
mod repetition;
mod round;

use std::sync::Arc;

use octo_model::{Conversation, ModelError, Progress, ToolUse};
use octo_protocol::{AgentId, Limit, Live, Profile, Record, Reply, Stop};
use octo_store::StoreError;
use octo_tools::Toolbelt;
use tokio_util::sync::CancellationToken;

use crate::checkpoints::Lease;
use crate::hub::Hub;
use crate::{EngineError, worktree};
use history::{History, Past};
pub use host::CallHost;
use position::Position;
pub use round::Settled;

/// Overflows in a row, each followed by a compaction, before a turn fails.
const MOST_OVERFLOWS: u32 = 4;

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
        let mut agent =
            Agent { history: History::new(&hub, id, past)?, hub, id, cancel, toolbelt, lease };
        if compact_only {
            agent.finish_round().await?;
            return agent.compact(false).await.and(Err(Ending::Summarised));
        }
        agent.run().await
    };
    turn.await.err().unwrap_or(Ending::Completed)
}

impl Agent {
    async fn run(&mut self) -> Step {
        self.gather_siblings().await;
        loop {
            self.finish_round().await?;
            end_if_done(&self.hub, self.id, &self.history.profile, &self.history.position)?;
            if self.cancel.is_cancelled() {
                return Err(Ending::Cancelled);
            }
            self.take_input().await?;
            if self.is_near_window() {
                self.compact(false).await?;
            }
            let reply = self.next_reply().await?;
            self.record(Record::Reply(reply));
        }
    }

    async fn next_reply(&mut self) -> Step<Reply> {
        let limit = self.history.position.limit;
        let tools = if limit.is_some() { ToolUse::Forbidden } else { ToolUse::Allowed };
        let mut overflows = 0;
        loop {
            match self.request(&self.history.conversation, tools, true).await? {
                Ok(reply) => return Ok(reply),
                Err(ModelError::Overflow { window, .. })
                    if overflows < MOST_OVERFLOWS && self.history.can_shrink() =>
                {
                    overflows += 1;
                    self.learn_window(window);
                    self.compact(true).await?;
                }
                Err(error) => {
                    return Err(
                        limit.map_or_else(|| Ending::Failed(error.to_string()), Ending::Incomplete)
                    );
                }
            }
        }
    }

    /// One model request, sent once all that it builds on is stored.
    async fn request(
        &self,
        conversation: &Conversation,
        tools: ToolUse,
        shown: bool,
    ) -> Step<Result<Reply, ModelError>> {
        self.hub.log.committed().await?;
        let (hub, id) = (&self.hub, self.id);
        let mut progress = |progress: Progress<'_>| match progress {
            Progress::Wasted(usage) => drop(hub.append(id, Record::Spent(usage))),
            Progress::Retrying { cause, wait } => {
                hub.show(
                    id,
                    Live::Retrying { cause: cause.into(), wait_ms: wait.as_millis() as u64 },
                );
            }
            _ if !shown => {}
            Progress::Text(text) => hub.show(id, Live::TextDelta { text: text.into() }),
            Progress::Reasoning(text) => hub.show(id, Live::ReasoningDelta { text: text.into() }),
            Progress::CallBegun(name) => hub.show(id, Live::CallStreaming { name: name.into() }),
        };
        self.cancel
            .run_until_cancelled(conversation.reply(tools, &mut progress))
            .await
            .ok_or(Ending::Cancelled)
    }

    fn record(&mut self, record: Record) {
        let entry = self.hub.append(self.id, record);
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
