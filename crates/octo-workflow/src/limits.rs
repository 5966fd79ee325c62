//! What a script may use, and the guard that stops it.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

pub const MB: usize = 1024 * 1024;
pub const COMPUTE: Duration = Duration::from_secs(5);
pub const MEMORY_BYTES: usize = 256 * MB;
pub const STACK_BYTES: usize = 4 * MB;
pub const SCRIPT_BYTES: usize = MB;
pub const RESULT_BYTES: usize = 8 * MB;
pub const MESSAGE_BYTES: usize = 8 * 1024;
pub const STEPS: u32 = 100_000;
pub const AGENTS: u32 = 10_000;
pub const REQUEST_BYTES: usize = 4 * MB;
/// Requests made without a pause. They are held outside the script's own memory.
pub const BATCH_BYTES: usize = 128 * MB;
pub const LOG_ENTRY_BYTES: usize = 4 * 1024;
pub const LOG_BYTES: usize = MB;
pub const TITLE_BYTES: usize = 200;

pub fn cpu_time(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}

pub fn computed_too_long(limit: Duration) -> String {
    format!(
        "the script computed for {} s without a pause and was stopped. Look for an endless loop \
         or a runaway regular expression, and leave heavy work to an agent",
        limit.as_secs_f32()
    )
}

/// Lives on the script's thread. Once tripped it stays so, whatever the script catches.
pub struct Guard {
    compute: Duration,
    deadline: Cell<Duration>,
    cancelled: Arc<AtomicBool>,
    reason: OnceCell<String>,
}

impl Guard {
    pub fn new(compute: Duration, cancelled: Arc<AtomicBool>) -> Self {
        Self { compute, deadline: Cell::new(Duration::MAX), cancelled, reason: OnceCell::new() }
    }

    /// The thread's own CPU time counts, so a loaded machine does not trip the guard.
    pub fn begin_turn(&self) {
        self.deadline.set(cpu_time(ClockId::ThreadCPUTime).saturating_add(self.compute));
    }

    pub fn trip(&self, reason: String) {
        self.reason.get_or_init(|| reason);
    }

    pub fn reason(&self) -> Option<&String> {
        self.reason.get()
    }

    /// Looks at the clock and the run, and gives the reason to stop if there is one.
    pub fn poll(&self) -> Option<&String> {
        if self.cancelled.load(Ordering::Relaxed) {
            self.trip("the run was stopped".to_owned());
        } else if cpu_time(ClockId::ThreadCPUTime) > self.deadline.get() {
            self.trip(computed_too_long(self.compute));
        }
        self.reason()
    }
}
