//! A field of text with the usual editing keys.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use octo_protocol::text;
use ratatui_core::buffer::Buffer;
use ratatui_core::layout::Rect;
use ratatui_core::widgets::Widget;
use ratatui_textarea::{CursorMove, Input, Key, TextArea, WrapMode};
use unicode_width::UnicodeWidthStr;

use crate::render::style::{ACCENT, DIM, PLAIN};
use crate::render::{Line, span, styled, wrap};
use crate::terminal::Size;

/// A longer paste shows as a token.
const PASTE_LINES: usize = 12;
const PASTE_BYTES: usize = 2_000;
const PROMPT_WIDTH: usize = 2;

/// Rows, and the cursor's row and column among them.
pub type Field = (Vec<Line>, (usize, usize));

pub struct Editor {
    area: TextArea<'static>,
    /// Each token, and the text that it stands for.
    pastes: Vec<(String, String)>,
}

impl Default for Editor {
    fn default() -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        Self { area, pastes: Vec::new() }
    }
}

impl Editor {
    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    /// With the pastes in place.
    pub fn text(&self) -> String {
        let typed = self.area.lines().join("\n");
        let (mut text, mut rest) = (String::new(), typed.as_str());
        let first = |rest: &str| {
            self.pastes.iter().filter_map(|paste| Some((rest.find(&paste.0)?, paste))).min()
        };
        while let Some((at, (token, pasted))) = first(rest) {
            text.extend([&rest[..at], pasted]);
            rest = &rest[at + token.len()..];
        }
        text + rest
    }

    pub fn set(&mut self, text: &str) {
        self.area.clear();
        self.paste(text);
    }

    pub fn paste(&mut self, pasted: &str) {
        let pasted = pasted.replace("\r\n", "\n").replace('\r', "\n");
        let lines = pasted.lines().count();
        if lines > PASTE_LINES || pasted.len() > PASTE_BYTES || text::harmless(&pasted) != pasted {
            let token =
                format!("[paste {}: {}]", self.pastes.len() + 1, text::count(lines, "line"));
            self.area.insert_str(&token);
            self.pastes.push((token, pasted));
        } else {
            self.area.insert_str(pasted);
        }
    }

    /// The cursor's line as far as the cursor, and whether it is the only line.
    pub fn before_cursor(&self) -> (String, bool) {
        let (cursor, lines) = (self.area.cursor(), self.area.lines());
        (lines[cursor.0].chars().take(cursor.1).collect(), lines.len() == 1)
    }

    /// Replaces `old`, which ends at the cursor.
    pub fn replace(&mut self, old: &str, new: &str) {
        self.area.cancel_selection();
        for _ in old.chars() {
            self.area.delete_char();
        }
        self.paste(new);
    }

    /// Whether there was a row to move to.
    pub fn move_row(&mut self, up: bool) -> bool {
        let row = self.area.screen_cursor().row;
        self.area.move_cursor(if up { CursorMove::Up } else { CursorMove::Down });
        self.area.screen_cursor().row != row
    }

    pub fn key(&mut self, event: KeyEvent) {
        let ctrl = event.modifiers.contains(KeyModifiers::CONTROL);
        let alt = event.modifiers.contains(KeyModifiers::ALT);
        let key = match event.code {
            KeyCode::Char('u') if ctrl => {
                self.area.delete_line_by_head();
                return;
            }
            KeyCode::Char('_' | '7' | '-') if ctrl => {
                self.area.undo();
                return;
            }
            KeyCode::Char('j') if ctrl => Key::Enter,
            KeyCode::Char(character) => Key::Char(character),
            KeyCode::Left if alt => return self.area.move_cursor(CursorMove::WordBack),
            KeyCode::Right if alt => return self.area.move_cursor(CursorMove::WordForward),
            KeyCode::Enter => Key::Enter,
            KeyCode::Backspace => Key::Backspace,
            KeyCode::Delete => Key::Delete,
            KeyCode::Left => Key::Left,
            KeyCode::Right => Key::Right,
            KeyCode::Home => Key::Home,
            KeyCode::End => Key::End,
            _ => return,
        };
        self.area.input(Input { key, ctrl, alt, shift: false });
    }

    pub fn field(&self, placeholder: &str, most: Size) -> Field {
        let prompt = span("❯ ", ACCENT.bold());
        // One column is kept for the cursor after a full row.
        let width = most.width.saturating_sub(PROMPT_WIDTH + 1).max(2);
        let mut buffer = Buffer::empty(Rect::new(0, 0, width as u16, most.height.max(1) as u16));
        self.area.render(buffer.area, &mut buffer);
        if self.is_empty() {
            return (wrap::hang(prompt, vec![styled(placeholder, DIM)]), (0, PROMPT_WIDTH));
        }
        let mut rows: Vec<String> = buffer.content.chunks(width).map(row_text).collect();
        let cursor = self.area.screen_cursor();
        let row = cursor.row.saturating_sub(self.area.scroll_offset().0.into()).min(rows.len() - 1);
        let used = rows.iter().rposition(|text| !text.is_empty()).unwrap_or(0).max(row) + 1;
        rows.truncate(used.max(self.area.lines().len()));
        let rows = rows.into_iter().map(|text| styled(text, PLAIN)).collect();
        (wrap::hang(prompt, rows), (row, PROMPT_WIDTH + cursor.col))
    }
}

fn row_text(cells: &[ratatui_core::buffer::Cell]) -> String {
    let (mut text, mut column) = (String::new(), 0);
    while let Some(cell) = cells.get(column) {
        text += cell.symbol();
        column += cell.symbol().width().max(1);
    }
    text.trim_end().to_owned()
}
