//! The cap on foreground commands, so that sixteen builds at once can't exhaust the host.

use std::fs;
use std::path::Path;
use std::time::Duration;

use tokio::sync::{Mutex, watch};

use crate::blocking::CORES;
use crate::{Settings, blocking};

/// Looks come at doubling intervals, so that a command which only waits makes room soon.
const FIRST_LOOK: Duration = Duration::from_millis(25);
const SLOWEST_LOOK: Duration = Duration::from_millis(500);
const MOST_PROCESSES: usize = 256;

#[derive(Default)]
pub struct Slots {
    /// Commands that wake up can take this past the cap.
    busy: watch::Sender<usize>,
    /// Keeps the order of arrival.
    queue: Mutex<()>,
}

pub struct Slot<'a> {
    slots: &'a Slots,
    counts: bool,
    strict: bool,
}

impl Slots {
    pub async fn take(&self, settings: &Settings) -> Slot<'_> {
        // A build uses every core by itself, so a big host needs few more slots.
        let cap = settings.max_commands.unwrap_or_else(|| (*CORES).clamp(4, 12)).max(1);
        let _first = self.queue.lock().await;
        let _ = self.busy.subscribe().wait_for(|busy| *busy < cap).await;
        let mut slot = Slot { slots: self, counts: false, strict: settings.max_commands.is_some() };
        slot.count(true);
        slot
    }
}

impl Slot<'_> {
    fn count(&mut self, counts: bool) {
        let counted = std::mem::replace(&mut self.counts, counts);
        if counted != counts {
            self.slots.busy.send_modify(|busy| *busy = if counts { *busy + 1 } else { *busy - 1 });
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.count(false);
    }
}

/// Holds the slot until it is dropped, but not while the command is seen to do nothing but wait:
/// perhaps for a command that is still queued.
pub async fn hold(mut slot: Option<Slot<'_>>, process_id: u32) -> ! {
    let (mut before, mut interval) = (0, FIRST_LOOK);
    while let Some(slot) = slot.as_mut().filter(|slot| !slot.strict) {
        tokio::time::sleep(interval).await;
        interval = SLOWEST_LOOK.min(interval * 2);
        if let Ok(Some(Load { ticks, runnable })) =
            blocking::run(move |_| Ok(load(process_id))).await
        {
            slot.count(runnable || ticks.abs_diff(before) > 2);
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
        let times = stat(format!("/proc/{id}").as_ref())?;
        let times = times.split(' ').skip(11).take(4);
        load.ticks += times.flat_map(str::parse::<u64>).sum::<u64>();
        for thread in fs::read_dir(format!("/proc/{id}/task")).ok()? {
            let thread = thread.ok()?.path();
            // A compiler's first thread sleeps while the others work.
            load.runnable = load.runnable || stat(&thread)?.starts_with(['R', 'D']);
            let children = fs::read_to_string(thread.join("children")).ok()?;
            pending.extend(children.split_whitespace().flat_map(str::parse::<u32>));
        }
    }
    None
}

/// The fields of a process or thread, from its state on.
fn stat(folder: &Path) -> Option<String> {
    Some(fs::read_to_string(folder.join("stat")).ok()?.rsplit_once(") ")?.1.to_owned())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use super::*;

    #[tokio::test]
    async fn a_command_counts_only_while_it_works() -> Result<(), Box<dyn std::error::Error>> {
        let mut shell = Command::new("bash")
            .args(["-c", "read; until read -t 0; do :; done"])
            .stdin(Stdio::piped())
            .spawn()?;
        let mut input = shell.stdin.take().ok_or("no stdin")?;
        let slots = Slots::default();
        let mut slot = Slot { slots: &slots, counts: false, strict: false };
        slot.count(true);
        let mut busy = slots.busy.subscribe();
        let rests_then_works = async {
            busy.wait_for(|busy| *busy == 0).await?;
            input.write_all(b"\n")?;
            busy.wait_for(|busy| *busy == 1).await?;
            Ok::<_, Box<dyn std::error::Error>>(())
        };
        tokio::select! {
            seen = tokio::time::timeout(Duration::from_secs(60), rests_then_works) => seen??,
            never = hold(Some(slot), shell.id()) => match never {},
        }
        assert_eq!(*slots.busy.borrow(), 0);
        drop(input);
        shell.wait()?;
        Ok(())
    }
}
