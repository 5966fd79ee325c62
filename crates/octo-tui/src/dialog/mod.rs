//! A question for the user, and the guard that keeps their typing from answering it.

mod approval;
pub mod trust;

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent};
use octo_protocol::{Answer, Seq};

pub use self::approval::approval;
use crate::composer::Editor;
use crate::render::style::{self, DIM, WARN};
use crate::render::{Line, Span, line, rule, span, styled, wrap};
use crate::terminal::Size;

/// A question takes keys only once it has been on screen, with no typing, for this long.
const GUARD: Duration = Duration::from_millis(600);

#[derive(Clone, PartialEq)]
pub enum Topic {
    Approval(Seq),
    Trust(trust::Request),
}

/// Lays out what the question is about, for a width.
type Body = Box<dyn Fn(usize) -> Vec<Line>>;

pub struct Dialog {
    pub topic: Topic,
    title: Vec<Span>,
    body: Body,
    choices: Vec<(String, Answer)>,
    selected: usize,
    /// The body's rows, and the width they were laid out for.
    laid_out: (Vec<Line>, usize),
    first_row: usize,
    page: usize,
    /// A refusal's reason, while it is being typed.
    reason: Option<Editor>,
    /// When the question was first painted, or the user last typed past it.
    quiet_since: Option<Instant>,
    /// The user has turned to the question though they have a draft.
    chosen: bool,
}

pub enum Reaction {
    /// The key is for the composer.
    Passed,
    Taken,
    Answered(Answer),
}

impl Dialog {
    fn new(topic: Topic, title: Vec<Span>, body: Body, choices: Vec<(String, Answer)>) -> Self {
        Self {
            topic,
            title,
            body,
            choices,
            selected: 0,
            laid_out: (Vec::new(), 0),
            first_row: 0,
            page: 1,
            reason: None,
            quiet_since: None,
            chosen: false,
        }
    }

    pub fn painted(&mut self, now: Instant) {
        self.quiet_since.get_or_insert(now);
    }

    /// When the guard lifts.
    pub fn ready_at(&self) -> Option<Instant> {
        self.quiet_since.map(|since| since + GUARD)
    }

    pub fn has_focus(&self, at: Instant, has_draft: bool) -> bool {
        self.chosen || (!has_draft && self.ready_at().is_some_and(|ready| at >= ready))
    }

    pub fn reason(&mut self) -> Option<&mut Editor> {
        self.reason.as_mut()
    }

    /// The user typed something that was not for the question.
    pub fn passed_over(&mut self, at: Instant) {
        self.quiet_since = self.quiet_since.map(|since| since.max(at));
        self.chosen = false;
    }

    /// `at` is when the key was read, which on a slow terminal can be before the last paint.
    pub fn key(&mut self, key: KeyEvent, at: Instant, has_draft: bool) -> Reaction {
        if let Some(reason) = &mut self.reason {
            match key.code {
                KeyCode::Enter => return Reaction::Answered(Answer::Refuse(reason.text())),
                KeyCode::Esc => self.reason = None,
                _ => reason.key(key),
            }
            return Reaction::Taken;
        }
        let (focus, count) = (self.has_focus(at, has_draft), self.choices.len());
        let numbered =
            key.code.as_char().and_then(|digit| (digit.to_digit(10)? as usize).checked_sub(1));
        match (key.code, numbered.filter(|place| *place < count)) {
            (KeyCode::PageUp, _) => self.first_row = self.first_row.saturating_sub(self.page),
            (KeyCode::PageDown, _) => self.first_row += self.page,
            (KeyCode::Tab, _) if has_draft && self.has_focus(at, false) => self.chosen ^= true,
            _ if !focus || !key.modifiers.is_empty() => return Reaction::Passed,
            (KeyCode::Up, _) => self.selected = (self.selected + count - 1) % count,
            (KeyCode::Down, _) => self.selected = (self.selected + 1) % count,
            (KeyCode::Enter, _) => return self.choose(self.selected),
            (_, Some(place)) => return self.choose(place),
            _ => return Reaction::Passed,
        }
        Reaction::Taken
    }

    fn choose(&mut self, place: usize) -> Reaction {
        self.selected = place;
        match (&self.topic, &self.choices[place].1) {
            (Topic::Approval(_), Answer::Refuse(_)) => {
                (self.reason, self.chosen) = (Some(Editor::default()), true);
                Reaction::Taken
            }
            (_, answer) => Reaction::Answered(answer.clone()),
        }
    }

    /// `behind` is how many more questions wait.
    pub fn rows(&mut self, focus: bool, behind: usize, most: Size) -> Vec<Line> {
        let inner = most.width.saturating_sub(2);
        let mut title = vec![span("Question", WARN.bold())];
        title.extend((behind > 0).then(|| span(format!(" · {behind} more waiting"), DIM)));
        let mut head = vec![rule(title, WARN, most.width)];
        head.extend(indent(wrap::words(&line(self.title.clone()), inner)));
        let choice = |(place, (label, _)): (usize, &(String, Answer))| {
            let (mark, look) =
                if focus { style::choice(place == self.selected) } else { ("  ", DIM) };
            wrap::marked(span(format!("{mark}{}. ", place + 1), look), label, look, most.width)
        };
        let choices: Vec<Line> = self.choices.iter().enumerate().flat_map(choice).collect();
        let body =
            self.body_rows(inner, most.height.saturating_sub(head.len() + choices.len() + 2));
        [head, vec![Line::default()], indent(body), vec![Line::default()], choices].concat()
    }

    fn body_rows(&mut self, width: usize, room: usize) -> Vec<Line> {
        if self.laid_out.1 != width {
            self.laid_out = ((self.body)(width), width);
        }
        let all = &self.laid_out.0;
        if all.len() <= room.max(2) {
            return all.clone();
        }
        self.page = room.max(2) - 1;
        self.first_row = self.first_row.min(all.len() - self.page);
        let (first, end) = (self.first_row, self.first_row + self.page);
        let place =
            format!("… rows {}-{end} of {}; pgup and pgdn show the rest", first + 1, all.len());
        [&all[first..end], &[styled(place, WARN.bold())]].concat()
    }
}

fn indent(rows: Vec<Line>) -> Vec<Line> {
    wrap::hang(span("  ", style::PLAIN), rows)
}
