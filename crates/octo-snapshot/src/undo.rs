//! Undo and redo.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use crate::Snapshots;
use crate::changes::printable;
use crate::edit::Edit;
use crate::error::{Error, Result};
use crate::journal::{Journal, Locked, Span, load_edits, save_edits};
use crate::rewrite::Plan;
use crate::store::Store;

/// What an undo or redo did. Paths are relative to the project, and sorted.
#[derive(Clone, Debug, PartialEq)]
pub struct Undone {
    pub label: String,
    pub restored: Vec<PathBuf>,
    pub removed: Vec<PathBuf>,
    /// Changed since, with no saved state to go back to, or the last copy of such a file's content.
    pub left_alone: Vec<PathBuf>,
}

impl Undone {
    /// Why a file may be left alone.
    pub const REASONS: &str = "changed since, not in the checkpoint, or a last copy";

    /// If not, there is nothing to take back, and a redo would be of an earlier undo.
    pub fn changed_files(&self) -> bool {
        !(self.restored.is_empty() && self.removed.is_empty())
    }

    /// What happened, for the user. `verb` is "Undid" or the like.
    pub fn account(&self, verb: &str, way_back: &str) -> String {
        let (share, ending) = if self.changed_files() {
            ("the", way_back)
        } else {
            ("none of the", "No file was changed")
        };
        format!("{verb} {share} changes made for: {}\n{self}{ending}", self.label)
    }
}

impl fmt::Display for Undone {
    /// One line per file.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let reasons = format!(" ({})", Self::REASONS);
        let groups = [
            ("restored", &self.restored, ""),
            ("removed", &self.removed, ""),
            ("left alone", &self.left_alone, &reasons),
        ];
        for (verb, paths, why) in groups {
            paths.iter().try_for_each(|path| writeln!(f, "{verb:10} {}{why}", printable(path)))?;
        }
        Ok(())
    }
}

impl Snapshots {
    /// Takes back the turn that changed files last. Each call goes one turn further back.
    pub fn undo(&self) -> Result<Undone> {
        self.at_rest(Error::NothingToUndo, |locked| {
            let latest = locked.journal.done.last().ok_or(Error::NothingToUndo)?.clone();
            let taken = Taken::from_history(locked, &latest)?;
            let plan = Plan::taking_back(
                locked.store,
                taken.edits.into_values().collect(),
                taken.overwritten,
            )?;
            let undone = report(&latest, &plan, taken.doubtful);
            let span = Span { started: taken.started, doubtful: Vec::new(), ..latest };
            locked.rewrite(&plan, span.started, |journal, edits| {
                journal.done = taken.rest;
                journal.undone.extend((!plan.edits.is_empty()).then_some(Span { edits, ..span }));
            })?;
            Ok(undone)
        })
    }

    /// Takes back the latest undo. Each call goes one undo further back.
    pub fn redo(&self) -> Result<Undone> {
        self.at_rest(Error::NothingToRedo, |locked| {
            let span = locked.journal.undone.last().ok_or(Error::NothingToRedo)?.clone();
            let edits = load_edits(&self.layout, &span.edits)?;
            let plan = Plan::taking_back(locked.store, edits, Vec::new())?;
            let redone = report(&span, &plan, Vec::new());
            locked.rewrite(&plan, span.started, |journal, edits| {
                journal.undone.pop();
                journal.done.extend((!plan.edits.is_empty()).then_some(Span { edits, ..span }));
            })?;
            Ok(redone)
        })
    }

    /// Whether any of these turns was undone, and not redone.
    pub fn any_undone(&self, turns: &[String]) -> Result<bool> {
        Ok(Journal::load(&self.layout)?.undone.iter().any(|span| turns.contains(&span.turn.id)))
    }

    fn at_rest(
        &self,
        nothing: Error,
        act: impl FnOnce(&mut Locked) -> Result<Undone>,
    ) -> Result<Undone> {
        if !self.layout.git_dir.exists() {
            return Err(nothing);
        }
        let store = Store::open(&self.layout, &self.project)?;
        let mut locked = Locked::new(&store)?;
        for open in &locked.journal.open {
            if crate::presence::died(&self.layout.running.join(&open.presence))?.is_none() {
                return Err(Error::Busy(open.turn.label.clone()));
            }
        }
        locked.settle()?;
        act(&mut locked)
    }
}

/// One turn, taken out of the history.
struct Taken {
    /// Each file's edits, joined into one.
    edits: BTreeMap<OsString, Edit>,
    /// Edits that the user built on in a pause, so the file goes back no further than their version.
    overwritten: Vec<Edit>,
    doubtful: Vec<OsString>,
    started: std::time::SystemTime,
    rest: Vec<Span>,
}

impl Taken {
    fn from_history(locked: &Locked, latest: &Span) -> Result<Self> {
        let (layout, done) = (&locked.store.layout, &locked.journal.done);
        let first = done.iter().position(|span| span.turn.id == latest.turn.id).unwrap_or_default();
        let mut taken = Self {
            edits: BTreeMap::new(),
            overwritten: Vec::new(),
            doubtful: Vec::new(),
            started: done[first].started,
            rest: Vec::new(),
        };
        // An edit that another turn built on stays in the history, until that turn is undone.
        let mut built_on = BTreeSet::new();
        for span in done[first..].iter().rev() {
            let edits = load_edits(layout, &span.edits)?;
            if span.turn.id != latest.turn.id {
                built_on.extend(edits.into_iter().map(|edit| edit.path));
                taken.rest.push(span.clone());
                continue;
            }
            let (stay, go): (Vec<_>, Vec<_>) =
                edits.into_iter().partition(|edit| built_on.contains(&edit.path));
            taken
                .doubtful
                .extend(span.doubtful.iter().chain(stay.iter().map(|e| &e.path)).cloned());
            if !stay.is_empty() {
                let edits = save_edits(layout, &stay)?;
                taken.rest.push(Span { edits, doubtful: Vec::new(), ..span.clone() });
            }
            go.into_iter().for_each(|edit| taken.go_back_over(edit));
        }
        taken.rest.extend(done[..first].iter().rev().cloned());
        taken.rest.reverse();
        taken.edits.retain(|_, edit| edit.from != edit.to);
        Ok(taken)
    }

    fn go_back_over(&mut self, earlier: Edit) {
        match self.edits.get_mut(&earlier.path) {
            Some(later) if later.from == earlier.to => later.from = earlier.from,
            Some(_) => self.overwritten.push(earlier),
            None => drop(self.edits.insert(earlier.path.clone(), earlier)),
        }
    }
}

fn report(span: &Span, plan: &Plan, doubtful: Vec<OsString>) -> Undone {
    let paths = |written: bool| -> BTreeSet<PathBuf> {
        let edits = plan.edits.iter().filter(|edit| edit.to.is_some() == written);
        edits.map(|edit| PathBuf::from(&edit.path)).collect()
    };
    let (restored, removed) = (paths(true), paths(false));
    let mut left_alone = plan.blocked.clone();
    left_alone.extend(doubtful.into_iter().map(PathBuf::from));
    left_alone.retain(|path| !restored.contains(path) && !removed.contains(path));
    Undone {
        label: span.turn.label.clone(),
        restored: Vec::from_iter(restored),
        removed: Vec::from_iter(removed),
        left_alone: Vec::from_iter(left_alone),
    }
}
