//! A read-only child that starts while the root is still writing the reply that asks for it.
//!
//! That reply may yet be cut or withdrawn, so the child is provisional: it runs in a slot, but
//! nothing of it is in the log. It becomes an ordinary child in the change that stores the reply.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use octo_protocol::{AgentId, Call, Live, Record, now_ms};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::spawn::Child;
use crate::agent::{self, Ending, Provisional};
use crate::hub::{Change, Hub, State};
use crate::supervisor::guarded;

/// Dropped unconfirmed, it leaves only its cost, on the root's account. That takes the hub's lock.
pub struct HeadStart {
    hub: Arc<Hub>,
    call: Call,
    /// The id that it will get, unless something else is created first.
    id: AgentId,
    began_ms: u64,
    slot: Slot,
    provisional: Arc<Provisional>,
    cancel: CancellationToken,
    /// `None` once confirmed.
    work: Option<(Child, JoinHandle<Ending>)>,
}

/// The slot of a provisional child, which its end, its confirmation or its drop takes over.
#[derive(Clone)]
struct Slot(Arc<AtomicBool>);

impl Slot {
    fn take(&self) -> bool {
        self.0.swap(false, Ordering::Relaxed)
    }

    fn free(&self, change: &mut Change<'_>) {
        change.state.slots_taken -= usize::from(self.take());
    }
}

impl HeadStart {
    /// `ahead` is how many of the reply's children have started already.
    pub fn begin(hub: &Arc<Hub>, child: Child, call: Call, ahead: u32) -> Option<Self> {
        let id = hub.change(|change| {
            may_begin(hub, change.state, ahead).then(|| {
                change.state.slots_taken += 1;
                AgentId(change.state.ledger.next_id().0 + ahead)
            })
        })?;
        let (provisional, cancel) = (Arc::new(Provisional::new()), CancellationToken::new());
        let turn =
            agent::run_early(hub.clone(), id, child.start(), provisional.clone(), cancel.clone());
        let (hub, slot) = (hub.clone(), Slot(Arc::new(true.into())));
        let (its_hub, its_slot) = (hub.clone(), slot.clone());
        let task = guarded(turn).inspect(move |_| its_hub.change(|change| its_slot.free(change)));
        let (work, began_ms) = (Some((child, tokio::spawn(task))), now_ms());
        hub.show(AgentId::ROOT, Live::HeadStart { children: ahead + 1 });
        Some(Self { hub, call, id, began_ms, slot, provisional, cancel, work })
    }

    /// Makes it the child of `call`, with what it has done so far, if that is the call it began for.
    /// Gives its id, and what has streamed of its request under way.
    pub fn confirm(
        &mut self,
        change: &mut Change<'_>,
        call: &Call,
    ) -> Option<(AgentId, Vec<Live>)> {
        let is_its_call = (&call.name, &call.arguments) == (&self.call.name, &self.call.arguments);
        if !is_its_call || change.state.ledger.next_id() != self.id {
            return None;
        }
        let ((child, task), held) = self.work.take().zip(self.provisional.confirm())?;
        change.backdated_to = Some(self.began_ms);
        let id = child.create(change, Some(&call.id), None);
        change.mark_running(id);
        change.append(id, Record::Input { parts: change.state.ledger.mail(id).to_vec() });
        for entry in held.entries {
            change.backdated_to = Some(entry.at_ms);
            change.append(id, entry.record);
        }
        let mut ending = task.map(|ending| ending.unwrap_or(Ending::Cancelled));
        match (&mut ending).now_or_never() {
            Some(ending) => change.finish(id, self.slot.take(), ending),
            None => change.supervise(id, self.slot.take(), self.cancel.clone(), |_| ending.boxed()),
        }
        change.backdated_to = None;
        Some((id, held.live))
    }
}

/// The cap bounds what one reply holds in memory and can waste. A run's budget can't count what is
/// not in the log, and a workflow would take the child's id.
fn may_begin(hub: &Hub, state: &State, ahead: u32) -> bool {
    (ahead as usize) < hub.settings.max_sub_agents
        && hub.has_free_slot(state)
        && hub.settings.token_budget.is_none()
        && !state.running.keys().any(|agent| state.ledger.is_workflow(*agent))
}

impl Drop for HeadStart {
    fn drop(&mut self) {
        let Some((_, task)) = self.work.take() else { return };
        self.cancel.cancel();
        task.abort();
        let spent = self.provisional.tally().unwrap_or_default().usage;
        self.hub.change(|change| {
            self.slot.free(change);
            if spent.total() > 0 {
                change.append(AgentId::ROOT, Record::Spent(spent));
            }
        });
    }
}
