//! Text in columns, measured in terminal cells.

use std::io;

use octo_protocol::text::one_line;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::output::Stdout;

const GAP: &str = "  ";
const WIDEST_CELL: usize = 60;

/// Harmless text on one line, of at most `width` cells.
pub fn clip(text: &str, width: usize) -> String {
    let line = one_line(text, width);
    if line.width() <= width {
        return line;
    }
    let mut used = 0;
    let fitting = line.chars().take_while(|character| {
        used += character.width().unwrap_or(0);
        used < width
    });
    fitting.chain((width > 0).then_some('…')).collect()
}

/// Clipped, then filled to `width` cells.
pub fn cell(text: &str, width: usize) -> String {
    let text = clip(text, width);
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// Writes a heading and rows, each column as wide as its widest cell.
pub fn write<const N: usize>(
    out: &mut Stdout,
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let rows: Vec<_> = [heading.map(String::from)].into_iter().chain(rows).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(|column| widest(column).min(WIDEST_CELL));
    rows.iter().try_for_each(|row| {
        let cells: Vec<_> = row.iter().zip(widths).map(|(text, width)| cell(text, width)).collect();
        out.line(cells.join(GAP).trim_end())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_count_double() {
        assert_eq!(cell("日本語のテキスト", 6), "日本… ");
        assert_eq!(cell("a\nb", 5), "a b  ");
        assert_eq!(cell("anything", 0), "");
    }
}
