//! Says why an edit's text was not found, and shows what was probably meant.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::numbered;
use crate::secrets::MARKER;

const SHOWN_LINES: usize = 30;
/// Longer lines are named and not shown, since a cut could split a key that is then not redacted.
const LINE_BYTES: usize = 500;

pub fn explain(file: &[u8], sought: &str, replacement: &str) -> String {
    let file = String::from_utf8_lossy(file);
    let mut why = String::from("old_string was not found.");
    if sought.contains(MARKER) || sought.contains('\u{fffd}') {
        why += " Hidden keys and bytes shown as \u{fffd} can't be matched: edit around them.";
    } else if sought.lines().all(has_line_number) {
        why += " Leave out the line numbers that read_file adds.";
    } else if replacement.trim().len() > 8 && file.contains(replacement) {
        why += " new_string is there, so this edit may have been made already.";
    }
    let Some(start) = nearest(&file, sought) else {
        return why + " Nothing in the file is like it: read the file again.";
    };
    why += " The nearest text is below; compare whitespace too.\n";
    let lines = file.lines().enumerate().skip(start.saturating_sub(1));
    for (index, line) in lines.take((sought.lines().count() + 2).min(SHOWN_LINES)) {
        why += &numbered(index + 1, if line.len() > LINE_BYTES { "[a long line]" } else { line });
    }
    why
}

fn has_line_number(line: &str) -> bool {
    line.split_once('\t').is_some_and(|(number, _)| number.trim().parse::<u32>().is_ok())
}

/// The line at which `sought` would start, if it were laid where it shares the most words.
fn nearest(file: &str, sought: &str) -> Option<usize> {
    fn words(line: &str) -> impl Iterator<Item = &str> {
        line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
    }
    // Each word counts for the first line that has it, which keeps the time linear.
    let mut places = HashMap::new();
    for (offset, line) in sought.lines().enumerate() {
        words(line).for_each(|word| _ = places.entry(word).or_insert((offset, usize::MAX)));
    }
    let mut scores = HashMap::<usize, usize>::new();
    for (index, line) in file.lines().enumerate() {
        for word in words(line) {
            if let Some((offset, counted)) = places.get_mut(word)
                && *counted != index
                && let Some(start) = index.checked_sub(*offset)
            {
                *counted = index;
                *scores.entry(start).or_default() += word.len();
            }
        }
    }
    let possible: usize = places.keys().map(|word| word.len()).sum();
    let (start, score) =
        scores.into_iter().max_by_key(|&(start, score)| (score, Reverse(start)))?;
    (score * 4 >= possible).then_some(start)
}
