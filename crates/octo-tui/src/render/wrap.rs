//! Fitting styled text to a width, by the columns that a terminal gives each glyph.

use octo_protocol::text::harmless;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::style::{PLAIN, Style};
use super::{Line, Span, span, styled};

struct Glyph<'a> {
    text: &'a str,
    width: usize,
    style: Style,
}

/// The line's text as it will show, so that it can be measured.
fn visible(line: &Line) -> Vec<Span> {
    let show = |part: &Span| {
        let text = harmless(&part.content).replace('\t', "    ").replace('\n', " ");
        span(text, line.style.patch(part.style))
    };
    line.spans.iter().map(show).collect()
}

fn glyphs(spans: &[Span]) -> impl Iterator<Item = Glyph<'_>> {
    spans.iter().flat_map(|part| {
        let glyph = |text| Glyph { text, width: str::width(text), style: part.style };
        part.content.graphemes(true).map(glyph)
    })
}

fn join(glyphs: &[Glyph]) -> Line {
    let runs = glyphs.chunk_by(|a, b| a.style == b.style);
    runs.map(|run| span(String::from_iter(run.iter().map(|glyph| glyph.text)), run[0].style))
        .collect()
}

/// How many of the glyphs fit.
fn fitting(glyphs: &[Glyph], width: usize) -> usize {
    let mut used = 0;
    let fits = |glyph: &&Glyph| {
        used += glyph.width;
        used <= width
    };
    glyphs.iter().take_while(fits).count()
}

fn split(line: &Line, width: usize, at_spaces: bool) -> Vec<Line> {
    let spans = visible(line);
    let glyphs: Vec<Glyph> = glyphs(&spans).collect();
    let (mut rows, mut rest) = (Vec::new(), &glyphs[..]);
    loop {
        let most = fitting(rest, width).max(1);
        if most >= rest.len() {
            rows.push(join(rest));
            return rows;
        }
        let space = rest[..=most].iter().rposition(|glyph| glyph.text == " ");
        // A word that is longer than a row has to break anyway, and may as well fill this one.
        let word_fits = |space: &usize| {
            let next = &rest[space + 1..];
            let room = fitting(next, width);
            room == next.len() || next[..=room].iter().any(|glyph| glyph.text == " ")
        };
        let space = space.filter(|space| at_spaces && *space > 0).filter(word_fits);
        let (end, next) = space.map_or((most, most), |space| (space, space + 1));
        rows.push(join(&rest[..end]));
        rest = &rest[next..];
    }
}

/// Wraps prose between words.
pub fn words(line: &Line, width: usize) -> Vec<Line> {
    split(line, width, true)
}

/// Wraps code where the row ends, and drops no character.
pub fn exact(line: &Line, width: usize) -> Vec<Line> {
    split(line, width, false)
}

/// Lines that are meant for the terminal to wrap, as rows.
pub fn rows(lines: &[Line], width: usize) -> Vec<Line> {
    lines.iter().flat_map(|line| exact(line, width)).collect()
}

/// Plain text of any number of lines, as prose.
pub fn text(text: &str, style: Style, width: usize) -> Vec<Line> {
    text.lines().flat_map(|one| words(&styled(one, style), width)).collect()
}

/// Plain text behind a mark, such as a bullet.
pub fn marked(mark: Span, body: &str, style: Style, width: usize) -> Vec<Line> {
    let rows = text(body, style, width.saturating_sub(mark.width()));
    hang(mark, rows)
}

/// Puts `mark` before the first row, and as much space before the others.
pub fn hang(mark: Span, mut rows: Vec<Line>) -> Vec<Line> {
    let indent = span(" ".repeat(mark.width()), PLAIN);
    for (place, row) in rows.iter_mut().enumerate() {
        row.spans.insert(0, if place == 0 { mark.clone() } else { indent.clone() });
    }
    rows
}

/// One row, cut with an ellipsis if need be.
pub fn fit(line: &Line, width: usize) -> Line {
    let spans = visible(line);
    if spans.iter().map(Span::width).sum::<usize>() <= width {
        return spans.into();
    }
    let mut kept: Vec<Glyph> = glyphs(&spans).take(width).collect();
    kept.truncate(fitting(&kept, width.saturating_sub(1)));
    let style = kept.last().map_or(PLAIN, |last| last.style);
    kept.extend((width > 0).then_some(Glyph { text: "…", width: 1, style }));
    join(&kept)
}

/// Exactly `width` columns.
pub fn cell(line: &Line, width: usize, to_the_right: bool) -> Vec<Span> {
    let mut fitted = fit(line, width);
    let padding = span(" ".repeat(width.saturating_sub(fitted.width())), PLAIN);
    fitted.spans.insert(if to_the_right { 0 } else { fitted.spans.len() }, padding);
    fitted.spans
}

/// Narrows the widest of the columns until together they fit in `room`.
pub fn squeeze(widths: &mut [usize], room: usize) {
    widths.iter_mut().for_each(|width| *width = room.min(*width));
    for _ in room..widths.iter().sum() {
        widths.iter_mut().max().into_iter().for_each(|widest| *widest -= 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::plain;

    #[test]
    fn prose_breaks_between_words_and_inside_only_those_too_long() {
        assert_eq!(plain(&text("one two three", PLAIN, 7)), "one two\nthree\n");
        assert_eq!(plain(&text("a bcdefghijk l", PLAIN, 5)), "a bcd\nefghi\njk l\n");
    }

    #[test]
    fn wide_glyphs_take_two_columns() {
        assert_eq!(plain(&text("日本語です", PLAIN, 5)), "日本\n語で\nす\n");
        assert_eq!(fit(&Line::raw("日本語です"), 6).to_string(), "日本…");
    }

    #[test]
    fn no_width_is_too_small() {
        assert_eq!(plain(&text("日b", PLAIN, 0)), "日\nb\n");
        assert_eq!(fit(&Line::raw("ab"), 0).to_string(), "");
    }
}
