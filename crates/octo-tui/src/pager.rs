//! A transcript on the alternate screen. Only the items in view are laid out, however many there are.

use std::collections::HashMap;
use std::rc::Rc;

use crossterm::event::{KeyCode, KeyEvent};
use octo_protocol::{ItemKind, Transcript};

use crate::render::item::{self, Detail};
use crate::render::{Line, wrap};
use crate::terminal::Size;

/// An item, and a row of it. The reply under way counts as one more item.
type Place = (usize, usize);

pub struct Pager {
    detail: Detail,
    /// `None` to follow the end.
    top: Option<Place>,
    /// Rows to scroll down by at the next draw.
    moved: isize,
    size: Size,
    laid_out: HashMap<usize, Rc<[Line]>>,
}

impl Pager {
    pub fn new(detail: Detail) -> Self {
        Self { detail, top: None, moved: 0, size: Size::default(), laid_out: HashMap::new() }
    }

    pub fn detail(&self) -> Detail {
        self.detail
    }

    pub fn is_at_end(&self) -> bool {
        self.top.is_none()
    }

    /// Whether the key was one that scrolls.
    pub fn scroll(&mut self, key: KeyEvent) -> bool {
        let page = self.size.height.saturating_sub(1).max(1) as isize;
        match key.code {
            KeyCode::Up => self.moved -= 1,
            KeyCode::Down => self.moved += 1,
            KeyCode::PageUp => self.moved -= page,
            KeyCode::PageDown => self.moved += page,
            KeyCode::Home => (self.top, self.moved) = (Some((0, 0)), 0),
            KeyCode::End => (self.top, self.moved) = (None, 0),
            _ => return false,
        }
        true
    }

    /// Exactly `size.height` rows.
    pub fn rows(&mut self, transcript: &Transcript, size: Size) -> Vec<Line> {
        if std::mem::replace(&mut self.size, size).width != size.width {
            self.laid_out.clear();
        }
        let end = transcript.items.len() + 1;
        let last_top = self.walk(transcript, (end, 0), -(size.height as isize));
        let moved = std::mem::take(&mut self.moved);
        let top = self.walk(transcript, self.top.unwrap_or(last_top), moved).min(last_top);
        self.top = Some(top).filter(|top| *top < last_top);

        let mut rows = Vec::new();
        for place in top.0..end {
            let (skipped, room) =
                (if place == top.0 { top.1 } else { 0 }, size.height - rows.len());
            if room == 0 {
                break;
            }
            rows.extend(self.item(transcript, place).iter().skip(skipped).take(room).cloned());
        }
        rows.resize(size.height, Line::default());
        let settled = transcript.settled();
        self.laid_out.retain(|place, _| *place < settled);
        rows
    }

    fn walk(&mut self, transcript: &Transcript, (mut place, row): Place, by: isize) -> Place {
        let mut row = row as isize + by;
        while row < 0 && place > 0 {
            place -= 1;
            row += self.item(transcript, place).len() as isize;
        }
        while place < transcript.items.len() {
            let height = self.item(transcript, place).len() as isize;
            if row < height {
                break;
            }
            (place, row) = (place + 1, row - height);
        }
        (place, row.max(0) as usize)
    }

    fn item(&mut self, transcript: &Transcript, place: usize) -> Rc<[Line]> {
        let (detail, width) = (self.detail, self.size.width);
        let kind = |place: usize| transcript.items.get(place).map(|item| &item.kind);
        let block = |kind: &ItemKind, joined: bool| {
            let rows = wrap::rows(&item::lines(kind, detail, width), width);
            (!joined && !rows.is_empty()).then(Line::default).into_iter().chain(rows)
        };
        let lay_out = || match kind(place) {
            Some(this) => {
                let after_call = place.checked_sub(1).and_then(kind).is_some_and(item::is_call);
                block(this, detail == Detail::Compact && after_call && item::is_call(this))
                    .collect()
            }
            None => {
                let thought = ItemKind::Reasoning { text: transcript.streaming_reasoning.clone() };
                let said = ItemKind::Text { text: transcript.streaming_text.clone() };
                block(&thought, false).chain(block(&said, false)).collect()
            }
        };
        self.laid_out.entry(place).or_insert_with(lay_out).clone()
    }
}
