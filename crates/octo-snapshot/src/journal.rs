//! The record of what turns changed. One file, replaced whole under the project's lock.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::capture::Capture;
use crate::disk::{self, Lock};
use crate::edit::Edit;
use crate::error::{At, Error, Result};
use crate::rewrite::Plan;
use crate::store::{Layout, Store};

pub const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Clone, Serialize, Deserialize)]
pub struct Turn {
    pub id: String,
    pub label: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OpenTurn {
    pub turn: Turn,
    /// The name of its file under `running`.
    pub presence: String,
}

/// What a turn changed between two captures.
#[derive(Clone, Serialize, Deserialize)]
pub struct Span {
    pub turn: Turn,
    pub started: SystemTime,
    /// The name of its list under `edits`. The list's file time is the span's age.
    pub edits: String,
    /// Changed files that may be the user's, or whose earlier state is unknown.
    pub doubtful: Vec<OsString>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Journal {
    /// Oldest first, like the other lists.
    pub done: Vec<Span>,
    pub undone: Vec<Span>,
    pub open: Vec<OpenTurn>,
    /// The latest capture, while a turn is open.
    pub last: Option<Capture>,
    /// The edits of a rewrite under way. Whoever finds them takes them back.
    pub pending: Option<String>,
}

fn path(layout: &Layout) -> PathBuf {
    layout.history.join("journal")
}

fn written(layout: &Layout, edits: &str) -> Result<SystemTime> {
    let path = layout.edits.join(edits);
    path.metadata().and_then(|file| file.modified()).at(path)
}

pub fn is_expired(time: SystemTime) -> bool {
    time.elapsed().is_ok_and(|age| age > LIFETIME)
}

impl Journal {
    /// Leaves out what has expired.
    pub fn load(layout: &Layout) -> Result<Self> {
        let path = path(layout);
        let mut journal: Self = if path.exists() { disk::load(&path)? } else { Self::default() };
        let fresh = |span: &Span| written(layout, &span.edits).is_ok_and(|time| !is_expired(time));
        journal.done.retain(fresh);
        journal.undone.retain(fresh);
        Ok(journal)
    }

    pub fn save(&self, layout: &Layout) -> Result<()> {
        disk::save(&path(layout), self)
    }
}

pub fn save_edits(layout: &Layout, edits: &[Edit]) -> Result<String> {
    let name = disk::unique_name();
    disk::save(&layout.edits.join(&name), &edits)?;
    Ok(name)
}

pub fn load_edits(layout: &Layout, name: &str) -> Result<Vec<Edit>> {
    disk::load(&layout.edits.join(name))
}

/// The sole right to change the journal and the project's files.
pub struct Locked<'a> {
    pub store: &'a Store,
    pub journal: Journal,
    _lock: Lock,
}

impl<'a> Locked<'a> {
    pub fn new(store: &'a Store) -> Result<Self> {
        let lock = Lock::exclusive(&store.layout.history)?;
        let mut locked = Self { store, journal: Journal::load(&store.layout)?, _lock: lock };
        locked.roll_back()?;
        Ok(locked)
    }

    pub fn save(&self) -> Result<()> {
        self.journal.save(&self.store.layout)
    }

    /// Carries out the plan and changes the journal, both or neither. `update` gets the name of the
    /// plan's saved edits.
    pub fn rewrite(
        &mut self,
        plan: &Plan,
        since: SystemTime,
        update: impl FnOnce(&mut Journal, String),
    ) -> Result<()> {
        let layout = &self.store.layout;
        let edits = save_edits(layout, &plan.edits)?;
        let mut next = self.journal.clone();
        update(&mut next, edits.clone());
        self.journal.pending = Some(edits.clone());
        self.save()?;
        match plan.carry_out(self.store, &edits, since).and_then(|()| next.save(layout)) {
            Ok(()) => {
                self.journal = next;
                Ok(())
            }
            Err(cause) => Err(match self.roll_back() {
                Ok(()) => cause,
                Err(rollback) => {
                    Error::Unfinished { cause: cause.into(), rollback: rollback.into() }
                }
            }),
        }
    }

    fn roll_back(&mut self) -> Result<()> {
        let Some(pending) = self.journal.pending.take() else { return Ok(()) };
        let edits = load_edits(&self.store.layout, &pending)?;
        let plan = Plan::taking_back(self.store, edits, Vec::new())?;
        // By the file system's clock, which lags the system's and also dates the folders.
        let started = written(&self.store.layout, &pending)?;
        plan.carry_out(self.store, &pending, started)?;
        self.save()
    }
}
