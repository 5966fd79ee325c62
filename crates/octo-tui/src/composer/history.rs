//! Earlier messages, for the arrow keys. The store has them already, so no file is kept.

use std::path::Path;

use octo_protocol::{AgentId, Record, Source};
use octo_store::{Selection, Store, StoreError};

const SESSIONS: u32 = 10;

#[derive(Default)]
pub struct History {
    /// Oldest first.
    entries: Vec<String>,
    /// How far back the one on show is. At 0 it is the draft.
    back: usize,
    draft: String,
    pub has_stored: bool,
}

impl History {
    pub fn add(&mut self, text: &str) {
        self.entries.push(text.into());
        self.entries.dedup();
        self.back = 0;
    }

    pub fn add_stored(&mut self, older: Vec<String>) {
        self.entries.splice(0..0, older);
        self.entries.dedup();
        self.has_stored = true;
    }

    pub fn is_browsing(&self) -> bool {
        self.back > 0
    }

    /// The text to show in place of `shown`, if there is one in that direction.
    pub fn step(&mut self, up: bool, shown: String) -> Option<String> {
        let back = if up { self.back + 1 } else { self.back.checked_sub(1)? };
        let place = self.entries.len().checked_sub(back)?;
        if std::mem::replace(&mut self.back, back) == 0 {
            self.draft = shown;
        }
        Some(self.entries.get(place).unwrap_or(&self.draft).clone())
    }
}

/// What the user said in this directory's latest sessions, oldest first.
pub fn stored(store: &Store, cwd: &Path, before_ms: u64) -> Result<Vec<String>, StoreError> {
    let mut said = Vec::new();
    for session in store.list(Some(cwd), SESSIONS)?.iter().rev() {
        store.read(&session.id, Selection { agent: Some(AgentId::ROOT), after: 0 }, |entry| {
            if let Record::Mail { from: Source::User, text, .. } = entry.record {
                said.extend((entry.at_ms < before_ms).then_some(text));
            }
        })?;
    }
    Ok(said)
}
