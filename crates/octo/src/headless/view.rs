//! What a headless run writes: progress on stderr, and the answer or JSON on stdout.

use std::io::{self, IsTerminal};
use std::time::Duration;

use futures_util::FutureExt;
use octo_engine::{Feed, Session};
use octo_protocol::{Event, Record, Seq};
use serde::Serialize;
use serde_json::json;
use tokio::io::{Stderr, Stdout};
use tokio::select;
use tokio::time::{MissedTickBehavior, interval};

use super::account::{Account, Ending};
use super::board::Board;
use super::journal::Journal;
use super::sink::Sink;
use crate::output::{fit, remark};
use crate::setup::Format;

const FRAME: Duration = Duration::from_millis(100);
/// Bounds what is held for a slow reader. The feed keeps the rest.
const EVENTS_PER_WRITE: usize = 256;

pub struct View {
    format: Format,
    /// Its roster may be ahead of the events shown.
    session: Session,
    /// The last entry shown.
    seq: Seq,
    account: Account,
    journal: Journal,
    board: Option<Board>,
    /// Lines for stderr that wait for the next frame.
    lines: String,
    out: Sink<Stdout>,
    out_is_terminal: bool,
    err: Sink<Stderr>,
}

impl View {
    pub fn new(format: Format, session: &Session, seq: Seq) -> Self {
        let board = Board::on_stderr().filter(|_| format != Format::StreamJson);
        let mut view = Self {
            format,
            session: session.clone(),
            seq,
            account: session.look(Account::new),
            journal: Journal::new(board.is_some()),
            board,
            lines: String::new(),
            out: Sink::new(tokio::io::stdout()),
            out_is_terminal: io::stdout().is_terminal(),
            err: Sink::new(tokio::io::stderr()),
        };
        if format == Format::StreamJson {
            view.print_json(&json!({"type": "session", "session_id": session.id()}));
        }
        view
    }

    /// Shows events until the feed or stdout's reader is gone. Cancel-safe.
    pub async fn follow(&mut self, feed: &mut Feed) {
        let mut frames = interval(FRAME);
        frames.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while self.out.failure.is_none() {
            select! {
                event = feed.next() => {
                    let Some(event) = event else { return };
                    self.apply_ready(&event, feed);
                    if self.board.is_none() {
                        self.draw();
                    }
                }
                _ = frames.tick(), if self.board.is_some() => self.draw(),
            }
            self.flush().await;
        }
    }

    /// Takes in the events so far.
    pub async fn catch_up(&mut self, feed: &mut Feed) {
        let last = self.session.look(|roster| roster.seq);
        while self.seq < last
            && let Some(event) = feed.next().await
        {
            self.apply_ready(&event, feed);
            self.out.flush().await;
        }
    }

    pub fn remark(&mut self, text: &str) {
        self.lines += &remark(text);
    }

    /// Writes the answer or the summary, and the closing line. The error is stdout's.
    pub async fn finish(mut self, ending: &Ending) -> io::Result<()> {
        if self.account.is_empty() && !ending.result.is_empty() {
            self.remark("nothing was left to finish, so this is the session's last answer");
        }
        if let Some(mut board) = self.board.take() {
            self.err.push(&board.erase());
        }
        self.draw();
        self.err.flush().await;
        let session = self.session.clone();
        let id = session.id();
        match self.format {
            Format::Text if ending.result.is_empty() => {}
            Format::Text => self.print(ending.result.strip_suffix('\n').unwrap_or(&ending.result)),
            _ => session.look(|roster| self.print_json(&self.account.summary(id, ending, roster))),
        }
        self.out.flush().await;
        let closing = session.look(|roster| self.account.closing_line(id, ending.status, roster));
        self.err.push(&(closing + "\n"));
        self.err.flush().await;
        self.out.failure.map_or(Ok(()), Err)
    }

    /// Applies `first`, and the events that are ready behind it, so that they share one write.
    fn apply_ready(&mut self, first: &Event, feed: &mut Feed) {
        self.apply(first);
        let ready = std::iter::from_fn(|| feed.next().now_or_never().flatten());
        ready.take(EVENTS_PER_WRITE).for_each(|event| self.apply(&event));
    }

    fn apply(&mut self, event: &Event) {
        if let Event::Entry(entry) = event {
            self.seq = entry.seq;
            self.account.apply(entry);
        }
        if self.format != Format::StreamJson {
            self.lines += &self.session.look(|roster| self.journal.lines(event, roster));
            return;
        }
        self.print_json(event);
        if let Event::Entry(entry) = event
            && let Record::Warning { text } = &entry.record
        {
            self.remark(text);
        }
    }

    fn draw(&mut self) {
        let lines = std::mem::take(&mut self.lines);
        match &mut self.board {
            Some(board) => {
                let erased = board.erase();
                let rows = self.session.look(|roster| board.draw(roster, &self.account));
                self.err.push(&(erased + &lines + &rows));
            }
            None => self.err.push(&lines),
        }
    }

    fn print(&mut self, line: &str) {
        self.out.push(&fit(line, self.out_is_terminal));
        self.out.push("\n");
    }

    fn print_json(&mut self, value: &impl Serialize) {
        match serde_json::to_string(value) {
            Ok(line) => self.print(&line),
            Err(error) => self.out.failure = Some(error.into()),
        }
    }

    async fn flush(&mut self) {
        self.err.flush().await;
        self.out.flush().await;
    }
}
