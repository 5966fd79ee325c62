//! The rate gate that all requests to one provider pass, first come, first served.
//!
//! It starts wide open. A 429 pauses everyone, and narrows the gate to the requests that the
//! provider is still serving. Replies widen it again, more warily after each attempt that failed.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::backoff;

/// The most replies to wait for before widening.
const MAX_CAUTION: u64 = 32;

pub struct Gate {
    max_strikes: u32,
    state: Mutex<State>,
}

/// A place in the queue. A request may keep it for its next attempt.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

#[derive(Default)]
struct State {
    tickets: u64,
    queue: BTreeMap<Ticket, Arc<Notify>>,
    in_flight: usize,
    width: Option<usize>,
    paused_until: Option<Instant>,
    has_served: bool,
    replies_since_refusal: u64,
    caution: u64,
    /// Refusals in a row while the provider served nobody.
    strikes: u32,
    /// For each model, when the gate last gave up on all who waited for it, and the provider's words.
    /// Those who wait for another model get their own tries, since it may have a limit of its own.
    surrenders: HashMap<String, (Ticket, String)>,
}

impl State {
    fn ticket(&mut self) -> Ticket {
        self.tickets += 1;
        Ticket(self.tickets)
    }

    fn wake_first(&self) {
        if let Some(waiter) = self.queue.values().next() {
            waiter.notify_one();
        }
    }
}

impl Gate {
    pub fn new(max_strikes: u32) -> Self {
        Self { max_strikes, state: Mutex::default() }
    }

    pub fn ticket(&self) -> Ticket {
        self.state.lock().ticket()
    }

    pub fn has_served(&self) -> bool {
        self.state.lock().has_served
    }

    /// Waits for a turn. Fails, with the provider's words, if meanwhile it proves to refuse everyone.
    pub async fn enter<'a>(&'a self, ticket: Ticket, model: &'a str) -> Result<Pass<'a>, String> {
        let wake = Arc::new(Notify::new());
        let since = {
            let mut state = self.state.lock();
            state.queue.insert(ticket, wake.clone());
            state.ticket()
        };
        let _queued = Queued { gate: self, ticket };
        loop {
            let pause = {
                let mut state = self.state.lock();
                if let Some((_, words)) =
                    state.surrenders.get(model).filter(|(when, _)| *when > since)
                {
                    return Err(words.clone());
                }
                let is_next = state.queue.keys().next() == Some(&ticket);
                let pause = state.paused_until.filter(|until| *until > Instant::now());
                if is_next
                    && pause.is_none()
                    && state.width.is_none_or(|width| state.in_flight < width)
                {
                    state.in_flight += 1;
                    return Ok(Pass { gate: self, model });
                }
                pause.filter(|_| is_next)
            };
            match pause {
                Some(until) => tokio::select! {
                    biased;
                    () = wake.notified() => {}
                    () = sleep_until(until) => {}
                },
                None => wake.notified().await,
            }
        }
    }
}

/// Leaves the queue however the wait ends.
struct Queued<'a> {
    gate: &'a Gate,
    ticket: Ticket,
}

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        let mut state = self.gate.state.lock();
        state.queue.remove(&self.ticket);
        state.wake_first();
    }
}

/// The right to have one request in flight.
pub struct Pass<'a> {
    gate: &'a Gate,
    model: &'a str,
}

pub struct Pause {
    pub wait: Duration,
    /// The provider was serving nobody else, so the refusal may be about this very request.
    pub alone: bool,
}

impl Pass<'_> {
    pub fn served(self) {
        let mut state = self.gate.state.lock();
        state.has_served = true;
        state.strikes = 0;
        state.replies_since_refusal += 1;
        if state.replies_since_refusal > state.caution {
            state.width = state.width.map(|width| width + 1);
        }
    }

    /// Records a 429. `None` if the provider has refused everyone for too long.
    pub fn refused(self, retry_after: Option<Duration>, words: &str) -> Option<Pause> {
        let mut state = self.gate.state.lock();
        let others = state.in_flight - 1;
        state.width = Some(state.width.unwrap_or(others).min(others).max(1));
        match std::mem::take(&mut state.replies_since_refusal) {
            replies if replies > 4 * MAX_CAUTION => state.caution = 0,
            replies if replies > state.caution => {
                state.caution = (2 * state.caution + 1).min(MAX_CAUTION)
            }
            _ => {}
        }
        let (now, wait) = (Instant::now(), retry_after.unwrap_or_else(|| backoff(state.strikes)));
        let until = state.paused_until.unwrap_or(now).max(now + wait);
        state.paused_until = Some(until);
        state.strikes += u32::from(others == 0);
        if state.strikes > self.gate.max_strikes {
            state.strikes = 0;
            let when = state.ticket();
            state.surrenders.insert(self.model.to_owned(), (when, words.to_owned()));
            state.queue.values().for_each(|waiter| waiter.notify_one());
            return None;
        }
        Some(Pause { wait: until - now, alone: others == 0 })
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let mut state = self.gate.state.lock();
        state.in_flight -= 1;
        state.wake_first();
    }
}
