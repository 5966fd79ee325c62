//! The root's tools for its children.

mod head_start;
pub mod result;
pub mod spawn;
mod specs;
pub mod status;

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use octo_protocol::{AgentId, Call, Entry, Record, Reply};
use octo_tools::{Output, parse_arguments};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use crate::agent::{CallHost, Settled};
use crate::checkpoints::Lease;
use crate::hub::{Change, Hub, State};
use crate::ledger::{Link, Phase};
use crate::{EngineError, control, workflow, worktree};
use head_start::HeadStart;
use specs::Verb;
pub use specs::{offers, outside_specs, polls, specs, writes};

type Running = BoxFuture<'static, Settled>;

/// Serves one round. Calls start one after another, so that ids and messages keep their order.
pub struct Delegator {
    hub: Arc<Hub>,
    caller: AgentId,
    cancel: CancellationToken,
    briefs: spawn::Briefs,
    /// In the order of their calls.
    head_starts: Vec<HeadStart>,
    lease: Lease,
}

#[derive(Deserialize)]
struct SendArguments {
    agent_id: AgentId,
    message: String,
}

#[derive(Deserialize)]
struct StatusArguments {
    agent_id: Option<AgentId>,
}

#[derive(Deserialize)]
struct TargetArguments {
    agent_id: AgentId,
}

fn at_once(output: Output) -> Running {
    ready(Some((output, None))).boxed()
}

fn arguments<T: DeserializeOwned>(call: &Call, verb: Verb) -> Result<T, String> {
    parse_arguments(call, &verb.lenient_spec())
}

impl Delegator {
    pub fn new(hub: Arc<Hub>, caller: AgentId, cancel: CancellationToken, lease: Lease) -> Self {
        Self { hub, caller, cancel, lease, briefs: Default::default(), head_starts: Vec::new() }
    }

    /// Drops all that was read or started ahead, since the files or the reply may now be different.
    pub fn start_over(&mut self) {
        self.briefs.clear();
        self.head_starts.clear();
    }

    /// Starts the child of a call whose reply is still under way, if it is one that may.
    pub async fn start_early(&mut self, call: Call) -> Option<()> {
        let verb =
            Verb::named(&call.name).filter(|verb| *verb == Verb::Spawn && self.caller.is_root())?;
        let child = self.briefs.prepare_reader(&self.hub, arguments(&call, verb).ok()?).await?;
        let ahead = self.head_starts.len() as u32;
        self.head_starts.push(HeadStart::begin(&self.hub, child, call, ahead)?);
        Some(())
    }

    pub fn has_head_starts(&self) -> bool {
        !self.head_starts.is_empty()
    }

    /// Stores a reply together with the children that started early for its `calls`, so that no
    /// crash has one without the other. The calls then rejoin them. Any others are dropped.
    pub fn confirm_with(&mut self, reply: Reply, calls: &[Call]) -> Arc<Entry> {
        let (entry, confirmed) = self.hub.change(|change| {
            let entry = change.append(self.caller, Record::Reply(reply));
            let pairs = self.head_starts.iter_mut().zip(calls);
            let confirmed: Vec<_> =
                pairs.map_while(|(early, call)| early.confirm(change, call)).collect();
            // An interrupt that came just before could not see them.
            if self.cancel.is_cancelled() {
                change.foreground_children().into_iter().for_each(|(child, _)| change.stop(child));
            }
            (entry, confirmed)
        });
        self.head_starts.clear();
        for (child, streamed) in confirmed {
            streamed.into_iter().for_each(|live| self.hub.show(child, live));
        }
        entry
    }

    pub async fn start(&mut self, call: &Call) -> Running {
        self.try_start(call).await.unwrap_or_else(|why| at_once(Output::error(why)))
    }

    async fn try_start(&mut self, call: &Call) -> Result<Running, String> {
        // No child is offered these tools. This guard does not rely on that.
        let Some(verb) = Verb::named(&call.name).filter(|_| self.caller.is_root()) else {
            return Err(format!(
                "`{}` is not available: a sub-agent cannot delegate. Do the work yourself.",
                call.name
            ));
        };
        match verb {
            Verb::Spawn => {
                let prepared = self.briefs.prepare(&self.hub, arguments(call, verb)?);
                let Some(child) = self.cancel.run_until_cancelled(prepared).await.transpose()?
                else {
                    return Ok(ready(None).boxed());
                };
                self.set_going(call, |change| {
                    child.create(change, Some(&call.id), None);
                    Ok(())
                })
            }
            Verb::Workflow => {
                let run = workflow::Run::prepare(&self.hub, arguments(call, verb)?).await?;
                self.set_going(call, |change| {
                    run.create(change, Some(&call.id));
                    Ok(())
                })
            }
            Verb::Apply => Ok(self.apply(call, arguments::<TargetArguments>(call, verb)?.agent_id)),
            Verb::Send => {
                let SendArguments { agent_id, message } = arguments(call, verb)?;
                control::check_message(&message).map_err(|error| error.to_string())?;
                self.set_going(call, |change| change.tell_child(agent_id, &message, Some(&call.id)))
            }
            Verb::Status => {
                let StatusArguments { agent_id } = arguments(call, verb)?;
                self.status(agent_id).map(at_once).map_err(|error| error.to_string())
            }
            Verb::Kill => self
                .kill(arguments::<TargetArguments>(call, verb)?.agent_id)
                .map_err(|error| error.to_string()),
        }
    }

    fn set_going(
        &self,
        call: &Call,
        act: impl FnOnce(&mut Change<'_>) -> Result<(), EngineError>,
    ) -> Result<Running, String> {
        // An interrupt cancels under the same lock, so it either sees the child or prevents it.
        let acted =
            self.hub.change(|change| if self.cancel.is_cancelled() { Ok(()) } else { act(change) });
        acted.map_err(|error| error.to_string())?;
        Ok(self.rejoin(call).unwrap_or_else(|| ready(None).boxed()))
    }

    /// The result of a call that has already had its effect, in this process or before a crash.
    pub fn rejoin(&self, call: &Call) -> Option<Running> {
        let link =
            *self.hub.state().ledger.links.get(&call.id).filter(|_| self.caller.is_root())?;
        let (agent, opened) = match link {
            Link::Steered(agent) => return Some(at_once(Output::ok(result::steered(agent)))),
            Link::Background(agent) => {
                return Some(at_once(Output::ok(result::in_background(agent))));
            }
            Link::Foreground { agent, opened } => (agent, opened),
        };
        let (hub, cancel) = (self.hub.clone(), self.cancel.clone());
        // Also after an interrupt, which stops the child too: the root is the last to be suspended.
        let stopped = move |state: &State| match state
            .ledger
            .turns
            .get(&agent)
            .filter(|turn| turn.opened == opened)
        {
            Some(turn) if turn.background => Some(Some(None)),
            Some(turn)
                if matches!(turn.phase, Phase::Suspended { .. }) && cancel.is_cancelled() =>
            {
                Some(None)
            }
            Some(_) => None,
            None => {
                Some(Some(state.ledger.owed.get(&opened).filter(|owed| !owed.background).cloned()))
            }
        };
        let wait = async move {
            Some(match hub.wait_for(agent, stopped).await? {
                Some(owed) => result::deliver(&hub, &owed).await,
                None => (Output::ok(result::promoted(agent)), None),
            })
        };
        Some(wait.boxed())
    }

    fn status(&self, only: Option<AgentId>) -> Result<Output, EngineError> {
        self.hub.change(|change| {
            only.map(|agent| change.is_killed(agent)).transpose()?;
            Ok(Output::ok(status::describe(&change.state.ledger, only)))
        })
    }

    fn apply(&self, call: &Call, agent: AgentId) -> Running {
        let host = CallHost::new(&self.hub, self.caller, call.id.clone(), Some(self.lease.clone()));
        let (hub, cancel) = (self.hub.clone(), self.cancel.clone());
        async move { Some((worktree::apply(&hub, agent, &host, &cancel).await?, None)) }.boxed()
    }

    fn kill(&self, agent: AgentId) -> Result<Running, EngineError> {
        // A foreground child's result belongs to the call that waits for it.
        let reported_here = self.hub.change(|change| {
            let first_kill = !change.is_killed(agent)?;
            let turn =
                change.state.ledger.turns.get(&agent).filter(|turn| turn.background && first_kill);
            let opened = turn.map(|turn| turn.opened);
            change.kill(agent).map(|()| opened)
        })?;
        let hub = self.hub.clone();
        let wait = async move {
            let owed = |state: &State| {
                reported_here.and_then(|opened| state.ledger.owed.get(&opened).cloned())
            };
            Some(
                match hub
                    .wait_for(agent, |state| {
                        (!state.running.contains_key(&agent)).then(|| owed(state))
                    })
                    .await
                {
                    Some(owed) => result::deliver(&hub, &owed).await,
                    None => (Output::ok(format!("{agent} is killed.")), None),
                },
            )
        };
        Ok(wait.boxed())
    }
}
