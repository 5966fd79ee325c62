//! A viewer's stream of events. A slow viewer slows no agent and grows no queue.

use std::collections::VecDeque;
use std::sync::Arc;

use octo_protocol::{Entry, Event, Seq};
use octo_store::{Log, Selection};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use crate::blocking::blocking;

pub struct Feed {
    log: Log,
    events: Receiver<(Seq, Event)>,
    /// The last entry given out.
    seq: Seq,
    /// Whether entries are missing between `seq` and what `events` holds.
    behind: bool,
    backlog: VecDeque<Entry>,
}

impl Feed {
    pub(crate) fn new(log: Log, events: Receiver<(Seq, Event)>, seq: Seq, behind: bool) -> Self {
        Self { log, events, seq, behind, backlog: VecDeque::new() }
    }

    /// Cancel-safe. `None` once the session is closed, or its store has failed under a late viewer.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            if let Some(entry) = self.backlog.pop_front() {
                self.seq = entry.seq;
                return Some(Event::Entry(Arc::new(entry)));
            }
            if self.behind {
                self.log.committed().await.ok()?;
                let (log, selection) =
                    (self.log.clone(), Selection { agent: None, after: self.seq });
                self.backlog =
                    blocking(move || log.store().page(log.id(), selection)).await.ok()?.into();
                self.behind = !self.backlog.is_empty();
                continue;
            }
            match self.events.recv().await {
                Ok((seq, event @ Event::Entry(_))) if seq > self.seq => {
                    self.seq = seq;
                    return Some(event);
                }
                Ok((seq, event @ Event::Live { .. })) if seq == self.seq => return Some(event),
                Ok(_) => {}
                Err(RecvError::Lagged(_)) => {
                    (self.events, self.behind) = (self.events.resubscribe(), true)
                }
                Err(RecvError::Closed) => return None,
            }
        }
    }
}
