//! The Landlock rules. Without namespaces they are all that guards the files. With them they add
//! what a read-only mount lets through: FIFOs, devices and sockets.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{FileType, Mode, OFlags};

use super::DEVICES;
use crate::layout::{Access, Layout};
use crate::wire::Bounds;

/// Before this, Landlock refuses every move between folders.
const ABI_WITH_RENAME: u32 = 2;
/// The first ABI that covers truncation. Before it, Landlock alone can't keep a file intact.
pub const ABI_WITH_TRUNCATE: u32 = 3;
pub const ABI_WITH_SCOPES: u32 = 6;
pub const ABI_WITH_SOCKET_PATHS: u32 = 9;

pub fn ruleset(bounds: &Bounds, layout: &Layout) -> Result<Option<RulesetCreated>, RulesetError> {
    if bounds.namespaces && bounds.landlock_abi < ABI_WITH_RENAME {
        return Ok(None);
    }
    let abi = ABI::from(bounds.landlock_abi as i32);
    let mut all = AccessFs::from_write(abi);
    if !bounds.namespaces {
        all |= AccessFs::ReadFile;
    }
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let mut ruleset = strict.handle_access(all)?;
    if bounds.landlock_abi >= ABI_WITH_SCOPES {
        ruleset = ruleset.scope(Scope::Signal)?;
        // A private network has abstract sockets of its own, which its commands may share.
        if bounds.host_network || !bounds.namespaces {
            ruleset = ruleset.scope(Scope::AbstractUnixSocket)?;
        }
    }
    let mut rules = Rules { ruleset: ruleset.create()?, on_files: AccessFs::from_file(abi) };
    for path in layout.paths(Access::Writable) {
        rules.grant(path, all)?;
    }
    // `> /dev/stdout` opens a detached command's log anew.
    if let Ok(output) = fs::read_link("/proc/self/fd/1")
        && output.is_absolute()
    {
        rules.grant(Path::new("/proc/self/fd/1"), all)?;
    }
    if bounds.namespaces {
        rules.grant(Path::new("/dev"), all)?;
    } else {
        let shared: &[&str] =
            if bounds.read_only { &[] } else { &["/dev/ptmx", "/dev/pts", "/dev/shm"] };
        for path in DEVICES.iter().chain(shared) {
            rules.grant(Path::new(path), all & !AccessFs::ResolveUnix)?;
        }
        let hidden: Vec<&Path> = layout.paths(Access::Hidden).collect();
        for path in layout.paths(Access::Revealed).chain([Path::new("/")]) {
            rules.grant_reading_around(path, &hidden)?;
        }
    }
    Ok(Some(rules.ruleset))
}

struct Rules {
    ruleset: RulesetCreated,
    on_files: BitFlags<AccessFs>,
}

impl Rules {
    /// What can't be opened gets no grant, which errs on the safe side.
    fn grant(&mut self, path: &Path, mut access: BitFlags<AccessFs>) -> Result<(), RulesetError> {
        let Ok(file) = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()) else {
            return Ok(());
        };
        if !rustix::fs::fstat(&file).is_ok_and(|s| FileType::from_raw_mode(s.st_mode).is_dir()) {
            access &= self.on_files;
        }
        (&mut self.ruleset).add_rule(PathBeneath::new(file, access)).map(drop)
    }

    /// A grant can't have holes, so the neighbours of the way to each hidden path get one each.
    fn grant_reading_around(&mut self, path: &Path, hidden: &[&Path]) -> Result<(), RulesetError> {
        // Known even where the folder can't be listed.
        let on_the_way = hidden.iter().filter_map(|h| h.strip_prefix(path).ok()?.iter().next());
        let mut inside: BTreeSet<PathBuf> = on_the_way.map(|name| path.join(name)).collect();
        if inside.is_empty() {
            return self.grant(path, AccessFs::ReadFile.into());
        }
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        let entries = entries.filter(|entry| entry.file_type().is_ok_and(|t| !t.is_symlink()));
        inside.extend(entries.map(|entry| entry.path()));
        inside.retain(|path| !hidden.contains(&path.as_path()));
        inside.iter().try_for_each(|path| self.grant_reading_around(path, hidden))
    }
}
