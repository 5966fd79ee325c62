//! A read-only child that starts while the root is still writing the reply that asks for it.
//!
//! That reply may yet be cut or withdrawn, so the child is provisional: it holds a slot, but nothing
//! of it is in the log. It becomes an ordinary child when the round reaches its call.

use std::sync::Arc;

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
    arguments: String,
    /// The id that it will get, unless something else is created first.
    id: AgentId,
    began_ms: u64,
    provisional: Arc<Provisional>,
    cancel: CancellationToken,
    /// `None` once confirmed.
    work: Option<(Child, JoinHandle<Ending>)>,
}

impl HeadStart {
    /// `ahead` is how many of the reply's children have started already.
    pub fn begin(hub: &Arc<Hub>, child: Child, arguments: String, ahead: u32) -> Option<Self> {
        let id = hub.change(|change| {
            may_begin(hub, change.state).then(|| {
                change.state.slots_taken += 1;
                AgentId(change.state.ledger.next_id().0 + ahead)
            })
        })?;
        let (provisional, cancel) = (Arc::new(Provisional::new()), CancellationToken::new());
        let turn =
            agent::run_early(hub.clone(), id, child.start(), provisional.clone(), cancel.clone());
        let work = Some((child, tokio::spawn(guarded(turn))));
        hub.show(AgentId::ROOT, Live::HeadStart { children: ahead + 1 });
        let began_ms = now_ms();
        Some(Self { hub: hub.clone(), arguments, id, began_ms, provisional, cancel, work })
    }

    /// Makes it the child of `call`, with what it has done so far, if that is the call it began for.
    pub fn confirm(&mut self, change: &mut Change<'_>, call: &Call) -> bool {
        let is_ours = call.arguments == self.arguments && change.state.ledger.next_id() == self.id;
        let Some((child, mut task)) = self.work.take_if(|_| is_ours) else { return false };
        change.backdated_to = Some(self.began_ms);
        let id = child.create(change, Some(&call.id), None);
        change.mark_running(id);
        change.append(id, Record::Input { parts: change.state.ledger.mail(id).to_vec() });
        for entry in self.provisional.confirm() {
            change.backdated_to = Some(entry.at_ms);
            change.append(id, entry.record);
        }
        match (&mut task).now_or_never() {
            Some(ending) => change.finish(id, true, ending.unwrap_or(Ending::Cancelled)),
            None => change.supervise(id, true, self.cancel.clone(), |_| {
                task.map(|ending| ending.unwrap_or(Ending::Cancelled)).boxed()
            }),
        }
        change.backdated_to = None;
        true
    }
}

/// A run's budget can't count what is not in the log, and a workflow would take the child's id.
fn may_begin(hub: &Hub, state: &State) -> bool {
    hub.has_free_slot(state)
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
            change.state.slots_taken -= 1;
            if spent.total() > 0 {
                change.append(AgentId::ROOT, Record::Spent(spent));
            }
        });
    }
}
