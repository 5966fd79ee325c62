//! A rule's path glob, made ready to match resolved paths. A folder that matches takes in all
//! that it holds.

use std::collections::VecDeque;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use super::bounds::is_below;
use crate::Workspace;
use crate::paths::resolve;
use crate::worktree::moved;

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];
/// Bounds on finding the files that a rule names, which is done for each sandboxed command.
const MOST_VISITS: usize = 20_000;
const MOST_FOUND: usize = 200;

/// The folders before a glob's first wildcard or last name, and the rest.
pub fn split_glob(glob: &str) -> (&str, &str) {
    let fixed = &glob[..glob.find(WILDCARDS).unwrap_or(glob.len())];
    glob.split_at(fixed.rfind('/').map_or(0, |slash| slash + 1))
}

fn trimmed(glob: &str) -> &str {
    Some(glob.trim_end_matches("/**").trim_end_matches('/'))
        .filter(|glob| !glob.is_empty())
        .unwrap_or("/")
}

pub fn lies_within(inner: &str, outer: &str) -> bool {
    let (inner, outer) = (Path::new(inner), trimmed(outer));
    let stays = inner.components().all(|part| part != Component::ParentDir);
    let is_relative = inner.is_relative() && !inner.starts_with("~");
    let is_one_path = !inner.to_string_lossy().contains(WILDCARDS);
    let matches = || is_one_path && compile(outer, false).is_some_and(|glob| glob.is_match(inner));
    stays
        && is_relative != outer.starts_with(['/', '~'])
        && (outer == "**" || inner.starts_with(outer) || matches())
}

fn compile(glob: &str, any_case: bool) -> Option<GlobSet> {
    let glob = GlobBuilder::new(glob).literal_separator(true).case_insensitive(any_case).build();
    GlobSet::new([glob.ok()?]).ok()
}

pub struct PathRule {
    base: PathBuf,
    /// Below `base`. Without one, the rule is about `base` itself.
    glob: Option<GlobSet>,
    denies: bool,
    /// A worktree and the user's checkout. A path in the first is judged as its match in the second.
    copy: Option<(PathBuf, PathBuf)>,
}

fn copy_of(workspace: &Workspace) -> Option<(PathBuf, PathBuf)> {
    let origin = workspace.origin.as_ref()?;
    Some((workspace.places.project.clone(), origin.places.project.clone()))
}

impl PathRule {
    /// A rule that lets in. Links that an agent could have made do not widen it, and a glob that
    /// can't be read matches nothing.
    pub fn permit(workspace: &Workspace, glob: &str) -> Self {
        let (mut base, rest) = Self::anchor(workspace, trimmed(glob));
        let climbs = base.components().any(|part| part == Component::ParentDir);
        let mut writable =
            workspace.bounds().writable.iter().chain([&workspace.session_places().project]);
        if climbs || !writable.any(|dir| base.starts_with(dir)) {
            base = resolve(&base);
        }
        let glob = rest.map(|rest| compile(rest, false).unwrap_or_default());
        Self { base, glob, denies: false, copy: copy_of(workspace) }
    }

    /// Rules that keep out. A bare name counts at any depth of the project, and a glob that can't
    /// be read closes its whole folder.
    pub fn denial(workspace: &Workspace, glob: &str) -> impl Iterator<Item = Self> + use<> {
        let rule = |glob: &str| {
            let (base, rest) = Self::anchor(workspace, glob);
            Self {
                base: resolve(&base),
                glob: rest.and_then(|rest| compile(rest, true)),
                denies: true,
                copy: copy_of(workspace),
            }
        };
        let is_bare = !glob.trim_end_matches('/').contains('/') && glob != "~";
        let anywhere = is_bare.then(|| rule(&format!("**/{}", trimmed(glob))));
        [rule(trimmed(glob))].into_iter().chain(anywhere)
    }

    fn anchor<'a>(workspace: &Workspace, glob: &'a str) -> (PathBuf, Option<&'a str>) {
        let (fixed, rest) = split_glob(glob);
        let (fixed, rest) =
            if rest.contains(WILDCARDS) { (fixed, Some(rest)) } else { (glob, None) };
        match Path::new(fixed).strip_prefix("~") {
            Ok(fixed) => (workspace.places.home.join(fixed), rest),
            Err(_) => (workspace.session_places().project.join(fixed), rest),
        }
    }

    /// The part before any wildcard.
    pub fn base(&self) -> &Path {
        &self.base
    }

    pub fn matches(&self, path: &Path) -> bool {
        match self.copy.as_ref().and_then(|(copy, checkout)| moved(path, copy, checkout)) {
            // An approval may name a file of the worktree itself.
            Some(original) => self.fits(&original) || (!self.denies && self.fits(path)),
            None => self.fits(path),
        }
    }

    fn fits(&self, path: &Path) -> bool {
        match (&self.glob, path.strip_prefix(&self.base)) {
            (None, within) => within.is_ok() || (self.denies && is_below(path, &self.base)),
            (Some(glob), Ok(within)) => {
                within.ancestors().any(|path| !path.as_os_str().is_empty() && glob.is_match(path))
            }
            (Some(_), Err(_)) => false,
        }
    }

    /// The paths that match now, shallowest first.
    pub fn existing(&self) -> Vec<PathBuf> {
        let in_copy = self.copy.as_ref().and_then(|(copy, checkout)| {
            let around = || checkout.starts_with(&self.base).then(|| copy.clone());
            moved(&self.base, checkout, copy).or_else(around)
        });
        [&self.base].into_iter().chain(&in_copy).flat_map(|base| self.below(base)).collect()
    }

    fn below(&self, base: &Path) -> Vec<PathBuf> {
        if self.glob.is_none() || self.matches(base) {
            return Vec::from_iter(base.exists().then(|| base.into()));
        }
        let (mut found, mut visits) = (Vec::new(), 0);
        let mut folders = VecDeque::from([base.to_owned()]);
        while let Some(folder) = folders.pop_front() {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                visits += 1;
                if visits > MOST_VISITS || found.len() == MOST_FOUND {
                    return found;
                }
                let path = entry.path();
                if self.matches(&path) {
                    found.push(path);
                } else if entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && !path.ends_with(".git")
                {
                    folders.push_back(path);
                }
            }
        }
        found
    }
}
