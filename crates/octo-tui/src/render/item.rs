//! One item of a transcript.

use octo_protocol::{ItemKind, Source, text};

pub use super::call::heading as call_heading;
use super::style::{ACCENT, BOLD, DIM, PLAIN, Style, WARN};
use super::{Line, call, line, markdown, span, styled, wrap};

const MESSAGE_ROWS: usize = 20;
const NOTICE_ROWS: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Detail {
    Compact,
    Full,
}

impl Detail {
    pub(super) fn most(self, rows: usize) -> Option<usize> {
        (self == Self::Compact).then_some(rows)
    }
}

/// Lines of code may be longer than `width`.
pub fn lines(item: &ItemKind, detail: Detail, width: usize) -> Vec<Line> {
    let said = |mark: &str, text: &str, style| {
        let rows = wrap::marked(span(mark, ACCENT.bold()), text, style, width);
        shorten(rows, detail.most(MESSAGE_ROWS))
    };
    let inner = width.saturating_sub(4);
    let notice = |title: String, body| {
        let title = line([span("◆ ", ACCENT), span(title, BOLD)]);
        [vec![title], wrap::hang(span("  └ ", DIM), body)].concat()
    };
    match item {
        ItemKind::Input { from: Source::User, text } => said("❯ ", text, BOLD),
        ItemKind::Input { from: Source::Parent, text } => said("root ❯ ", text, PLAIN),
        ItemKind::Input { from: Source::Child(id), text } => {
            notice(format!("{id} reports"), call::report(text, detail, inner))
        }
        ItemKind::Input { text, .. } => notice(
            "octo tells the model".into(),
            excerpt(text, DIM, detail.most(NOTICE_ROWS), inner),
        ),
        ItemKind::Text { text } => markdown::lines(text, width),
        ItemKind::Reasoning { .. } if detail == Detail::Compact => Vec::new(),
        ItemKind::Reasoning { text } => wrap::text(text, DIM.italic(), width),
        ItemKind::Call(item) => call::rows(item, detail, width),
        ItemKind::Note { text } => note(text, width),
        ItemKind::Problem { text } => problem(text, width),
    }
}

pub fn is_call(item: &ItemKind) -> bool {
    matches!(item, ItemKind::Call(_))
}

pub fn note(text: &str, width: usize) -> Vec<Line> {
    wrap::marked(span("· ", DIM), text, DIM, width)
}

pub fn problem(text: &str, width: usize) -> Vec<Line> {
    wrap::marked(span("! ", WARN.bold()), text, PLAIN, width)
}

/// All of `text`, or only its first lines with one row each.
pub(super) fn excerpt(text: &str, style: Style, most: Option<usize>, width: usize) -> Vec<Line> {
    match most {
        // A lone line is a message, and is of no use without its end.
        Some(most) if text.trim_end().contains('\n') => {
            let rows = text.lines().take(most).map(|one| wrap::fit(&styled(one, style), width));
            let left_out = text.lines().skip(most).count();
            rows.chain((left_out > 0).then(|| more(left_out))).collect()
        }
        _ => shorten(wrap::text(text, style, width), most),
    }
}

pub(super) fn shorten(mut rows: Vec<Line>, most: Option<usize>) -> Vec<Line> {
    if let Some(most) = most.filter(|most| rows.len() > most + 1) {
        let left_out = rows.drain(most..).len();
        rows.push(more(left_out));
    }
    rows
}

pub(super) fn more(lines: usize) -> Line {
    styled(format!("… {} (ctrl+o)", text::count(lines, "more line")), DIM)
}
