//! A tool call and its result.

use octo_protocol::{Call, CallItem, text};
use serde_json::Value;

use super::item::{Detail, excerpt, shorten};
use super::style::{ACCENT, BAD, BOLD, DIM, GOOD, PLAIN};
use super::{Line, Span, diff, line, span, wrap};

const DIFF_ROWS: usize = 24;
const OUTPUT_ROWS: usize = 4;

pub fn heading(mark: Span, call: &Call) -> Line {
    let subject = format!(" {}", text::call_subject(call));
    line([mark, span(text::one_line(&call.name, 64), BOLD), span(subject.trim_end(), PLAIN)])
}

pub fn rows(item: &CallItem, detail: Detail, width: usize) -> Vec<Line> {
    let inner = width.saturating_sub(4);
    let delegates = item.call.name.starts_with("sub_agent") || item.call.name == "workflow";
    let (mut figures, mut body) = (Vec::new(), Vec::new());
    let mark = match &item.result {
        None => span("○ ", DIM),
        Some(result) if result.is_error => {
            body = excerpt(&result.text, BAD, detail.most(OUTPUT_ROWS), inner);
            span("✗ ", BAD)
        }
        Some(result) => {
            if let Some(change) = &item.facts.change {
                figures.extend(diff::tally(&change.diff));
                body = shorten(diff::rows(&change.diff, inner), detail.most(DIFF_ROWS));
            } else if detail == Detail::Full {
                body = wrap::text(&result.text, PLAIN, inner);
            } else if delegates {
                body = report(without_advice(&result.text), detail, inner);
            } else if item.call.name.starts_with("terminal") {
                body = ending(&result.text, inner);
            } else {
                let lines = text::count(result.text.lines().count(), "line");
                figures.push(span(format!(" · {lines}"), DIM));
            }
            span("● ", if delegates { ACCENT } else { GOOD })
        }
    };
    let room = width.saturating_sub(figures.iter().map(Span::width).sum());
    let mut first = wrap::fit(&heading(mark, &item.call), room);
    first.extend(figures);
    let given = if detail == Detail::Full { arguments(item, inner) } else { Vec::new() };
    let parts =
        [vec![first], wrap::hang(span("    ", DIM), given), wrap::hang(span("  └ ", DIM), body)];
    parts.concat()
}

/// A child's result starts with a line of status, and one of what octo saw.
pub fn report(text: &str, detail: Detail, width: usize) -> Vec<Line> {
    let lines = text.lines().take(detail.most(2).unwrap_or(usize::MAX)).enumerate();
    let rows = lines.flat_map(|(place, one)| {
        let style = if place == 1 { DIM } else { PLAIN };
        shorten(wrap::words(&super::styled(one, style), width), detail.most(OUTPUT_ROWS))
    });
    rows.collect()
}

/// The one line about a child in the background goes on to tell the model how its report comes.
fn without_advice(result: &str) -> &str {
    let parts = result.split_once(" Its report ").filter(|_| !result.contains('\n'));
    parts.map_or(result, |(news, _)| news)
}

/// A command says how it went at the end.
fn ending(output: &str, width: usize) -> Vec<Line> {
    let lines: Vec<&str> = output.lines().filter(|text| !text.trim().is_empty()).collect();
    let skipped = lines.len().saturating_sub(OUTPUT_ROWS);
    let shown = excerpt(&lines[skipped..].join("\n"), DIM, Some(OUTPUT_ROWS), width);
    (skipped > 0).then(|| super::item::more(skipped)).into_iter().chain(shown).collect()
}

/// The arguments that neither the heading nor a diff shows in full.
fn arguments(item: &CallItem, width: usize) -> Vec<Line> {
    let Ok(Value::Object(given)) = serde_json::from_str(&item.call.arguments) else {
        return wrap::text(&item.call.arguments, DIM, width);
    };
    let subject = text::call_subject(&item.call);
    let in_heading = |value: &str| value == subject && subject.len() + 24 < width;
    let rows = given.iter().filter(|_| item.facts.change.is_none()).flat_map(|(name, value)| {
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if in_heading(&value) {
            Vec::new()
        } else {
            wrap::text(&format!("{name}: {value}"), DIM, width)
        }
    });
    rows.collect()
}
