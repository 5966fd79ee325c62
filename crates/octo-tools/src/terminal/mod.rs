//! `terminal`, `terminal_output` and `terminal_kill`.

mod call;
mod environment;
mod hint;
mod jobs;
mod running;
mod slots;
mod temp;

use std::sync::Arc;

use octo_sandbox::Loopback;
use tokio_util::sync::CancellationToken;

pub use call::Terminal;
pub use jobs::Follow;

/// Set in every command of a child, so that an octo started there refuses to run agents.
pub const CHILD_MARKER: &str = "OCTO_SUB_AGENT";

/// What a session's commands have in common.
#[derive(Clone, Default)]
pub struct Shared {
    pub loopback: Loopback,
    pub temp: Arc<temp::Temp>,
    slots: Arc<slots::Slots>,
    jobs: Arc<jobs::Jobs>,
    pub closing: CancellationToken,
}

impl Shared {
    pub fn with_own_loopback(&self) -> Self {
        Self { loopback: Loopback::new(), ..self.clone() }
    }

    pub async fn shutdown(&self) {
        self.closing.cancel();
        self.jobs.reported().await;
        self.temp.remove().await;
    }
}

/// A call's seconds. Nothing needs more than a day, and far more would overflow a clock.
fn seconds(given: Option<f64>) -> Option<std::time::Duration> {
    given
        .filter(|&given| given > 0.0)
        .map(|given| std::time::Duration::from_secs_f64(given.min(86_400.0)))
}
