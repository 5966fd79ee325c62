//! `sub_agent_status` for a caller that no notice can wake, and that may have missed a result.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use octo_model::ToolSpec;
use octo_protocol::{AgentId, Call, Entry, Record, Seq};
use octo_tools::{Output, parse_arguments};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::Outside;
use crate::delegation::{result, status};
use crate::hub::State;
use crate::ledger::Owed;

const LONGEST_WAIT_SECONDS: f64 = 3600.0;

#[derive(Deserialize)]
struct Arguments {
    agent_id: Option<AgentId>,
    #[serde(default)]
    wait: f64,
}

impl Outside {
    pub(super) async fn status(
        &self,
        call: &Call,
        spec: &ToolSpec,
        cancel: &CancellationToken,
    ) -> Result<Output, String> {
        let Arguments { agent_id: only, wait } = parse_arguments(call, spec)?;
        let check = |agent| self.hub.change(|change| change.is_killed(agent));
        only.map(check).transpose().map_err(|error| error.to_string())?;
        if wait > 0.0 {
            let wait = Duration::from_secs_f64(wait.min(LONGEST_WAIT_SECONDS));
            cancel.run_until_cancelled(tokio::time::timeout(wait, self.an_ending(only))).await;
        }
        let (text, reported) = {
            let ledger = &self.hub.state().ledger;
            let is_reported = |agent: &AgentId| {
                !ledger.turns.contains_key(agent)
                    && ledger.owed.values().all(|owed| owed.agent != *agent)
            };
            (status::describe(ledger, only), only.filter(is_reported))
        };
        let Some(agent) = reported else { return Ok(Output::ok(text)) };
        let last = self.hub.fold(agent, (0, None), last_result).await;
        Ok(Output::ok(match last.map_err(|error| error.to_string())?.1 {
            Some(owed) => format!("{text}\n\n{}", result::describe(&self.hub, &owed, 1).await),
            None => text,
        }))
    }

    /// Waits until that child, or any background one, has a result, or none is at work.
    async fn an_ending(&self, only: Option<AgentId>) {
        let mut endings: FuturesUnordered<_> = {
            let missed = self.missed.lock().await;
            let state = self.hub.state();
            if only.is_none() && !super::news(&state, &missed).is_empty() {
                return;
            }
            let turns = state.ledger.turns.iter().filter(|(agent, turn)| {
                only.map_or(turn.background && !agent.is_root(), |only| only == **agent)
            });
            turns.map(|(agent, turn)| self.end_of(*agent, turn.opened)).collect()
        };
        endings.next().await;
    }

    async fn end_of(&self, agent: AgentId, opened: Seq) {
        let ended = |state: &State| {
            state.ledger.turns.get(&agent).is_none_or(|turn| turn.opened != opened).then_some(())
        };
        self.hub.wait_for(agent, ended).await
    }
}

fn last_result((opened, last): &mut (Seq, Option<Owed>), entry: Entry) {
    let (agent, ended) = (entry.agent, entry.seq);
    match entry.record {
        Record::TurnOpened { .. } => *opened = entry.seq,
        Record::TurnEnded(outcome) => {
            *last = Some(Owed { agent, opened: *opened, ended, background: true, outcome })
        }
        _ => {}
    }
}
