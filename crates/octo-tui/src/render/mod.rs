//! From text and transcript items to styled lines. Nothing here knows of keys or the terminal.

mod call;
pub mod diff;
pub mod highlight;
pub mod item;
pub mod markdown;
pub mod style;
pub mod table;
pub mod wrap;

pub type Line = ratatui_core::text::Line<'static>;
pub type Span = ratatui_core::text::Span<'static>;

pub fn span(text: impl Into<String>, style: style::Style) -> Span {
    Span::styled(text.into(), style)
}

pub fn line(spans: impl IntoIterator<Item = Span>) -> Line {
    Line::from_iter(spans)
}

/// A line in one style.
pub fn styled(text: impl Into<String>, style: style::Style) -> Line {
    span(text, style).into()
}

/// A rule across the screen, with a title at its left.
pub fn rule(title: Vec<Span>, style: style::Style, width: usize) -> Line {
    if title.is_empty() {
        return styled("─".repeat(width), style);
    }
    let mut row = wrap::fit(&line([span("── ", style)].into_iter().chain(title)), width - 1);
    row.push_span(span(format!(" {}", "─".repeat(width - 1 - row.width())), style));
    row
}

#[cfg(test)]
pub fn plain(lines: &[Line]) -> String {
    lines.iter().map(|line| format!("{}\n", line.to_string().trim_end())).collect()
}
