//! What of the root's conversation has gone to the terminal's scrollback, and what goes next.

use octo_protocol::{CallItem, ItemKind, Transcript, text};

use crate::render::item::{self, Detail};
use crate::render::markdown::Stream;
use crate::render::{Line, wrap};

/// How much of a stored conversation is printed when it is opened.
const TAIL_ITEMS: usize = 40;

#[derive(Default)]
pub struct Scrollback {
    /// The first item that has not been looked at.
    next: usize,
    /// Earlier calls that are still open. Each is printed when it ends, and holds up no other.
    open: Vec<usize>,
    after_call: bool,
    stream: Stream,
    ready: Vec<Line>,
}

impl Scrollback {
    pub fn start(&mut self, transcript: &Transcript, width: usize) {
        let next = transcript.items.len().saturating_sub(TAIL_ITEMS).min(transcript.settled());
        (self.next, self.open, self.stream) = (next, Vec::new(), Stream::default());
        if next > 0 {
            let earlier = text::count(next, "earlier item");
            self.add(item::note(&format!("{earlier} not printed; ctrl+o shows all"), width));
        }
    }

    /// Adds a block of lines after a blank one.
    pub fn add(&mut self, lines: Vec<Line>) {
        self.add_block(lines, false);
    }

    fn add_block(&mut self, lines: Vec<Line>, is_call: bool) {
        if !lines.is_empty() {
            let follows_call = std::mem::replace(&mut self.after_call, is_call);
            self.ready.extend((!(is_call && follows_call)).then(Line::default));
            self.ready.extend(lines);
        }
    }

    fn add_text(&mut self, lines: Vec<Line>) {
        self.after_call &= lines.is_empty();
        self.ready.extend(lines);
    }

    /// Adds all that has become final.
    pub fn follow(&mut self, transcript: &Transcript, width: usize) {
        let places = std::mem::take(&mut self.open).into_iter();
        for place in places.chain(self.next..transcript.items.len()) {
            match &transcript.items[place].kind {
                ItemKind::Call(call) if call.result.is_none() => self.open.push(place),
                ItemKind::Text { text } if self.stream.skip(text) => {}
                ItemKind::Text { text } => {
                    self.drop_stream_unless_it_leads_to(text, width);
                    let rest = std::mem::take(&mut self.stream).rest(text, width);
                    self.add_text(rest);
                }
                other => {
                    self.add_block(item::lines(other, Detail::Compact, width), item::is_call(other))
                }
            }
        }
        self.next = transcript.items.len();
        self.drop_stream_unless_it_leads_to(&transcript.streaming_text, width);
        let done = self.stream.advance(&transcript.streaming_text, width);
        self.add_text(done);
    }

    /// A retry or an interrupt voids a reply, but what was printed of it can't be taken back.
    fn drop_stream_unless_it_leads_to(&mut self, text: &str, width: usize) {
        if !self.stream.leads_to(text) {
            self.stream = Stream::default();
            self.add(item::note("the unfinished reply above was dropped", width));
        }
    }

    pub fn take(&mut self) -> Vec<Line> {
        std::mem::take(&mut self.ready)
    }

    /// The part of the reply under way that may still change. Call `follow` first.
    pub fn unfinished(&self, transcript: &Transcript, width: usize) -> Vec<Line> {
        wrap::rows(&self.stream.rest(&transcript.streaming_text, width), width)
    }

    pub fn open_calls<'a>(&self, transcript: &'a Transcript) -> Vec<&'a CallItem> {
        let call = |place: &usize| match &transcript.items[*place].kind {
            ItemKind::Call(call) => Some(&**call),
            _ => None,
        };
        self.open.iter().filter_map(call).collect()
    }
}
