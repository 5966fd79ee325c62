//! `terminal`, `terminal_output` and `terminal_kill`.

mod call;
mod environment;
mod hint;
mod jobs;
mod running;
mod slots;
mod temp;

use std::sync::Arc;
use std::time::Duration;

use octo_sandbox::Loopback;
use tokio_util::sync::CancellationToken;

pub use call::Terminal;
pub use jobs::Follow;

/// Set in every command of a child, so that an octo started there refuses to run agents.
pub const CHILD_MARKER: &str = "OCTO_SUB_AGENT";
const MOST_SECONDS: f64 = 7200.0;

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

/// A call's seconds. Models often give milliseconds, with which a stuck command would hold its
/// agent for hours.
fn seconds(name: &str, given: Option<f64>) -> Result<Option<Duration>, String> {
    match given.filter(|&given| given > 0.0) {
        Some(given) if given > MOST_SECONDS => Err(format!(
            "Nothing was done: `{name}` is in seconds, and at most {MOST_SECONDS}. If you meant \
             milliseconds, give {}.",
            given / 1000.0
        )),
        given => Ok(given.map(Duration::from_secs_f64)),
    }
}
