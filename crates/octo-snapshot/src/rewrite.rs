//! Carries out edits in the project, each only if its file is still as the edit expects.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{self, AtFlags, Stat};

use crate::edit::Edit;
use crate::error::{At, Result};
use crate::folder::Folder;
use crate::git::Blobs;
use crate::paths::{file_name, folders_of};
use crate::permissions::{FOLDER, KIND, mode_of};
use crate::store::Store;
use crate::{disk, last_copy};

#[derive(Default)]
pub struct Plan {
    pub edits: Vec<Edit>,
    /// Files that are not as their edit expects, or have something in their way.
    pub blocked: BTreeSet<PathBuf>,
    /// How each file to be replaced or removed looked when it was checked.
    checked: HashMap<OsString, Stat>,
    /// The folders above files that are to be absent, whether or not they already are.
    vacated: BTreeSet<OsString>,
}

fn open_project(store: &Store) -> Result<Folder> {
    File::open(&store.project).map(Folder).at(&store.project)
}

/// Where new contents wait. It is in the project, since a rename can't cross file systems.
fn staging_name(id: &str) -> String {
    format!(".octo-staging-{id}")
}

impl Plan {
    /// Edits that are already in effect are dropped.
    pub fn new(store: &Store, mut edits: Vec<Edit>) -> Result<Self> {
        let (root, mut blobs) = (open_project(store)?, Blobs::new(store.git())?);
        let mut plan = Self::default();
        // Removals first: they may clear the way for a new file.
        edits.sort_by_key(|edit| edit.to.is_some());
        for edit in edits {
            let path = edit.path.clone();
            if edit.to.is_none() {
                plan.vacated.extend(folders_of(&path).map(OsStr::to_owned));
            }
            plan.consider(&root, edit, &mut blobs).at(path)?;
        }
        Ok(plan)
    }

    /// Takes `edits` back, but for those that are blocked and the last copies of what these replaced.
    /// `staying` are edits that the caller has ruled out already.
    pub fn taking_back(
        store: &Store,
        mut edits: Vec<Edit>,
        mut staying: Vec<Edit>,
    ) -> Result<Self> {
        loop {
            let mut plan = Self::new(store, edits.iter().cloned().map(Edit::reversed).collect())?;
            staying
                .extend(edits.extract_if(.., |edit| plan.blocked.contains(Path::new(&edit.path))));
            let spared = last_copy::spare(&store.project, &mut edits, &staying);
            if spared.is_empty() {
                plan.blocked.extend(staying.into_iter().map(|edit| edit.path.into()));
                return Ok(plan);
            }
            // A spared file may be in another's way.
            staying.extend(spared);
        }
    }

    fn consider(&mut self, root: &Folder, edit: Edit, blobs: &mut Blobs) -> io::Result<()> {
        let path = &edit.path;
        let found = root.stat(path)?;
        let ready = match &edit.from {
            Some(from) => root.holds(path, from, blobs)?,
            None => self.will_be_free(root, path)?,
        };
        if ready {
            self.checked.extend(edit.from.as_ref().and(found).map(|stat| (path.clone(), stat)));
            self.edits.push(edit);
            return Ok(());
        }
        let in_effect = match &edit.to {
            Some(to) => root.holds(path, to, blobs)?,
            None => found.is_none(),
        };
        if !in_effect {
            self.blocked.insert(path.into());
        }
        Ok(())
    }

    fn will_be_free(&self, root: &Folder, path: &OsStr) -> io::Result<bool> {
        for folder in folders_of(path) {
            let is_file = root.stat(folder)?.is_some_and(|stat| mode_of(&stat) & KIND != FOLDER);
            if is_file && !self.checked.contains_key(folder) {
                return Ok(false);
            }
        }
        self.will_be_hollow(root, path)
    }

    fn will_be_hollow(&self, root: &Folder, path: &OsStr) -> io::Result<bool> {
        let Some(parent) = root.parent_of(path, &[])? else { return Ok(true) };
        let Some(folder) = parent.child(file_name(path))? else {
            return Ok(root.stat(path)?.is_none() || self.checked.contains_key(path));
        };
        for name in folder.names()? {
            if !self.will_be_hollow(root, Path::new(path).join(name).as_os_str())? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A folder that this empties is removed, unless it was made before `since`.
    pub fn carry_out(&self, store: &Store, id: &str, since: SystemTime) -> Result<()> {
        let (root, name) = (open_project(store)?, staging_name(id));
        let aside = store.project.join(&name);
        disk::remove(&aside)?;
        if !self.edits.is_empty() {
            let staging = root.make_child(name.as_ref(), 0o700).at(&aside)?;
            staging.create(".gitignore", 0o600).and_then(|mut f| f.write_all(b"*\n")).at(&aside)?;
            self.write_files(store, &root, &staging)?;
        }
        for folder in self.vacated.iter().rev() {
            // This fails for a folder that still holds something.
            let _ = remove_if_newer(&root, folder, since);
        }
        disk::remove(&aside)
    }

    /// Writes all contents aside before it touches a file, so a full disk stops it early.
    fn write_files(&self, store: &Store, root: &Folder, staging: &Folder) -> Result<()> {
        let mut blobs = Blobs::new(store.git())?;
        for (number, edit) in self.edits.iter().enumerate() {
            if let Some(to) = &edit.to {
                staging.write(&number.to_string(), to, &mut blobs).at(&edit.path)?;
            }
        }
        for (number, edit) in self.edits.iter().enumerate() {
            self.put(root, edit, staging, &number.to_string()).at(&edit.path)?;
        }
        Ok(())
    }

    fn put(&self, root: &Folder, edit: &Edit, staging: &Folder, staged: &str) -> io::Result<()> {
        let changed = || io::Error::other("it changed while octo was writing. Try again");
        let modes = edit.to.as_ref().map_or(&[][..], |to| &to.folder_modes);
        let parent = root.parent_of(&edit.path, modes)?.ok_or_else(changed)?;
        let name = file_name(&edit.path);
        if edit.from.is_none() {
            parent.remove_hollow(name)?;
        }
        let stamp = |s: &Stat| (s.st_ino, s.st_mode, s.st_size, s.st_mtime, s.st_mtime_nsec);
        let expected = edit.from.as_ref().and(self.checked.get(&edit.path));
        if parent.stat(name)?.as_ref().map(stamp) != expected.map(stamp) {
            return Err(changed());
        }
        Ok(match edit.to {
            Some(_) => fs::renameat(&staging.0, staged, &parent.0, name),
            None => fs::unlinkat(&parent.0, name, AtFlags::empty()),
        }?)
    }
}

fn remove_if_newer(root: &Folder, path: &OsStr, since: SystemTime) -> io::Result<()> {
    let parent = root.parent_of(path, &[])?.ok_or(io::ErrorKind::NotFound)?;
    let folder = parent.child(file_name(path))?.ok_or(io::ErrorKind::NotFound)?;
    if !folder.0.metadata()?.created().is_ok_and(|made| made < since) {
        fs::unlinkat(&parent.0, file_name(path), AtFlags::REMOVEDIR)?;
    }
    Ok(())
}
