//! Waiting for a condition instead of for a time.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

/// Long enough for a loaded machine: only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(60);

/// Waits until `condition` holds, and panics with `what` if it never does.
pub async fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "waited {PATIENCE:?} in vain until {what}");
        sleep(Duration::from_millis(10)).await;
    }
}

/// Shut until a test opens it, then open for good.
#[derive(Clone, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub fn opened(&self) -> impl Future<Output = ()> + Send + use<> {
        let gate = self.0.clone();
        async move {
            gate.subscribe().wait_for(|open| *open).await.expect("the sender is held here");
        }
    }
}
