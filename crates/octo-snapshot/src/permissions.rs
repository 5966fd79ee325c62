//! The permission bits that git's trees lack. Without them a private file would come back public.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use serde::{Deserialize, Serialize};

use crate::paths::folders_of;

pub const KIND: u32 = 0o170_000;
pub const FOLDER: u32 = 0o040_000;
pub const FILE: u32 = 0o100_000;
pub const SYMLINK: u32 = 0o120_000;

/// Modes of plain files, executables and folders: the commonest of each, and the exceptions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Permissions {
    usual: [u32; 3],
    unusual: BTreeMap<OsString, u32>,
}

fn class(mode: u32) -> Option<usize> {
    match mode & KIND {
        FILE => Some(usize::from(mode & 0o100 != 0)),
        FOLDER => Some(2),
        _ => None,
    }
}

/// Whether git records the two modes alike.
pub fn alike(one: u32, other: u32) -> bool {
    class(one) == class(other)
}

/// The mode without set-id and sticky bits, which are never restored.
#[allow(clippy::useless_conversion, reason = "the mode has 16 bits on macOS")]
pub fn mode_of(stat: &rustix::fs::Stat) -> u32 {
    let mode = u32::from(stat.st_mode);
    if mode & KIND == SYMLINK { SYMLINK } else { mode & (KIND | 0o777) }
}

impl Permissions {
    pub fn new(modes: &[(&OsStr, u32)]) -> Self {
        let mut usual = [FILE | 0o644, FILE | 0o755, FOLDER | 0o755];
        let mut counts = [[0_usize; 0o1000]; 3];
        for &(_, mode) in modes {
            let Some(class) = class(mode) else { continue };
            counts[class][mode as usize & 0o777] += 1;
            if counts[class][mode as usize & 0o777] > counts[class][usual[class] as usize & 0o777] {
                usual[class] = mode;
            }
        }
        let unusual =
            modes.iter().filter(|(_, mode)| class(*mode).is_some_and(|c| usual[c] != *mode));
        Self { usual, unusual: unusual.map(|&(path, mode)| (path.to_owned(), mode)).collect() }
    }

    /// The full mode of what git records as `git_mode`.
    pub fn mode(&self, path: &OsStr, git_mode: u32) -> u32 {
        let unusual = self.unusual.get(path).copied().filter(|mode| alike(*mode, git_mode));
        class(git_mode).map_or(SYMLINK, |class| unusual.unwrap_or(self.usual[class]))
    }

    /// The modes of the folders that lead to `path`, outermost first.
    pub fn folder_modes(&self, path: &OsStr) -> Vec<u32> {
        let mut modes: Vec<_> = folders_of(path).map(|folder| self.mode(folder, FOLDER)).collect();
        modes.reverse();
        modes
    }
}
