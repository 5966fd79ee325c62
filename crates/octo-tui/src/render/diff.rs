//! Unified hunks, with line numbers and colours.

use super::style::{BAD, DIM, GOOD, PLAIN};
use super::{Line, Span, span, styled, wrap};

pub fn rows(diff: &str, width: usize) -> Vec<Line> {
    let mut numbered = Vec::new();
    let (mut old, mut new) = (1, 1);
    for text in diff.lines() {
        let (number, style, steps) = match text.chars().next() {
            Some('+') => (Some(new), GOOD, (0, 1)),
            Some('-') => (Some(old), BAD, (1, 0)),
            Some(' ') => (Some(new), PLAIN, (1, 1)),
            _ => (None, DIM, (0, 0)),
        };
        if let Some(starts) = hunk_starts(text) {
            (old, new) = starts;
            numbered.extend((!numbered.is_empty()).then(|| (None, styled("⋮", DIM))));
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
