//! Frees the space of expired checkpoints, removed worktrees and whatever a crash left.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::disk::{self, Lock};
use crate::error::{At, Result};
use crate::journal::{Journal, LIFETIME, is_expired, load_edits};
use crate::presence;
use crate::store::Layout;
use crate::worktree::Record;

const INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);

/// Frees the expired checkpoints of a project that is no longer worked on, unless its data folder
/// is in use. For any other project it costs one `stat`: those are swept at the end of their turns.
pub fn expire(data_dir: &Path) -> Result<()> {
    sweep_after(&Layout::new(data_dir), LIFETIME + INTERVAL)
}

pub(crate) fn sweep_if_due(layout: &Layout) -> Result<()> {
    sweep_after(layout, INTERVAL)
}

fn sweep_after(layout: &Layout, pause: Duration) -> Result<()> {
    let swept = layout.swept.metadata().and_then(|stamp| stamp.modified());
    if !swept.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > pause)) {
        return Ok(());
    }
    let Some(_alone) = Lock::if_free(&layout.root)? else { return Ok(()) };
    keep_only(&layout.scratch, |_| false)?;
    let mut roots = sweep_history(layout)?;
    for folder in disk::entries(&layout.worktrees)? {
        match Record::load(&folder)? {
            Some(record) => drop(roots.insert(record.base)),
            None => disk::remove(&folder)?,
        }
    }
    if roots.is_empty() {
        let trash = layout.scratch.join(disk::unique_name());
        fs::rename(&layout.git_dir, &trash).at(&layout.git_dir)?;
        return disk::remove(&trash);
    }
    // An index must never name an object that is gone.
    disk::remove(&layout.complete_index)?;
    let scratch = layout.scratch_folder()?;
    let index = scratch.path().join("index");
    disk::copy_index(&layout.checkpoint_index, &index)?;
    roots.insert(layout.git().index(&index).words("write-tree").line()?);
    repack(layout, roots)?;
    fs::write(&layout.swept, "\n").at(&layout.swept)
}

/// Returns the objects that the history still needs.
fn sweep_history(layout: &Layout) -> Result<BTreeSet<String>> {
    let mut journal = Journal::load(layout)?;
    let mut abandoned = true;
    for open in &journal.open {
        abandoned &= presence::died(&layout.running.join(&open.presence))?.is_some_and(is_expired);
    }
    if abandoned {
        (journal.open, journal.last) = (Vec::new(), None);
    }
    journal.save(layout)?;
    let spans = journal.done.iter().chain(&journal.undone).map(|span| span.edits.as_str());
    let lists: BTreeSet<_> = spans.chain(journal.pending.as_deref()).collect();
    keep_only(&layout.edits, |name| lists.contains(name))?;
    keep_only(&layout.running, |name| journal.open.iter().any(|open| open.presence == name))?;
    keep_only(&layout.history, |name| !name.starts_with(".tmp"))?;
    let mut roots = BTreeSet::from_iter(journal.last.as_ref().map(|last| last.tree.clone()));
    for list in lists {
        let versions = load_edits(layout, list)?.into_iter().flat_map(|edit| [edit.from, edit.to]);
        roots.extend(versions.flatten().map(|version| version.blob));
    }
    Ok(roots)
}

/// Writes one pack with all that the roots reach, then removes every other object.
fn repack(layout: &Layout, roots: BTreeSet<String>) -> Result<()> {
    let objects = layout.git_dir.join("objects");
    let roots: String = roots.into_iter().map(|root| root + "\n").collect();
    let pack = layout.git().words("pack-objects --revs --quiet --window=0").input(&roots);
    let hash = pack.arg(objects.join("pack/pack")).line()?;
    // Git finds a pack by its index, so those go first.
    keep_only(&objects.join("pack"), |name| name.contains(&hash) || !name.ends_with(".idx"))?;
    keep_only(&objects.join("pack"), |name| name.contains(&hash))?;
    keep_only(&objects, |name| name == "pack" || name == "info")
}

fn keep_only(folder: &Path, keep: impl Fn(&str) -> bool) -> Result<()> {
    for entry in disk::entries(folder)? {
        if !keep(&entry.file_name().unwrap_or_default().to_string_lossy()) {
            disk::remove(&entry)?;
        }
    }
    Ok(())
}
