//! Half of a move must not be taken back: with the old name left alone, removing the new one would
//! leave the content nowhere in the project.

use std::collections::BTreeSet;
use std::path::Path;

use crate::edit::Edit;

/// Of `edits`, which are to be taken back, takes out those whose file now holds what one of `staying`
/// replaced or removed. They stay too, and so may keep others.
pub fn spare(project: &Path, edits: &mut Vec<Edit>, staying: &[Edit]) -> Vec<Edit> {
    let (mut spared, mut latest) = (Vec::new(), take_holders(project, edits, staying));
    while !latest.is_empty() {
        let next = take_holders(project, edits, &latest);
        spared.append(&mut latest);
        latest = next;
    }
    spared
}

fn take_holders(project: &Path, edits: &mut Vec<Edit>, staying: &[Edit]) -> Vec<Edit> {
    let stranded: BTreeSet<_> =
        staying.iter().filter_map(|edit| Some(&edit.from.as_ref()?.blob)).collect();
    let holds_stranded = |edit: &mut Edit| {
        let Some(to) = edit.to.as_ref().filter(|to| stranded.contains(&to.blob)) else {
            return false;
        };
        edit.from.as_ref().is_none_or(|from| from.blob != to.blob)
            && project.join(&edit.path).symlink_metadata().is_ok_and(|file| file.len() > 0)
    };
    edits.extract_if(.., holds_stranded).collect()
}
