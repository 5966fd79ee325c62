//! Where a child's records wait while the reply that asks for it may still be discarded.

use octo_protocol::{AgentId, Entry, Record, Tally, now_ms};
use parking_lot::Mutex;
use tokio::sync::SetOnce;

use crate::ledger::{Origin, Turn};

pub struct Provisional {
    /// `None` once confirmed.
    held: Mutex<Option<Held>>,
    confirmed: SetOnce<()>,
}

struct Held {
    entries: Vec<Entry>,
    turn: Turn,
}

impl Provisional {
    pub fn new() -> Self {
        let turn = Turn::new(0, false, Origin::default(), true);
        let held = Some(Held { entries: Vec::new(), turn });
        Self { held: Mutex::new(held), confirmed: SetOnce::new() }
    }

    pub fn is_confirmed(&self) -> bool {
        self.confirmed.initialized()
    }

    /// For a child that is discarded, this never returns.
    pub async fn confirmed(&self) {
        self.confirmed.wait().await;
    }

    /// Gives the records so far. Later ones belong in the log.
    pub fn confirm(&self) -> Vec<Entry> {
        let held = self.held.lock().take();
        let _ = self.confirmed.set(());
        held.map(|held| held.entries).unwrap_or_default()
    }

    /// Of the records held. `None` once confirmed.
    pub fn tally(&self) -> Option<Tally> {
        self.held.lock().as_ref().map(|held| held.turn.tally.clone())
    }

    /// Keeps a record, as an entry with no number yet. `None` once confirmed.
    pub(super) fn hold(&self, agent: AgentId, record: &Record) -> Option<Entry> {
        let mut held = self.held.lock();
        let Held { entries, turn } = held.as_mut()?;
        let entry = Entry { seq: 0, at_ms: now_ms(), agent, record: record.clone() };
        turn.apply(&entry);
        entries.push(entry.clone());
        Some(entry)
    }
}
