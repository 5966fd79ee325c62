//! Merges a worktree's files into the project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::capture::{Capture, Subject, capture};
use crate::changes::Changes;
use crate::edit;
use crate::error::{Error, Result};
use crate::git::fields;
use crate::journal::Locked;
use crate::permissions::alike;
use crate::rewrite::Plan;
use crate::store::{Store, commit};

/// `merge-tree --write-tree` came with 2.38. Better to say so before the work than after.
pub fn require_merging_git(store: &Store) -> Result<()> {
    let version = store.git().words("version").line()?;
    let numbers = version.split([' ', '.']).filter_map(|part| part.parse::<u32>().ok());
    if numbers.lt([2, 38]) { Err(Error::GitTooOld(version)) } else { Ok(()) }
}

pub fn into_project(
    store: &Store,
    base: &str,
    theirs: &Capture,
    may_write: &dyn Fn(&Path) -> bool,
) -> Result<Changes> {
    let mut locked = Locked::new(store)?;
    let ours = capture(store, Subject::Project)?;
    let merged = merge_trees(store, base, &ours.tree, &theirs.tree)?;
    let mut edits =
        edit::between(store, (&ours.tree, &ours.permissions), (&merged, &theirs.permissions))?;
    for edit in &mut edits {
        if let (Some(from), Some(to)) = (&edit.from, &mut edit.to)
            && alike(from.mode, to.mode)
        {
            to.mode = from.mode;
        }
    }
    let paths = edits.iter().map(|edit| PathBuf::from(&edit.path));
    let forbidden: Vec<_> = paths.filter(|path| !may_write(&store.project.join(path))).collect();
    if !forbidden.is_empty() {
        return Err(Error::Forbidden(forbidden));
    }
    let changes = Changes::between(store, &ours.tree, &merged)?;
    // This also finds ignored files in the way, which the merge can't see.
    let plan = Plan::new(store, edits)?;
    if !plan.blocked.is_empty() {
        return Err(Error::Conflict(Vec::from_iter(plan.blocked)));
    }
    locked.rewrite(&plan, SystemTime::UNIX_EPOCH, |_, _| {})?;
    Ok(changes)
}

fn merge_trees(store: &Store, base: &str, ours: &str, theirs: &str) -> Result<String> {
    let base = commit(store.git(), base, None, "base")?;
    let ours = commit(store.git(), ours, Some(&base), "ours")?;
    let theirs = commit(store.git(), theirs, Some(&base), "theirs")?;
    // Git prints paths relative to where it runs, and reads attributes there.
    let nowhere = store.layout.scratch_folder()?;
    let git = store.git().work_tree(nowhere.path()).config("merge.directoryRenames", "false");
    let merge = git.words("merge-tree --write-tree -z --name-only --no-messages");
    let output = merge.arg(&ours).arg(&theirs).output(|output| {
        matches!(output.status.code(), Some(0 | 1)) && !output.stdout.is_empty()
    })?;
    let mut fields = fields(&output.stdout);
    let tree = fields.next().unwrap_or_default().to_string_lossy().into_owned();
    if output.status.success() {
        return Ok(tree);
    }
    // A file in the way of a folder is reported as `name~commit`.
    let suffixes = [ours, theirs].map(|commit| format!("~{commit}"));
    let path = |name: &std::ffi::OsStr| {
        let stripped = suffixes.iter().find_map(|suffix| name.to_str()?.strip_suffix(suffix));
        stripped.map_or_else(|| PathBuf::from(name), PathBuf::from)
    };
    Err(Error::Conflict(Vec::from_iter(fields.map(path).collect::<BTreeSet<_>>())))
}
