//! Turns frames into bytes: finished lines scroll away, and the live rows below them are repainted.
//!
//! Every move is relative to the cursor, so the terminal is never asked where that is.

use super::ansi::encode;
use crate::render::{Line, wrap};

/// The alternate screen, where the wheel sends arrow keys. It has its own keyboard mode.
const ENTER_OVERLAY: &str = "\x1b[?1049h\x1b[?1007h\x1b[>1u\x1b[H";
pub const LEAVE_OVERLAY: &str = "\x1b[<u\x1b[?1007l\x1b[?1049l";
/// From the second column, since tmux copies the screen to its history when all of it is erased.
const ERASE_DOWN: &str = "\r\x1b[2K\x1b[C\x1b[J\r";

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

#[derive(Default)]
pub struct Frame {
    /// Printed once, above the live rows. The terminal wraps a long one, so it copies as one line.
    pub scrollback: Vec<Line>,
    pub rows: Vec<Line>,
    /// Row and column within `rows`.
    pub cursor: Option<(usize, usize)>,
    /// Whether `rows` go on the alternate screen.
    pub overlay: bool,
}

#[derive(PartialEq)]
struct Row {
    bytes: String,
    width: usize,
}

#[derive(Default)]
pub struct Screen {
    colour: bool,
    size: Size,
    overlay: bool,
    rows: Vec<Row>,
    cursor: (usize, usize),
    cursor_shown: bool,
}

impl Screen {
    pub fn new(colour: bool) -> Self {
        Self { colour, ..Self::default() }
    }

    /// Empty if the frame is already on show.
    pub fn paint(&mut self, frame: &Frame, size: Size) -> String {
        let hidden = frame.rows.len().saturating_sub(size.height);
        let rows: Vec<Row> = frame.rows[hidden..].iter().map(|row| self.row(row, size)).collect();
        let shown = frame.cursor.and_then(|(row, column)| Some((row.checked_sub(hidden)?, column)));
        let cursor = shown.map_or((0, 0), |(row, column)| (row, column.min(size.width - 1)));

        let mut bytes = String::new();
        let moved = size != self.size || frame.overlay != self.overlay;
        if moved || !frame.scrollback.is_empty() || rows.len() < self.rows.len() {
            self.erase(&mut bytes, size);
        } else if (&rows, cursor, shown.is_some()) == (&self.rows, self.cursor, self.cursor_shown) {
            return bytes;
        }
        if std::mem::replace(&mut self.overlay, frame.overlay) != frame.overlay {
            bytes += if frame.overlay { ENTER_OVERLAY } else { LEAVE_OVERLAY };
        }
        for line in &frame.scrollback {
            bytes += &encode(line, self.colour);
            bytes += "\r\n";
        }
        // With wrapping off, a glyph that is wider than we think can't shift the rows.
        bytes += "\x1b[?7l";
        for (place, row) in rows.iter().enumerate() {
            if self.rows.get(place) != Some(row) {
                self.go_to(&mut bytes, (place, 0));
                bytes += "\x1b[2K";
                bytes += &row.bytes;
            }
        }
        self.go_to(&mut bytes, cursor);
        (self.rows, self.cursor_shown) = (rows, shown.is_some());
        let reveal = if self.cursor_shown { "\x1b[?25h" } else { "" };
        format!("\x1b[?2026h\x1b[?25l{bytes}\x1b[?7h{reveal}\x1b[?2026l")
    }

    fn row(&self, line: &Line, size: Size) -> Row {
        let line = wrap::fit(line, size.width);
        Row { bytes: encode(&line, self.colour), width: line.width() }
    }

    fn erase(&mut self, bytes: &mut String, size: Size) {
        if self.overlay {
            *bytes += "\x1b[H";
        } else {
            // A terminal that has become narrower has rewrapped the rows above the cursor.
            let above = self.rows.iter().take(self.cursor.0);
            let above: usize = above.map(|row| row.width.div_ceil(size.width).max(1)).sum();
            self.cursor.0 = above + self.cursor.1 / size.width;
            self.go_to(bytes, (0, 0));
        }
        *bytes += ERASE_DOWN;
        (self.rows, self.cursor, self.size) = (Vec::new(), (0, 0), size);
    }

    fn go_to(&mut self, bytes: &mut String, (row, column): (usize, usize)) {
        *bytes += "\r";
        match self.cursor.0.checked_sub(row) {
            Some(up @ 1..) => *bytes += &format!("\x1b[{up}A"),
            // Line feeds, unlike cursor moves, make room at the bottom of the screen.
            _ => *bytes += &"\n".repeat(row - self.cursor.0),
        }
        if column > 0 {
            *bytes += &format!("\x1b[{column}C");
        }
        self.cursor = (row, column);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::style::BAD;

    const SIZE: Size = Size { width: 20, height: 5 };

    fn frame(scrollback: &[&str], rows: &[&str]) -> Frame {
        let lines = |texts: &[&str]| texts.iter().map(|text| Line::raw(text.to_string())).collect();
        let cursor = Some((rows.len() - 1, 1));
        Frame { scrollback: lines(scrollback), rows: lines(rows), cursor, overlay: false }
    }

    fn shown(frames: &[Frame]) -> String {
        let (mut screen, mut terminal) = (
            Screen::new(true),
            vt100::Parser::new(5.try_into().unwrap(), 20.try_into().unwrap(), 0),
        );
        terminal.process(b"$ octo\r\n");
        frames.iter().for_each(|frame| terminal.process(screen.paint(frame, SIZE).as_bytes()));
        terminal.screen().contents()
    }

    #[test]
    fn live_rows_grow_and_shrink_without_a_trace() {
        let frames =
            [frame(&[], &["a", "b", "c"]), frame(&["done"], &["d", "e"]), frame(&[], &["f"])];
        assert_eq!(shown(&frames), "$ octo\ndone\nf");
    }

    #[test]
    fn an_overlay_leaves_the_conversation_as_it_was() {
        let overlay = Frame { overlay: true, ..frame(&[], &["1", "2", "3", "4", "5"]) };
        let frames = [frame(&["said"], &["a", "b"]), overlay, frame(&["more"], &["c"])];
        assert_eq!(shown(&frames), "$ octo\nsaid\nmore\nc");
    }

    #[test]
    fn an_unchanged_frame_costs_no_bytes() {
        let mut screen = Screen::new(true);
        screen.paint(&frame(&[], &["a"]), SIZE);
        assert_eq!(screen.paint(&frame(&[], &["a"]), SIZE), "");
    }

    #[test]
    fn escapes_in_any_line_are_shown_and_not_obeyed() {
        assert_eq!(shown(&[frame(&["\x1b[2Ja"], &["\x1b]0;t\x07"])]), "$ octo\n␛[2Ja\n␛]0;t␇");
    }

    #[test]
    fn without_colour_emphasis_stays() {
        let line = Line::styled("x", BAD.bold());
        assert_eq!(encode(&line, true), "\x1b[0;1;31mx\x1b[0m");
        assert_eq!(encode(&line, false), "\x1b[0;1mx\x1b[0m");
    }
}
