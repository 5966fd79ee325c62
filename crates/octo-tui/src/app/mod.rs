//! The UI's state, and the loop that feeds it keys and events and paints it.

mod keys;
mod navigation;
mod questions;
mod sessions;
mod status;
#[cfg(test)]
mod tests;
mod view;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crossterm::event::Event;
use octo_engine::EngineError;
use octo_protocol::{AgentId, Command, Seq, now_ms};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use crate::composer::{Composer, Paths};
use crate::dialog::{Dialog, trust};
use crate::link::Link;
use crate::pager::Pager;
use crate::render::style::TICK_MS;
use crate::render::{Line, item};
use crate::scrollback::Scrollback;
use crate::terminal::{self, Size, Terminal};
use crate::{Ending, Error, Launch};

/// Events are painted at most this often. A key is painted at once.
const FRAME: Duration = Duration::from_millis(33);

pub type Mailbox = UnboundedSender<Message>;

pub enum Message {
    /// With the time that it was read.
    Input(Event, Instant),
    Done(Command, Result<(), EngineError>),
    /// What some work on another thread has to tell the user.
    Outcome(Result<String, String>),
    Paths(Paths),
    Trust(Vec<trust::Request>),
    Interrupted,
}

/// What is in front, and so takes the keys.
enum View {
    Conversation,
    /// The conversation, with this child selected in the panel.
    Panel(AgentId),
    /// The watched child's transcript, or else the root's.
    Overlay(Pager),
}

/// An action that has been asked for once, and happens if it is asked for again right away.
#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    Quit,
    Kill(AgentId),
    Discard(AgentId),
    LeaveSession,
}

pub struct App {
    pub launch: Launch,
    pub link: Link,
    pub composer: Composer,
    pub size: Size,
    pub ending: Option<Ending>,
    mailbox: Mailbox,
    scrollback: Scrollback,
    view: View,
    /// The draft for the root, while the composer serves a watched child.
    root_draft: String,
    dialog: Option<Dialog>,
    /// Answered here, though the roster may not show it yet.
    answered: Vec<Seq>,
    untrusted: VecDeque<trust::Request>,
    /// Whether the question of the project's MCP servers is behind this session.
    servers_settled: bool,
    /// Messages that wait for its answer.
    held: Vec<String>,
    /// The last `/model`, which holds for new sessions too.
    chosen_model: Option<Command>,
    doubt: Option<Doubt>,
    /// Shown in place of the key hints, until the next key.
    flash: Option<String>,
    wants_suspend: bool,
    in_tmux: bool,
    started_ms: u64,
}

pub async fn run(
    mut launch: Launch,
    mailbox: Mailbox,
    mut inbox: UnboundedReceiver<Message>,
) -> Result<Ending, Error> {
    let stored = launch.session.take();
    let link = Link::new(&mut launch, stored.as_ref(), mailbox.clone()).await?;
    let mut terminal = Terminal::take()?;
    let keys = mailbox.clone();
    terminal::listen(move |input| {
        keys.send(input.map_or(Message::Interrupted, |(event, at)| Message::Input(event, at)))
            .is_ok()
    })?;
    let mut app = App::new(launch, link, mailbox, terminal.size());
    let ended = app.serve(&mut terminal, &mut inbox).await;
    let closed = app.leave_session().await;
    // The terminal may be what has gone away.
    let _ = terminal.finish(app.scrollback.take());
    closed?;
    ended
}

impl App {
    fn new(launch: Launch, link: Link, mailbox: Mailbox, size: Size) -> Self {
        let mut app = Self {
            launch,
            link,
            composer: Composer::default(),
            size,
            ending: None,
            mailbox,
            scrollback: Scrollback::default(),
            view: View::Conversation,
            root_draft: String::new(),
            dialog: None,
            answered: Vec::new(),
            untrusted: VecDeque::new(),
            servers_settled: false,
            held: Vec::new(),
            chosen_model: None,
            doubt: None,
            flash: None,
            wants_suspend: false,
            in_tmux: std::env::var_os("TMUX").is_some(),
            started_ms: now_ms(),
        };
        app.composer.set(&app.launch.draft);
        app.enter_session();
        app
    }

    async fn serve(
        &mut self,
        terminal: &mut Terminal,
        inbox: &mut UnboundedReceiver<Message>,
    ) -> Result<Ending, Error> {
        loop {
            if let Some(ending) = self.ending {
                return Ok(ending);
            } else if std::mem::take(&mut self.wants_suspend) {
                terminal.suspend()?;
            }
            self.size = terminal.size();
            let drawn_at = Instant::now();
            terminal.paint(&self.frame(drawn_at, now_ms()), self.size)?;
            let painted_at = Instant::now();
            self.dialog.iter_mut().for_each(|dialog| dialog.painted(painted_at));

            let mut due = self.next_change(drawn_at);
            loop {
                tokio::select! {
                    biased;
                    Some(message) = inbox.recv() => {
                        self.receive(message).await;
                        if inbox.is_empty() || self.ending.is_some() {
                            break;
                        }
                    }
                    () = tokio::time::sleep_until(due.unwrap_or(painted_at).into()), if due.is_some() => break,
                    followed = self.link.follow() => {
                        // Only a failed store ends the feed of an open session, and closing says why.
                        if followed.is_none() {
                            return Ok(Ending::Quit);
                        }
                        due = due.into_iter().chain([painted_at + FRAME]).min();
                    }
                }
            }
        }
    }

    /// When the screen changes by itself. An idle one never does, and costs nothing.
    fn next_change(&self, drawn_at: Instant) -> Option<Instant> {
        let tick = Instant::now() + Duration::from_millis(TICK_MS - now_ms() % TICK_MS);
        let ready =
            self.dialog.as_ref().and_then(Dialog::ready_at).filter(|ready| *ready > drawn_at);
        ready.into_iter().chain(self.link.roster.is_busy().then_some(tick)).min()
    }

    async fn receive(&mut self, message: Message) {
        match message {
            Message::Input(event, at) => self.input(event, at).await,
            Message::Done(command, result) => self.done(command, result).await,
            Message::Outcome(Ok(text)) => self.note(&text),
            Message::Outcome(Err(text)) => self.problem(&text),
            Message::Paths(paths) => self.composer.set_paths(paths),
            Message::Trust(requests) => self.untrusted = requests.into(),
            Message::Interrupted => self.ending = Some(Ending::Interrupted),
        }
    }

    async fn done(&mut self, command: Command, result: Result<(), EngineError>) {
        self.link.catch_up().await;
        match (command, result) {
            (Command::Interrupt, Ok(())) => {
                if let Some(names) = self.link.at_work() {
                    self.note(&format!("still running in the background: {names}"));
                }
            }
            (choice @ Command::SetModel { .. }, Ok(())) => {
                self.chosen_model = Some(choice);
                // Once there is a conversation, it records the change itself.
                if self.link.roster.root().is_none() {
                    self.show_model();
                }
            }
            (_, Ok(())) => {}
            (command, Err(error)) => {
                if let Command::Send { text, .. } = command {
                    self.composer.give_back(&text);
                }
                self.problem(&error.to_string());
            }
        }
    }

    /// Runs disk work on another thread, and gets its result as a message.
    pub fn in_background(&self, work: impl FnOnce() -> Message + Send + 'static) {
        let mailbox = self.mailbox.clone();
        // Not tokio's pool, whose work the process would wait for when it exits.
        std::thread::spawn(move || drop(mailbox.send(work())));
    }

    /// Adds to the scrollback, after all that the conversation holds by now.
    pub fn print(&mut self, lines: Vec<Line>) {
        self.scrollback.follow(&self.link.root, self.size.width);
        self.scrollback.add(lines);
    }

    pub fn note(&mut self, text: &str) {
        self.print(item::note(text, self.size.width));
    }

    pub fn problem(&mut self, text: &str) {
        match self.view {
            View::Overlay(_) => self.flash = Some(text.into()),
            _ => self.print(item::problem(text, self.size.width)),
        }
    }

    /// True if this was also the last thing asked for. If not, shows `warning`.
    pub fn is_sure(&mut self, of: Doubt, before: Option<Doubt>, warning: String) -> bool {
        if before != Some(of) {
            (self.doubt, self.flash) = (Some(of), Some(warning));
        }
        before == Some(of)
    }
}
