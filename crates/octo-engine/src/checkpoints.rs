//! When the project's files are recorded, so that a turn can be undone.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use octo_catalog::Places;
use octo_protocol::{AgentId, Seq, Source, text};
use octo_snapshot::{Error, Snapshots, Undone};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::blocking::blocking;
use crate::hub::Hub;
use crate::ledger::Origin;

/// A project's checkpoints and worktrees, which all its sessions share.
pub fn snapshots_of(places: &Places) -> Snapshots {
    Snapshots::new(&places.project, &data_folders(places).join(places.project_key()))
}

fn data_folders(places: &Places) -> PathBuf {
    places.octo_home.join("snapshots")
}

/// Nobody ends a turn in a project that is never opened again, so other projects' turns free it.
fn expire_abandoned(places: &Places) {
    for folder in std::fs::read_dir(data_folders(places)).into_iter().flatten().flatten() {
        // A failure is no concern of this project, and the next turn tries again.
        let _ = octo_snapshot::expire(&folder.path());
    }
}

pub struct Checkpoints {
    pub snapshots: Arc<Snapshots>,
    /// How many leases each open checkpoint has. Locked during the work, which keeps it in order.
    holders: Arc<Mutex<HashMap<String, usize>>>,
    worktrees: parking_lot::Mutex<HashMap<AgentId, Arc<Mutex<()>>>>,
}

impl Checkpoints {
    pub fn new(places: &Places) -> Self {
        Self {
            snapshots: Arc::new(snapshots_of(places)),
            holders: Arc::default(),
            worktrees: Default::default(),
        }
    }

    /// Making and counting a worktree go on after a stop, so a quick resume must wait its turn.
    pub async fn worktree_turn(&self, agent: AgentId) -> OwnedMutexGuard<()> {
        let lock = self.worktrees.lock().entry(agent).or_default().clone();
        lock.lock_owned().await
    }
}

/// One writer's share in its origin's checkpoint. It costs nothing until it is taken.
#[derive(Clone)]
pub struct Lease {
    origin: Origin,
    held: Arc<AtomicBool>,
}

impl Lease {
    pub fn new(origin: Origin) -> Self {
        Self { origin, held: Arc::default() }
    }

    pub fn of_turn(hub: &Hub, agent: AgentId) -> Self {
        Self::new(
            hub.state()
                .ledger
                .turns
                .get(&agent)
                .map(|turn| turn.origin.clone())
                .unwrap_or_default(),
        )
    }

    /// Returns once the files are recorded. If they can't be, the user is told and work goes on.
    pub async fn take(&self, hub: &Arc<Hub>) {
        let mut holders = hub.checkpoints.holders.clone().lock_owned().await;
        if self.held.swap(true, Ordering::Relaxed) {
            return;
        }
        let (hub, turn, label) = (hub.clone(), self.turn(hub), self.origin.label.clone());
        *holders.entry(turn.clone()).or_default() += 1;
        let begin = move || {
            let warning = match hub.checkpoints.snapshots.begin_turn(&turn, &label) {
                Ok(skipped) => (!skipped.files.is_empty()).then(|| skipped.to_string()),
                Err(error) => Some(uncovered(&error)),
            };
            hub.change(|change| change.warn(warning.as_slice()));
            drop(holders);
        };
        blocking(begin).await;
    }

    /// The last writer of an origin closes its checkpoint, even if this future is dropped.
    pub async fn release(&self, hub: &Arc<Hub>) {
        if !self.held.swap(false, Ordering::Relaxed) {
            return;
        }
        let (hub, turn) = (hub.clone(), self.turn(hub));
        let end = move || {
            let mut holders = hub.checkpoints.holders.blocking_lock();
            let others = holders.remove(&turn).unwrap_or(1) - 1;
            if others > 0 {
                holders.insert(turn, others);
                return;
            }
            if let Err(error) = hub.checkpoints.snapshots.end_turn(&turn) {
                hub.change(|change| change.warn(&[uncovered(&error)]));
            }
            drop(holders);
            expire_abandoned(&hub.settings.places);
        };
        blocking(end).await;
    }

    fn turn(&self, hub: &Hub) -> String {
        turn_name(hub, self.origin.seq)
    }
}

fn turn_name(hub: &Hub, origin: Seq) -> String {
    format!("{}-{origin}", hub.log.id())
}

/// Whether the user has undone the file changes of any of these origins, in any process.
pub async fn any_undone(hub: &Hub, origins: &[Seq]) -> Result<bool, String> {
    if origins.is_empty() {
        return Ok(false);
    }
    let turns: Vec<_> = origins.iter().map(|origin| turn_name(hub, *origin)).collect();
    let snapshots = hub.checkpoints.snapshots.clone();
    blocking(move || snapshots.any_undone(&turns)).await.map_err(|error| error.to_string())
}

fn uncovered(error: &Error) -> String {
    format!("undo does not cover this turn: {error}")
}

pub async fn undo(hub: &Arc<Hub>, redo: bool) -> Result<Undone, String> {
    let snapshots = hub.checkpoints.snapshots.clone();
    let undone = blocking(move || if redo { snapshots.redo() } else { snapshots.undo() }).await;
    let undone = undone.map_err(|error| error.to_string())?;
    let (verb, files) =
        (if redo { "brought back" } else { "undid" }, text::one_line(&undone.to_string(), 2_000));
    let news = format!("The user {verb} the file changes made for \"{}\": {files}", undone.label);
    hub.change(|change| {
        if change.state.ledger.roster.root().is_some() {
            change.mail(AgentId::ROOT, Source::Octo, &news, None);
        }
    });
    Ok(undone)
}
