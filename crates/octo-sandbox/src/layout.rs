//! Turns the four lists of a confinement into layers of real paths.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use crate::wire::Bounds;

/// The mode that marks a folder as a stand-in for a missing protected path. Sticky without being
/// shared is of no use to anybody else, and `mkdir` sets it in the same step that makes the folder.
pub const PLACEHOLDER_MODE: u32 = 0o1755;

const MAX_SYMLINKS: usize = 40;

/// When two name the same path, the later one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Writable,
    Protected,
    Hidden,
    Revealed,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Layer {
    pub path: PathBuf,
    pub access: Access,
}

#[derive(Debug, Default)]
pub struct Layout {
    /// Outermost first. Each changes the access that its surroundings give.
    pub layers: Vec<Layer>,
    /// Folders and symlinks in writable places that lead to a listed path. Renaming or replacing
    /// one would change what that path means for the next command.
    pub pinned: BTreeSet<PathBuf>,
}

impl Layout {
    pub fn new(bounds: &Bounds) -> io::Result<Self> {
        let (mut wanted, mut passed) = (Vec::new(), BTreeSet::new());
        for (paths, access) in [
            (&bounds.writable, Access::Writable),
            (&bounds.protected, Access::Protected),
            (&bounds.hidden, Access::Hidden),
            (&bounds.revealed, Access::Revealed),
        ] {
            for path in paths {
                match resolve(&std::path::absolute(path)?, access, &mut passed) {
                    Ok(path) => wanted.push(Layer { path, access }),
                    Err(path) if access == Access::Protected => wanted.push(Layer { path, access }),
                    Err(_) => {}
                }
            }
        }
        wanted.sort();
        let mut layout = Self::default();
        for layer in wanted {
            let around = layout.access_at(&layer.path);
            if match layer.access {
                Access::Writable | Access::Hidden => around != Some(layer.access),
                Access::Protected => around == Some(Access::Writable),
                Access::Revealed => around == Some(Access::Hidden),
            } {
                layout.layers.push(layer);
            }
        }
        passed.retain(|path| {
            layout.access_at(path) == Some(Access::Writable)
                && layout.layers.iter().all(|layer| layer.path != *path)
        });
        layout.pinned = passed;
        Ok(layout)
    }

    /// `None` outside all layers, where files can be read and no more.
    pub fn access_at(&self, path: &Path) -> Option<Access> {
        self.layers.iter().rfind(|layer| path.starts_with(&layer.path)).map(|layer| layer.access)
    }

    #[cfg(target_os = "linux")]
    pub fn paths(&self, access: Access) -> impl Iterator<Item = &Path> {
        self.layers.iter().filter(move |l| l.access == access).map(|layer| layer.path.as_path())
    }
}

pub fn has_placeholder_mode(metadata: &Metadata) -> bool {
    metadata.is_dir() && metadata.mode() & 0o1022 == PLACEHOLDER_MODE & 0o1022
}

/// Like `canonicalize`, but notes each entry that it passes, and fails with the entry at which
/// the way ends. The way to a protected path also ends at a placeholder, which may go any moment.
fn resolve(
    path: &Path,
    access: Access,
    passed: &mut BTreeSet<PathBuf>,
) -> Result<PathBuf, PathBuf> {
    let steps = |path: &Path| -> Vec<OsString> {
        let steps = path.components().rev().filter(|step| *step != Component::CurDir);
        steps.map(|step| step.as_os_str().into()).collect()
    };
    let (mut ahead, mut here, mut symlinks) = (steps(path), PathBuf::new(), 0);
    while let Some(step) = ahead.pop() {
        if step == ".." {
            here.pop();
            continue;
        }
        here.push(step);
        let Ok(metadata) = fs::symlink_metadata(&here) else { return Err(here) };
        if access == Access::Protected
            && has_placeholder_mode(&metadata)
            && !fs::read_dir(&here).is_ok_and(|mut entries| entries.next().is_some())
        {
            return Err(here);
        }
        passed.insert(here.clone());
        if metadata.is_symlink() {
            symlinks += 1;
            match fs::read_link(&here) {
                Ok(target) if symlinks <= MAX_SYMLINKS => ahead.extend(steps(&target)),
                _ => return Err(here),
            }
            here.pop();
        } else if !metadata.is_dir() && !ahead.is_empty() {
            return Err(here);
        }
    }
    Ok(here)
}
