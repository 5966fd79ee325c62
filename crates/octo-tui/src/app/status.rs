//! The status line, and the hints for the keys that matter now.

use octo_protocol::{PermissionMode, text};

use super::{App, View};
use crate::dialog::Dialog;
use crate::family;
use crate::render::style::{DIM, PLAIN, WARN};
use crate::render::{Line, Span, line, span, wrap};

/// From this share of the window on, in percent, the context is shown as nearly full.
const NEARLY_FULL: u64 = 80;

impl App {
    pub(super) fn status(&mut self, asking: bool) -> Vec<Line> {
        let room = self.size.width.saturating_sub(2);
        let rows = match self.flash.clone() {
            Some(flash) => wrap::text(&flash, WARN.bold(), room),
            None => vec![self.hint_row(asking, room)],
        };
        wrap::hang(span("  ", PLAIN), [vec![self.facts(room)], rows].concat())
    }

    fn facts(&self, width: usize) -> Line {
        let (roster, mode) = (&self.link.roster, self.link.mode);
        let used =
            roster.root().map_or(0, |root| 100 * root.context_tokens / root.context_window.max(1));
        let warn_if = |worth_it| if worth_it { WARN } else { DIM };
        let mut facts = vec![
            span(format!(" · {}", mode.name()), warn_if(mode == PermissionMode::Auto)),
            span(format!(" · context {}%", used.min(100)), warn_if(used >= NEARLY_FULL)),
            span(
                format!(
                    " · {} tokens · {}",
                    text::tokens(roster.usage.total()),
                    text::cost(&roster.usage)
                ),
                DIM,
            ),
        ];
        if !roster.jobs.is_empty() {
            facts.push(span(
                format!(" · {} running", text::count(roster.jobs.len(), "command")),
                PLAIN,
            ));
        }
        let model = roster
            .root()
            .map_or_else(|| self.link.session.model().into(), |root| root.model.clone());
        let room = width.saturating_sub(facts.iter().map(Span::width).sum()).max(8);
        let mut row = wrap::fit(&span(&model.model, PLAIN).into(), room);
        row.extend(facts);
        row
    }

    /// As many hints as fit whole.
    fn hint_row(&mut self, asking: bool, width: usize) -> Line {
        let mut row = line([]);
        for (key, action) in self.hints(asking) {
            let gap = if row.spans.is_empty() { "" } else { " · " };
            let hint = line([span(gap, DIM), span(key, PLAIN), span(format!(" {action}"), DIM)]);
            if row.width() + hint.width() > width {
                break;
            }
            row.extend(hint.spans);
        }
        row
    }

    /// The most needed first.
    fn hints(&mut self, asking: bool) -> Vec<(&'static str, &'static str)> {
        // tmux keeps Ctrl+B for itself.
        let key = if self.in_tmux { "alt+b" } else { "ctrl+b" };
        let background = self.link.waits_for(self.chosen_child()).then_some((key, "background"));
        let is_reason = self.dialog.as_mut().and_then(Dialog::reason).is_some();
        let mut hints = match &self.view {
            _ if is_reason => vec![Some(("enter", "refuse")), Some(("esc", "back"))],
            _ if asking => {
                vec![Some(("↑↓", "choose")), Some(("enter", "or a number answers")), background]
            }
            View::Panel(_) => {
                vec![
                    Some(("↑↓", "select")),
                    Some(("enter", "watch")),
                    background,
                    Some(("ctrl+x", "kill")),
                    Some(("esc", "back")),
                ]
            }
            View::Overlay(_) if self.link.watched.is_some() => vec![
                Some(("esc", "back")),
                background,
                Some(("ctrl+x", "kill")),
                Some(("←→", "others")),
                Some(("ctrl+o", "details")),
                Some(("↑↓", "scroll")),
            ],
            View::Overlay(_) => {
                vec![Some(("esc", "back")), Some(("↑↓ pgup pgdn home end", "scroll"))]
            }
            View::Conversation => vec![
                self.link.root_is_at_work().then_some(("esc", "interrupt")),
                background,
                (!self.link.roster.children().is_empty()).then_some(("↓", "agents")),
                family::unapplied(&self.link.roster).next().map(|_| ("/worktrees", "not applied")),
                self.link.roster.root().map(|_| ("ctrl+o", "details")),
                Some(("/help", "keys")),
            ],
        };
        hints.insert(
            0,
            (self.dialog.is_some() && !asking && self.is_occupied())
                .then_some(("tab", "answer the question")),
        );
        hints.into_iter().flatten().collect()
    }
}
