//! Someone other than a model of ours in the root's place: an MCP host, or the command line.

mod status;

use std::collections::HashSet;
use std::sync::Arc;

use octo_catalog::describe_types;
use octo_model::ToolSpec;
use octo_protocol::{AgentId, Call, CallResult, Record, Script, Seq, Status};
use octo_tools::Output;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::blocking::blocking;
use crate::checkpoints::Lease;
use crate::delegation::{self, Delegator, result};
use crate::hub::{Hub, State};
use crate::ledger::{Link, Owed, Phase};
use crate::opening::Opening;
use crate::{EngineError, workflow};

const ROOT: AgentId = AgentId::ROOT;

#[derive(Clone)]
pub struct Outside {
    hub: Arc<Hub>,
    /// The foreground turns whose calls were cancelled. Held while results are handed over, so that
    /// two calls never carry the same one.
    missed: Arc<Mutex<HashSet<Seq>>>,
}

impl Outside {
    pub(crate) fn new(hub: Arc<Hub>) -> Self {
        hub.change(|change| {
            if change.state.outside_since.is_none() {
                change.state.outside_since = Some(change.state.ledger.roster.seq);
                // Whoever waited for these is gone.
                change
                    .foreground_children()
                    .into_iter()
                    .for_each(|(agent, _)| change.move_to_background(agent));
            }
        });
        Self { hub, missed: Arc::default() }
    }

    /// The `sub_agent*` tools, with the agent types as they are now.
    pub async fn tools(&self) -> Vec<ToolSpec> {
        let catalog = self.hub.catalog.clone();
        delegation::outside_specs(&blocking(move || describe_types(&catalog.list().types)).await)
    }

    /// Runs one call, whose id must be unique in the session. A cancel ends a foreground child as
    /// `interrupted`. The results of children that nobody waits for come with a later call's.
    pub async fn call(&self, call: Call, cancel: CancellationToken) -> Output {
        let specs = delegation::outside_specs("");
        let Some(spec) = specs.iter().find(|spec| spec.name == call.name) else {
            return Output::error(format!("There is no tool `{:.80}`.", call.name));
        };
        let opening = Opening::gather(&self.hub, true).await;
        let lease = self.hub.change(|change| {
            opening.record(change);
            change.append(ROOT, Record::OutsideCall(call.clone()));
            Lease::new(change.state.ledger.origin.clone())
        });
        let (output, own) = if delegation::polls(&call.name) {
            (self.status(&call, spec, &cancel).await.unwrap_or_else(Output::error), None)
        } else {
            self.delegate(&call, &cancel, lease.clone()).await
        };
        lease.release(&self.hub).await;
        self.finish(call.id, output, own, &cancel).await
    }

    /// Gives the output, and the turn whose result is this call's to hand over.
    async fn delegate(
        &self,
        call: &Call,
        cancel: &CancellationToken,
        lease: Lease,
    ) -> (Output, Option<Seq>) {
        let mut delegator = Delegator::new(self.hub.clone(), ROOT, cancel.clone(), lease);
        let running = delegator.start(call).await;
        let link = self.hub.state().ledger.links.get(&call.id).copied();
        let cancelled = |turn| (Output::error("Cancelled."), turn);
        match link {
            Some(Link::Foreground { agent, opened }) => {
                let settled = cancel.run_until_cancelled(running).await.flatten();
                if settled.is_none() {
                    self.give_up_on(agent).await;
                }
                settled.unwrap_or_else(|| cancelled(Some(opened)))
            }
            Some(Link::Background(agent)) => {
                let text = format!(
                    "{agent} is working in the background. Its report does not come by itself: \
                     call sub_agent_status with `wait` before you finish."
                );
                (Output::ok(text), None)
            }
            _ => running.await.unwrap_or_else(|| cancelled(None)),
        }
    }

    /// Starts a workflow in the background.
    pub async fn start_workflow(&self, name: &str, script: Script) -> Result<AgentId, EngineError> {
        let run =
            workflow::Run::new(name.into(), script, true).await.map_err(EngineError::Rejected)?;
        let opening = Opening::gather(&self.hub, true).await;
        let id = self.hub.change(|change| {
            opening.record(change);
            run.create(change, None)
        });
        Ok(self.hub.log.committed().await.map(|()| id)?)
    }

    async fn give_up_on(&self, agent: AgentId) {
        self.hub.change(|change| {
            if change.state.ledger.turns.contains_key(&agent) {
                change.move_to_background(agent);
                change.stop(agent);
            }
        });
        self.hub.stopped(agent).await;
        self.hub.change(|change| {
            let suspended =
                matches!(change.state.ledger.phase(agent), Some(Phase::Suspended { .. }));
            if suspended && !change.state.closing {
                change.end_turn(agent, Status::Interrupted, None);
            }
        });
    }

    async fn finish(
        &self,
        call_id: String,
        mut output: Output,
        mut own: Option<Seq>,
        cancel: &CancellationToken,
    ) -> Output {
        let mut missed = self.missed.lock().await;
        let mut unawaited = Vec::new();
        // A caller that has cancelled reads no result, so it must carry none.
        if cancel.is_cancelled() {
            missed.extend(own.take());
        } else {
            unawaited = news(&self.hub.state(), &missed);
            unawaited.retain(|owed| Some(owed.opened) != own);
        }
        for owed in &unawaited {
            output.text = format!(
                "{}\n\n{}",
                output.text,
                result::describe(&self.hub, owed, unawaited.len()).await
            );
        }
        let result = CallResult {
            call_id,
            text: output.text.clone(),
            is_error: output.is_error,
            image: None,
        };
        let delivers = unawaited.iter().map(|owed| owed.opened).chain(own).collect();
        self.hub.append(ROOT, Record::OutsideResult { result, delivers });
        if let Err(error) = self.hub.log.committed().await {
            output.text = format!("{}\n\nThis could not be stored: {error}", output.text);
        }
        output
    }
}

/// The results that no call waits for.
fn news(state: &State, missed: &HashSet<Seq>) -> Vec<Arc<Owed>> {
    let since = state.outside_since.unwrap_or_default();
    let owed = state.ledger.owed.values();
    owed.filter(|owed| owed.background || owed.opened <= since || missed.contains(&owed.opened))
        .cloned()
        .collect()
}
