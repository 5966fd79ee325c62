//! Where a child's records wait while the reply that asks for it may still be discarded.

use std::sync::Arc;

use octo_protocol::{AgentId, Entry, Live, Record, Tally, now_ms};
use parking_lot::Mutex;
use tokio::sync::SetOnce;

use crate::ledger::{Origin, Turn};

pub struct Provisional {
    /// `None` once confirmed.
    held: Mutex<Option<Held>>,
    confirmed: SetOnce<()>,
}

pub struct Held {
    pub entries: Vec<Entry>,
    /// What has streamed since the latest entry, with runs of deltas joined.
    pub live: Vec<Live>,
    turn: Turn,
}

/// Waits until an agent is in the log, which for a discarded child is never.
pub(super) async fn confirmed(early: &Option<Arc<Provisional>>) {
    if let Some(provisional) = early {
        provisional.confirmed.wait().await;
    }
}

impl Provisional {
    pub fn new() -> Self {
        let turn = Turn::new(0, false, Origin::default(), true);
        let held = Some(Held { entries: Vec::new(), live: Vec::new(), turn });
        Self { held: Mutex::new(held), confirmed: SetOnce::new() }
    }

    /// Gives what was held. Later records belong in the log.
    pub fn confirm(&self) -> Option<Held> {
        let _ = self.confirmed.set(());
        self.held.lock().take()
    }

    /// Of the records held. `None` once confirmed.
    pub fn tally(&self) -> Option<Tally> {
        self.held.lock().as_ref().map(|held| held.turn.tally.clone())
    }

    /// Keeps a record, as an entry with no number yet. `None` once confirmed.
    pub(super) fn hold(&self, agent: AgentId, record: &Record) -> Option<Entry> {
        let mut held = self.held.lock();
        let Held { entries, live, turn } = held.as_mut()?;
        live.clear();
        let entry = Entry { seq: 0, at_ms: now_ms(), agent, record: record.clone() };
        turn.apply(&entry);
        entries.push(entry.clone());
        Some(entry)
    }

    /// Keeps a live event, or gives it back once confirmed.
    pub(super) fn hold_live(&self, next: Live) -> Option<Live> {
        let mut held = self.held.lock();
        let Some(Held { live, .. }) = held.as_mut() else { return Some(next) };
        match (live.last_mut(), &next) {
            (Some(Live::TextDelta { text }), Live::TextDelta { text: more })
            | (Some(Live::ReasoningDelta { text }), Live::ReasoningDelta { text: more }) => {
                *text += more
            }
            _ => live.push(next),
        }
        None
    }
}
