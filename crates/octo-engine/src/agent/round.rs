//! Runs the calls of one reply. Reads and delegations overlap; a write or command runs alone.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, ready};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use octo_protocol::{Call, CallResult, Record, Seq};
use octo_tools::{Effect, Output};

use super::host::CallHost;
use super::provisional::confirmed;
use super::{Agent, Ending, Step};
use crate::delegation::{self, Delegator};
use crate::{prompt, schema};

/// How long a cancelled tool has to hand over what it has.
const GRACE: Duration = Duration::from_millis(600);

/// A call's result, and the child's turn that it reports. `None` leaves the call open.
pub type Settled = Option<(Output, Option<Seq>)>;

type InFlight = FuturesUnordered<BoxFuture<'static, (String, Settled)>>;

impl Agent {
    /// Gives every open call its result. Each is stored as it ends, so a crash repeats none.
    pub(super) async fn finish_round(&mut self, mut delegator: Delegator) -> Step {
        let Some(round) = &self.history.position.round else { return Ok(()) };
        let calls: Vec<(Call, Option<&str>)> =
            round.open_calls().map(|call| (call.clone(), self.bar(call))).collect();
        if !calls.iter().all(|(call, _)| self.only_reads_files(call)) {
            confirmed(&self.provisional).await;
        }
        let mut in_flight = InFlight::new();
        for (call, bar) in calls {
            let writes = self.toolbelt.effect(&call.name).is_some_and(|effect| !effect.overlaps());
            let alone = bar.is_none() && (writes || delegation::writes(&call.name));
            if alone {
                self.land(&mut in_flight).await;
                delegator.start_over();
            }
            let id = call.id.clone();
            let running = match (delegator.rejoin(&call), bar) {
                (Some(rejoined), _) => rejoined,
                (None, Some(why)) => ready(Some((Output::error(why), None))).boxed(),
                (None, None) if self.cancel.is_cancelled() => continue,
                (None, None) if delegation::offers(&call.name) => delegator.start(&call).await,
                (None, None) => {
                    match self.history.profile.schema.as_ref().filter(|_| call.name == schema::TOOL)
                    {
                        Some(schema) => ready(Some((schema::submit(schema, &call), None))).boxed(),
                        None => self.run_tool(call),
                    }
                }
            };
            in_flight.push(running.map(move |settled| (id, settled)).boxed());
            if alone {
                self.land(&mut in_flight).await;
            }
        }

        self.land(&mut in_flight).await;
        self.history.position.round.as_ref().map_or(Ok(()), |_| Err(Ending::Cancelled))
    }

    pub(super) fn only_reads_files(&self, call: &Call) -> bool {
        self.toolbelt.effect(&call.name) == Some(Effect::Read)
    }

    /// Why a call must not run.
    fn bar(&self, call: &Call) -> Option<&'static str> {
        let position = &self.history.position;
        let round = position.round.as_ref()?;
        let bars = [
            (round.begun.contains(&call.id), prompt::OUTCOME_UNKNOWN),
            (round.abandoned, prompt::NOT_RUN_INTERRUPTED),
            (position.limit.is_some(), prompt::NOT_RUN_AT_LIMIT),
        ];
        bars.into_iter().find_map(|(barred, why)| barred.then_some(why))
    }

    fn run_tool(&self, call: Call) -> BoxFuture<'static, Settled> {
        let (toolbelt, cancel) = (self.toolbelt.clone(), self.cancel.clone());
        let lease = self.toolbelt.may_change_files(&call.name).then(|| self.lease.clone());
        let host = CallHost::new(&self.hub, self.id, call.id.clone(), lease);
        let host = Arc::new(host.waiting_for(self.provisional.clone()));
        let run = async move {
            let overdue = cancel.cancelled().then(|()| tokio::time::sleep(GRACE));
            let output = tokio::select! {
                biased;
                output = AssertUnwindSafe(toolbelt.run(&call, host.clone(), &cancel)).catch_unwind() => {
                    output.unwrap_or_else(|_| Output::error("The tool crashed, which is a fault in octo."))
                }
                () = overdue => Output::error(prompt::OUTCOME_UNKNOWN),
            };
            // A call that was stopped before it changed anything can simply run when the turn goes on.
            let untouched =
                cancel.is_cancelled() && !host.has_begun() && output.facts.refusal.is_none();
            (!untouched).then_some((output, None))
        };
        run.boxed()
    }

    async fn land(&mut self, in_flight: &mut InFlight) {
        while let Some((call_id, settled)) = in_flight.next().await {
            if let Some((Output { text, is_error, image, facts }, delivers)) = settled {
                self.record(Record::CallEnded {
                    result: CallResult { call_id, text, is_error, image },
                    facts,
                    delivers,
                });
            }
        }
    }
}
