//! The live rows at the foot of a terminal: one for each running child, then the totals.

use std::env;
use std::io::{self, IsTerminal};

use octo_protocol::{AgentRow, Roster, Status, now_ms, text};
use rustix::termios::tcgetwinsize;

use super::account::{Account, tally};
use crate::table::{cell, clip};

/// Leaves room on a tall terminal for the lines that stay.
const MOST_ROWS: usize = 24;
const USUAL_SIZE: (usize, usize) = (80, 24);
/// The cells of a row that are not its label or its activity.
const FIXED_WIDTH: usize = 39;
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

#[derive(Default)]
pub struct Board {
    /// How many lines above the cursor are the board's.
    height: usize,
    frames: usize,
}

impl Board {
    /// `None` unless stderr is a terminal that can move its cursor.
    pub fn on_stderr() -> Option<Self> {
        let is_dumb = env::var_os("TERM").is_some_and(|name| name == "dumb");
        (io::stderr().is_terminal() && !is_dumb).then(Self::default)
    }

    /// The control codes that take the board off the screen.
    pub fn erase(&mut self) -> String {
        match std::mem::take(&mut self.height) {
            0 => String::new(),
            height => format!("\r\x1b[{height}A\x1b[J"),
        }
    }

    /// An erased board, drawn anew. It always fits the screen: a line that wrapped or scrolled
    /// off could not be erased.
    pub fn draw(&mut self, roster: &Roster, account: &Account) -> String {
        let size = tcgetwinsize(io::stderr()).ok().filter(|size| size.ws_col.min(size.ws_row) > 0);
        let (columns, rows) = size.map_or(USUAL_SIZE, |it| (it.ws_col.into(), it.ws_row.into()));
        let width = columns - 1;
        let running = roster.children().iter().filter(|row| row.status == Status::Running);
        let shown = running.take(rows.saturating_sub(3).min(MOST_ROWS));
        let mut lines: Vec<_> = shown.map(|row| child_row(row, width)).collect();
        self.frames += 1;
        let spinner = SPINNER[self.frames % SPINNER.len()];
        lines.push(clip(&format!("{spinner} {}", totals(roster, account)), width));
        self.height = lines.len();
        // With wrapping off, a character that the terminal draws wider than measured does no harm.
        format!("\x1b[?7l{}\n\x1b[?7h", lines.join("\n"))
    }
}

fn child_row(row: &AgentRow, width: usize) -> String {
    let Some(free) = width.checked_sub(FIXED_WIDTH).filter(|free| *free >= 12) else {
        return clip(&format!("{} {}", row.id, row.activity()), width);
    };
    let label_width = (free * 2 / 5).min(40);
    format!(
        "{:<9} {} {} {} {:>6} {:>6}",
        row.id,
        cell(&row.agent_type, 13),
        cell(&row.label, label_width),
        cell(row.activity(), (free - label_width).min(80)),
        text::tokens(row.usage.total()),
        text::duration(row.elapsed_ms(now_ms())),
    )
}

fn totals(roster: &Roster, account: &Account) -> String {
    let statuses: Vec<_> = roster.children().iter().map(|row| row.status).collect();
    let doing = match roster.root().filter(|root| root.status == Status::Running) {
        _ if statuses.iter().any(|status| status.is_active()) => {
            tally(&statuses, &[Status::Running, Status::Queued, Status::Completed, Status::Failed])
        }
        Some(root) => clip(root.activity(), 60),
        None => "waiting".into(),
    };
    format!("{doing} · {}", account.figures())
}
