//! A transcript on the alternate screen. Only the items in view are laid out, however many there are.

use std::collections::HashMap;
use std::rc::Rc;

use crossterm::event::{KeyCode, KeyEvent};
use octo_protocol::{ItemKind, Transcript};

use crate::render::item::{self, Detail};
use crate::render::markdown::Stream;
use crate::render::{Line, wrap};
use crate::terminal::Size;

/// A part, and a row of it. The parts are the items, and then those of the reply under way.
type Place = (usize, usize);

type Rows = Rc<Vec<Line>>;

pub struct Pager {
    detail: Detail,
    /// `None` to follow the end.
    top: Option<Place>,
    /// Rows to scroll down by at the next draw.
    moved: isize,
    size: Size,
    laid_out: HashMap<usize, Rows>,
    stream: Stream,
    /// What no later text can change of the reply under way.
    streamed: Rows,
}

impl Pager {
    pub fn new(detail: Detail) -> Self {
        let (top, moved, size, laid_out, stream, streamed) = Default::default();
        Self { detail, top, moved, size, laid_out, stream, streamed }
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
        let resized = std::mem::replace(&mut self.size, size).width != size.width;
        if resized {
            self.laid_out.clear();
        }
        if resized || !self.stream.leads_to(&transcript.streaming_text) {
            (self.stream, self.streamed) = Default::default();
        }
        let done = self.stream.advance(&transcript.streaming_text, size.width);
        Rc::make_mut(&mut self.streamed).extend(wrap::rows(&done, size.width));

        let end = first_streamed(transcript) + 2;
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
        while place <= first_streamed(transcript) {
            let height = self.item(transcript, place).len() as isize;
            if row < height {
                break;
            }
            (place, row) = (place + 1, row - height);
        }
        (place, row.max(0) as usize)
    }

    fn item(&mut self, transcript: &Transcript, place: usize) -> Rows {
        let (detail, width, streamed) = (self.detail, self.size.width, first_streamed(transcript));
        if place == streamed {
            return self.streamed.clone();
        }
        let kind = |place: usize| transcript.items.get(place).map(|item| &item.kind);
        let block = |kind: &ItemKind, joined: bool| {
            let lines = item::lines(kind, detail, width);
            (!joined && !lines.is_empty()).then(Line::default).into_iter().chain(lines).collect()
        };
        let lines = || match kind(place) {
            Some(this) => {
                let after_call = place.checked_sub(1).and_then(kind).is_some_and(item::is_call);
                block(this, detail == Detail::Compact && after_call && item::is_call(this))
            }
            None if place < streamed => {
                block(&ItemKind::Reasoning { text: transcript.streaming_reasoning.clone() }, false)
            }
            None => self.stream.rest(&transcript.streaming_text, width),
        };
        self.laid_out.entry(place).or_insert_with(|| wrap::rows(&lines(), width).into()).clone()
    }
}

/// The reply's text takes the place that its item will have, so a view of it holds when it ends.
fn first_streamed(transcript: &Transcript) -> usize {
    transcript.items.len() + usize::from(!transcript.streaming_reasoning.is_empty())
}

#[cfg(test)]
mod tests {
    use octo_protocol::{AgentId, Item};

    use super::*;
    use crate::render::plain;

    #[test]
    fn it_follows_the_end_until_scrolled_and_then_holds_still() {
        let size = Size { width: 20, height: 2 };
        let (mut pager, mut transcript) =
            (Pager::new(Detail::Full), Transcript::new(AgentId::ROOT));
        transcript.streaming_text = "- a\n- b\n- c\n- d".into();
        assert_eq!(plain(&pager.rows(&transcript, size)), "• c\n• d\n");
        pager.scroll(KeyCode::Up.into());
        assert_eq!(plain(&pager.rows(&transcript, size)), "• b\n• c\n");

        let text = std::mem::take(&mut transcript.streaming_text) + "\n- e";
        transcript.items.push(Item { seq: 1, at_ms: 0, kind: ItemKind::Text { text } });
        assert_eq!(plain(&pager.rows(&transcript, size)), "• b\n• c\n");
        pager.scroll(KeyCode::End.into());
        assert_eq!(plain(&pager.rows(&transcript, size)), "• d\n• e\n");
    }
}
