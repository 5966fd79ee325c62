//! Unified hunks, with line numbers and colours.

use octo_protocol::text::patched_file;

use super::style::{BAD, BOLD, DIM, GOOD, PLAIN};
use super::{Line, Span, span, styled, wrap};

/// One file's hunks, or a git patch of several files.
pub fn rows(diff: &str, width: usize) -> Vec<Line> {
    let mut numbered = Vec::new();
    let (mut old, mut new) = (1, 1);
    let (mut in_header, mut after_hunk) = (false, false);
    for text in diff.lines() {
        if let Some(paths) = text.strip_prefix("diff --git ") {
            numbered.extend((!numbered.is_empty()).then(|| (None, Line::default())));
            numbered.push((None, styled(patched_file(paths), BOLD)));
            (in_header, after_hunk) = (true, false);
            continue;
        } else if in_header && ["index ", "--- ", "+++ "].iter().any(|it| text.starts_with(it)) {
            continue;
        }
        let (number, style, steps) = match text.chars().next() {
            Some('+') => (Some(new), GOOD, (0, 1)),
            Some('-') => (Some(old), BAD, (1, 0)),
            Some(' ') => (Some(new), PLAIN, (1, 1)),
            _ => (None, DIM, (0, 0)),
        };
        if let Some(starts) = hunk_starts(text) {
            (old, new) = starts;
            numbered.extend(after_hunk.then(|| (None, styled("⋮", DIM))));
            (in_header, after_hunk) = (false, true);
        } else {
            numbered.push((number, styled(text, style)));
            (old, new) = (old + steps.0, new + steps.1);
        }
    }
    let highest = numbered.iter().filter_map(|(number, _)| *number).max();
    let digits = highest.unwrap_or(0).to_string().len();
    let number_rows = |(number, text): (Option<u64>, Line)| {
        let number = number.map(|number| number.to_string()).unwrap_or_default();
        let rows = wrap::exact(&text, width.saturating_sub(digits + 1));
        wrap::hang(span(format!("{number:>digits$} "), DIM), rows)
    };
    numbered.into_iter().flat_map(number_rows).collect()
}

/// " +3 -1".
pub fn tally(diff: &str) -> [Span; 2] {
    [('+', GOOD), ('-', BAD)].map(|(sign, style)| {
        let count = diff.lines().filter(|text| text.starts_with(sign)).count();
        span(format!(" {sign}{count}"), style)
    })
}

fn hunk_starts(header: &str) -> Option<(u64, u64)> {
    let (old, new) = header.strip_prefix("@@ -")?.split_once(" +")?;
    let start = |range: &str| range.split([',', ' ']).next()?.parse::<u32>().ok().map(u64::from);
    Some((start(old)?, start(new)?))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_patchs_headers_are_not_taken_for_changed_lines() {
        let patch = "diff --git a/x b/x\nindex 1..2\n--- a/x\n+++ b/x\n@@ -3 +3 @@\n--- old\n+++ new\n\
                     diff --git a/y b/z\nrename from y\n";
        let shown = crate::render::plain(&super::rows(patch, 40));
        assert_eq!(shown, "  x\n3 --- old\n3 +++ new\n\n  a/y b/z\n  rename from y\n");
    }
}
