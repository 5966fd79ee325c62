//! Laying out a frame. From the bottom up, each part takes what it needs of the rows that are left.

use std::time::Instant;

use octo_protocol::{Transcript, text};

use super::{App, View};
use crate::composer::Field;
use crate::dialog::Dialog;
use crate::panel::{Panel, seconds};
use crate::render::style::{ACCENT, BOLD, DIM, PLAIN, WARN, spinner};
use crate::render::{Line, item, line, rule, span, styled};
use crate::terminal::{Frame, Size};

const MENU_ROWS: usize = 8;
const MOST_LISTED: usize = 4;

impl App {
    pub(super) fn frame(&mut self, now: Instant, now_ms: u64) -> Frame {
        self.update_dialog();
        let overlay = matches!(self.view, View::Overlay(_));
        let asking =
            self.dialog.as_ref().is_some_and(|dialog| dialog.has_focus(now, self.is_occupied()));
        let (foot, cursor) = self.foot(asking);
        // A spare row keeps the live rows from ever being pushed into the scrollback.
        let room = self.size.height.saturating_sub(foot.len() + usize::from(!overlay));

        let (behind, most) = (self.questions_waiting().saturating_sub(1), self.rows_of(room));
        let question = self
            .dialog
            .as_mut()
            .map(|dialog| dialog.rows(asking, behind, most))
            .unwrap_or_default();
        let room = self.rows_of(room.saturating_sub(question.len()));
        let body =
            if overlay { self.overlay(room, now_ms) } else { self.conversation(room, now_ms) };
        let cursor = cursor.map(|(row, column)| (body.len() + question.len() + row, column));
        let scrollback = if overlay { Vec::new() } else { self.scrollback.take() };
        Frame { scrollback, rows: [body, question, foot].concat(), cursor, overlay }
    }

    fn rows_of(&self, height: usize) -> Size {
        Size { height, ..self.size }
    }

    /// The composer and what is under it, with the cursor's place.
    fn foot(&mut self, asking: bool) -> (Vec<Line>, Option<(usize, usize)>) {
        let width = self.size.width;
        let mut rows = vec![rule(Vec::new(), DIM, width)];
        let mut cursor = None;
        if self.link.watched.is_some() || !matches!(self.view, View::Overlay(_)) {
            let is_reason = self.dialog.as_mut().and_then(Dialog::reason).is_some();
            let (field, (row, column)) = self.field();
            let has_focus = is_reason || !(asking || matches!(self.view, View::Panel(_)));
            cursor = has_focus.then_some((row + 1, column));
            rows.extend(field.into_iter().chain([rule(Vec::new(), DIM, width)]));
        }
        if self.composer.has_menu() {
            rows.extend(self.composer.menu.rows(self.rows_of(MENU_ROWS.min(self.size.height / 3))));
        } else {
            rows.extend(self.status(asking));
        }
        (rows, cursor)
    }

    fn field(&mut self) -> Field {
        let most = self.rows_of(self.size.height / 3);
        if let Some(reason) = self.dialog.as_mut().and_then(Dialog::reason) {
            return reason.field("Why not, or what to do instead (may be empty)", most);
        }
        let placeholder = match &self.link.watched {
            Some(watched) if self.link.is_workflow(watched.agent()) => {
                "A workflow takes no steering; ←→ go to its agents".into()
            }
            Some(watched) => format!("Message {}", watched.agent()),
            None if self.link.root_is_at_work() => "Type to steer the work".into(),
            None => "Ask for anything; @ names a file, / a command".into(),
        };
        self.composer.editor.field(&placeholder, most)
    }

    fn conversation(&mut self, room: Size, now_ms: u64) -> Vec<Line> {
        self.scrollback.follow(&self.link.root, room.width);
        let selected = self.chosen_child();
        let share = if selected.is_some() {
            room.height
        } else {
            (self.size.height / 2 - self.size.height / 12).min(room.height)
        };
        let panel = Panel { roster: &self.link.roster, now_ms };
        let mut below = vec![Line::default()];
        if share >= 3 {
            below.extend(panel.rows(selected, self.link.busy_since_ms, self.rows_of(share - 1)));
        }
        let held = listed(self.held.iter().map(|text| queued(text, room.width)));
        let progress = [self.progress(now_ms), waiting(&self.link.root, room.width), held].concat();
        let gap = if progress.is_empty() { Vec::new() } else { vec![Line::default()] };
        let mut rows =
            [self.scrollback.unfinished(&self.link.root, room.width), gap, progress, below]
                .concat();
        rows.split_off(rows.len().saturating_sub(room.height))
    }

    /// The root's open calls, and what it is at.
    fn progress(&self, now_ms: u64) -> Vec<Line> {
        let Some(root) = self.link.roster.root().filter(|root| root.status.is_active()) else {
            return Vec::new();
        };
        let open = self.scrollback.open_calls(&self.link.root);
        let own: Vec<_> = open.iter().filter(|open| open.call.name != "sub_agent").collect();
        let mut rows =
            listed(own.iter().map(|open| item::call_heading(span("○ ", DIM), &open.call)));
        let thought = self.link.root.streaming_reasoning.trim_end().lines().next_back();
        let activity = match thought.filter(|_| root.activity() == "thinking") {
            _ if self.link.roster.questions.iter().any(|open| open.agent.is_root()) => {
                "waiting for your answer".into()
            }
            _ if self.link.waits_for(None) => "waiting for sub-agents".into(),
            _ if !open.is_empty() => format!("running {}", text::count(open.len(), "tool")),
            Some(thought) => {
                format!("thinking: {}", text::one_line(thought, self.size.width.saturating_sub(22)))
            }
            None => root.activity().to_owned(),
        };
        let asked = self
            .link
            .root
            .items
            .iter()
            .rfind(|item| matches!(item.kind, octo_protocol::ItemKind::Input { .. }));
        let since = asked.map_or(0, |item| item.at_ms).max(self.link.busy_since_ms);
        let elapsed = format!(" · {}", seconds(now_ms.saturating_sub(since)));
        rows.push(line([
            span(spinner(now_ms), ACCENT),
            span(format!(" {activity}"), PLAIN),
            span(elapsed, DIM),
        ]));
        rows
    }

    fn overlay(&mut self, room: Size, now_ms: u64) -> Vec<Line> {
        let View::Overlay(pager) = &mut self.view else { return Vec::new() };
        let transcript = self.link.watched.as_ref().unwrap_or(&self.link.root);
        let head = match self
            .link
            .watched
            .as_ref()
            .and_then(|watched| self.link.roster.get(watched.agent()))
        {
            Some(child) => Panel { roster: &self.link.roster, now_ms }.heading(child, room.width),
            None => vec![rule(vec![span("The whole transcript", BOLD)], DIM, room.width)],
        };
        let mut tail = waiting(transcript, room.width);
        let height = room.height.saturating_sub(head.len() + tail.len() + 1);
        let page = pager.rows(transcript, Size { height, ..room });
        tail.insert(
            0,
            styled(if pager.is_at_end() { "" } else { "↓ more below; end follows it" }, WARN),
        );
        let mut rows = [head, page, tail].concat();
        rows.truncate(room.height);
        rows
    }
}

/// The messages that the agent will see at its next round.
fn waiting(transcript: &Transcript, width: usize) -> Vec<Line> {
    listed(transcript.waiting.iter().map(|(_, text)| queued(text, width)))
}

fn queued(text: &str, width: usize) -> Line {
    styled(format!("❯ queued: {}", text::one_line(text, width)), DIM)
}

fn listed(mut rows: impl ExactSizeIterator<Item = Line>) -> Vec<Line> {
    let mut first: Vec<Line> = rows.by_ref().take(MOST_LISTED).collect();
    first.extend((rows.len() > 0).then(|| styled(format!("  … {} more", rows.len()), DIM)));
    first
}
