//! The cap on foreground commands, so that sixteen builds at once can't exhaust the host.

use std::convert::Infallible;
use std::fs;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::blocking::CORES;
use crate::{Settings, blocking};

const CHECK_EVERY: Duration = Duration::from_millis(500);
const MOST_PROCESSES: usize = 256;

#[derive(Default)]
pub struct Slots(OnceLock<Arc<Semaphore>>);

pub struct Slot {
    _permit: Option<OwnedSemaphorePermit>,
    strict: bool,
}

impl Slots {
    pub async fn take(&self, settings: &Settings) -> Slot {
        let semaphore = self.0.get_or_init(|| {
            // A build uses every core by itself, so a big host needs few more slots.
            let slots = settings.max_commands.unwrap_or_else(|| (*CORES).clamp(4, 12));
            Arc::new(Semaphore::new(slots.clamp(1, Semaphore::MAX_PERMITS)))
        });
        let permit = semaphore.clone().acquire_owned().await.ok();
        Slot { _permit: permit, strict: settings.max_commands.is_some() }
    }
}

/// Holds the slot until it is dropped, or until the command is seen to do nothing but wait:
/// perhaps for a command that is still queued.
pub async fn hold(mut slot: Option<Slot>, process_id: u32) -> Infallible {
    let mut before = 0;
    while slot.as_ref().is_some_and(|slot| !slot.strict) {
        tokio::time::sleep(CHECK_EVERY).await;
        if let Ok(Some(Load { ticks, runnable })) =
            blocking::run(move |_| Ok(load(process_id))).await
        {
            if !runnable && ticks.abs_diff(before) <= 2 {
                slot = None;
            }
            before = ticks;
        }
    }
    std::future::pending().await
}

#[derive(Default)]
struct Load {
    /// CPU time so far, in hundredths of a second.
    ticks: u64,
    /// On a busy host, a process can want the CPU and get little.
    runnable: bool,
}

/// Of a process and its descendants. `None` if it can't be told, as without `/proc`.
fn load(root: u32) -> Option<Load> {
    let (mut load, mut pending) = (Load::default(), vec![root]);
    for _ in 0..MOST_PROCESSES {
        let Some(id) = pending.pop() else { return Some(load) };
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        load.runnable |= matches!(*fields.first()?, "R" | "D");
        load.ticks +=
            fields.get(11..15)?.iter().flat_map(|ticks| ticks.parse::<u64>()).sum::<u64>();
        for thread in fs::read_dir(format!("/proc/{id}/task")).ok()? {
            let children = fs::read_to_string(thread.ok()?.path().join("children")).ok()?;
            pending.extend(children.split_whitespace().flat_map(str::parse::<u32>));
        }
    }
    None
}
