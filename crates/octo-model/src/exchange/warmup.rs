//! Lets one request write a prefix to the provider's cache, and its siblings read it.
//!
//! An entry can be read only once the response that writes it has begun, so requests that are sent
//! together would each pay for the whole prefix.

use std::collections::HashMap;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

/// The longest that a request is held. A first token usually takes a second or two.
const PATIENCE: Duration = Duration::from_secs(8);
/// Under the five minutes that an unread entry lasts.
const WARM_FOR: Duration = Duration::from_secs(270);

/// By the bytes that a request starts with.
#[derive(Default)]
pub struct Warmups(Mutex<HashMap<Bytes, State>>);

enum State {
    /// Until the sender is dropped.
    Writing(watch::Receiver<()>),
    Warm(Instant),
}

/// The turn of the request that writes. Dropped unfinished, it passes to one that waits.
pub struct Lead<'a> {
    warmups: &'a Warmups,
    head: Bytes,
    _writing: watch::Sender<()>,
}

impl Warmups {
    /// Waits while another request writes this prefix. Gives the lead if nobody has written it.
    pub async fn enter(&self, head: &Bytes) -> Option<Lead<'_>> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let mut writing = {
                let mut states = self.0.lock();
                states.retain(|_, state| match state {
                    State::Writing(writing) => writing.has_changed().is_ok(),
                    State::Warm(since) => since.elapsed() < WARM_FOR,
                });
                match states.get_mut(head) {
                    Some(State::Writing(writing)) => writing.clone(),
                    Some(State::Warm(since)) => {
                        *since = Instant::now();
                        return None;
                    }
                    None => {
                        let (sender, writing) = watch::channel(());
                        states.insert(head.clone(), State::Writing(writing));
                        return Some(Lead { warmups: self, head: head.clone(), _writing: sender });
                    }
                }
            };
            let _dropped = timeout_at(deadline, writing.changed()).await.ok()?;
        }
    }
}

impl Lead<'_> {
    /// The response has begun.
    pub fn written(self) {
        self.warmups.0.lock().insert(self.head, State::Warm(Instant::now()));
    }
}
