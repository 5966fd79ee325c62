//! Every begin and end takes a capture, and what changed since the last one goes to an open turn.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::Snapshots;
use crate::capture::{Capture, Subject, capture};
use crate::changes::name_some;
use crate::edit::{self, Edit};
use crate::error::Result;
use crate::journal::{Locked, OpenTurn, Span, Turn, save_edits};
use crate::paths::covers;
use crate::presence::{self, Presence};
use crate::store::Store;
use crate::{disk, expiry, last_copy};

/// Files that a checkpoint leaves out because they are over 10 MB or unreadable.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Skipped {
    pub files: Vec<PathBuf>,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Undo does not cover files over 10 MB or unreadable: {}", name_some(&self.files))
    }
}

impl Snapshots {
    /// Call before a turn's first write or command. For a turn that is open, it does nothing.
    pub fn begin_turn(&self, turn: &str, label: &str) -> Result<Skipped> {
        let mut running = self.running.lock();
        if running.contains_key(turn) {
            return Ok(Skipped::default());
        }
        let store = Store::open(&self.layout, &self.project)?;
        let mut locked = Locked::new(&store)?;
        locked.settle()?;
        let last = match locked.journal.last.take() {
            Some(last) => last,
            None => capture(&store, Subject::Checkpoint { within_turn: false })?,
        };
        let files = last.skipped.iter().map(PathBuf::from).collect();
        let name = disk::unique_name();
        let presence = Presence::announce(&self.layout.running.join(&name))?;
        let opened = Turn { id: turn.to_owned(), label: label.to_owned() };
        locked.journal.open.push(OpenTurn { turn: opened, presence: name });
        locked.journal.last = Some(last);
        locked.save()?;
        running.insert(turn.to_owned(), presence);
        Ok(Skipped { files })
    }

    /// Call when all of a turn's writers are at rest. For a turn that is not open, it does nothing.
    /// If it fails, the turn counts as crashed.
    pub fn end_turn(&self, turn: &str) -> Result<()> {
        let mut running = self.running.lock();
        let Some(_presence) = running.remove(turn) else { return Ok(()) };
        {
            let store = Store::open(&self.layout, &self.project)?;
            let mut locked = Locked::new(&store)?;
            locked.settle()?;
            locked.close(|open| open.turn.id == turn);
            locked.save()?;
        }
        // The turn is recorded, and a clean-up that fails is tried again after the next one.
        let _ = expiry::sweep_if_due(&self.layout);
        Ok(())
    }
}

impl Locked<'_> {
    /// Books what changed since the last capture, and closes the turns whose process died.
    pub fn settle(&mut self) -> Result<()> {
        let Some(before) = self.journal.last.take() else { return Ok(()) };
        let (store, layout) = (self.store, &self.store.layout);
        let mut turns = Vec::new();
        for open in &self.journal.open {
            turns.push((open.clone(), presence::died(&layout.running.join(&open.presence))?));
        }
        let after = capture(store, Subject::Checkpoint { within_turn: true })?;
        // The latest begun of the living, else the last to die.
        if let Some((owner, died)) = turns.iter().max_by_key(|(_, died)| (died.is_none(), *died)) {
            let sides = [&before, &after].map(|side| (side.tree.as_str(), &side.permissions));
            let all = edit::with_permissions(store, sides[0], sides[1])?;
            let (edits, doubtful) = attribute(store, all, &before, &after, *died);
            if !edits.is_empty() || !doubtful.is_empty() {
                self.journal.done.push(Span {
                    turn: owner.turn.clone(),
                    started: before.started,
                    edits: save_edits(layout, &edits)?,
                    doubtful,
                });
            }
        }
        self.journal.last = Some(after);
        self.close(|open| {
            turns.iter().any(|(t, died)| t.presence == open.presence && died.is_some())
        });
        Ok(())
    }

    fn close(&mut self, closes: impl Fn(&OpenTurn) -> bool) {
        self.journal.open.retain(|open| !closes(open));
        if self.journal.open.is_empty() {
            self.journal.last = None;
        }
    }
}

/// Splits edits into those that are safe to take back and the paths of the doubtful rest.
fn attribute(
    store: &Store,
    mut edits: Vec<Edit>,
    before: &Capture,
    after: &Capture,
    died: Option<SystemTime>,
) -> (Vec<Edit>, Vec<OsString>) {
    // A file that merely stopped being ignored looks new.
    edits.retain(|edit| edit.from.is_some() || !covers(&before.ignored, &edit.path));
    let saved: BTreeSet<_> =
        edits.iter().filter_map(|e| Some(e.from.as_ref()?.blob.clone())).collect();
    let (mut safe, doubtful): (Vec<_>, Vec<_>) = edits.into_iter().partition(|edit| {
        let Some(to) = &edit.to else { return !covers(&after.skipped, &edit.path) };
        let Ok(file) = store.project.join(&edit.path).symlink_metadata() else { return true };
        let changed = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
        let after_crash = died.is_some_and(|died| SystemTime::UNIX_EPOCH + changed > died);
        // An older file with no saved state was moved here: undo would delete the only copy.
        let moved_in = edit.from.is_none()
            && !saved.contains(&to.blob)
            && file.created().is_ok_and(|made| made < before.started);
        let was_skipped = edit.from.is_none() && covers(&before.skipped, &edit.path);
        !(after_crash || moved_in || was_skipped)
    });
    let spared = last_copy::spare(&store.project, &mut safe, &doubtful);
    // Unless the loss is booked, undo would pass over this turn and take back the one before.
    let is_gone = |path: &&OsString| store.project.join(path).symlink_metadata().is_err();
    let lost = before.skipped.iter().filter(is_gone).cloned();
    (safe, doubtful.into_iter().chain(spared).map(|edit| edit.path).chain(lost).collect())
}
