//! The session on show, and what has been folded from its events.

use std::collections::HashMap;

use octo_catalog::Catalog;
use octo_engine::{EngineError, Feed, Session, Settings};
use octo_protocol::{
    AgentId, AgentRow, Command, Event, PermissionMode, Record, Roster, Status, Transcript,
};
use octo_store::SessionInfo;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::app::{Mailbox, Message};
use crate::{Launch, family};

pub struct Link {
    pub session: Session,
    pub catalog: Catalog,
    pub mode: PermissionMode,
    pub roster: Roster,
    pub root: Transcript,
    /// The child on show.
    pub watched: Option<Transcript>,
    /// When the session last went from rest to work.
    pub busy_since_ms: u64,
    /// What `/diff` last showed of each child's worktree.
    pub shown_patches: HashMap<AgentId, String>,
    /// Each child's reply under way, which the store lacks, for whoever starts to watch it.
    streams: HashMap<AgentId, Transcript>,
    feed: Feed,
    commands: mpsc::UnboundedSender<Command>,
    sending: JoinHandle<()>,
}

impl Link {
    /// Opens `stored`, or else starts a session.
    pub async fn new(
        launch: &mut Launch,
        stored: Option<&SessionInfo>,
        mailbox: Mailbox,
    ) -> Result<Self, EngineError> {
        let (settings, model) = launch.host.prepare(stored)?;
        let settings = Settings { attended: true, ..settings };
        let (catalog, mode) = (Catalog::new(settings.places.clone()), settings.tools.mode);
        let session = match stored {
            Some(info) => Session::open(settings, &launch.store, info).await?,
            None => Session::create(settings, &launch.store, model.clone()).await?,
        };
        launch.host.opened(&session)?;
        if stored.is_some() && session.model() != model {
            session
                .send(Command::SetModel { provider: Some(model.provider), model: model.model })
                .await?;
        }
        let (roster, feed) = session.watch();
        let root = match stored {
            Some(_) => session.transcript(AgentId::ROOT).await?,
            None => Transcript::new(AgentId::ROOT),
        };
        let (commands, queue) = mpsc::unbounded_channel();
        let sending = tokio::spawn(send_in_order(session.clone(), queue, mailbox));
        let (watched, busy_since_ms, shown_patches, streams) = Default::default();
        Ok(Self {
            session,
            catalog,
            mode,
            roster,
            root,
            watched,
            busy_since_ms,
            shown_patches,
            streams,
            feed,
            commands,
            sending,
        })
    }

    /// Returns at once. The result comes as a [`Message::Done`].
    pub fn send(&self, command: Command) {
        // The receiver lives as long as this link.
        let _ = self.commands.send(command);
    }

    /// Folds the next event. Cancel-safe. `None` if no more can come.
    pub async fn follow(&mut self) -> Option<()> {
        let event = self.feed.next().await?;
        let (was_busy, agent) = (self.roster.is_busy(), event.agent());
        self.roster.apply(&event);
        self.root.apply(&event);
        self.watched.iter_mut().for_each(|watched| watched.apply(&event));
        match &event {
            Event::Live { .. } if agent.is_root() => {}
            Event::Live { .. } => {
                self.streams.entry(agent).or_insert_with(|| Transcript::new(agent)).apply(&event)
            }
            Event::Entry(entry) => {
                if !was_busy && self.roster.is_busy() {
                    self.busy_since_ms = entry.at_ms;
                }
                if matches!(
                    entry.record,
                    Record::Reply(_) | Record::TurnEnded(_) | Record::TurnSuspended { .. }
                ) {
                    self.streams.remove(&agent);
                }
            }
        }
        Some(())
    }

    /// Folds all that has happened by now.
    pub async fn catch_up(&mut self) {
        let latest = self.session.look(|roster| roster.seq);
        while self.roster.seq < latest && self.follow().await.is_some() {}
    }

    pub async fn watch(&mut self, agent: AgentId) -> Result<(), EngineError> {
        let mut transcript = self.session.transcript(agent).await?;
        if let Some(stream) = self.streams.get(&agent) {
            transcript.streaming_text.clone_from(&stream.streaming_text);
            transcript.streaming_reasoning.clone_from(&stream.streaming_reasoning);
        }
        self.watched = Some(transcript);
        Ok(())
    }

    /// Waits for the commands under way, so that a last message is stored, and ends the session.
    pub async fn close(&mut self) -> Result<(), EngineError> {
        self.commands = mpsc::unbounded_channel().0;
        let _ = (&mut self.sending).await;
        self.session.close().await?;
        self.catch_up().await;
        Ok(())
    }

    pub fn root_is_at_work(&self) -> bool {
        self.roster.root().is_some_and(|root| root.status.is_active())
    }

    /// Whether the root waits for this child, or for any.
    pub fn waits_for(&self, only: Option<AgentId>) -> bool {
        let waited_for = |child: &AgentRow| {
            child.status.is_active() && !family::leader(&self.roster, child).background
        };
        self.roster
            .children()
            .iter()
            .any(|child| waited_for(child) && only.is_none_or(|id| id == child.id))
    }

    /// The children and commands at work, as a list in words.
    pub fn at_work(&self) -> Option<String> {
        let jobs = self.roster.jobs.keys().map(ToString::to_string);
        list(
            self.agents_that(|row| row.status.is_active())
                .filter(|name| name != ROOT_NAME)
                .chain(jobs),
        )
    }

    /// The children whose worktrees await a decision, as a list in words.
    pub fn unapplied(&self) -> Option<String> {
        list(family::unapplied(&self.roster).map(|(child, _)| child.id.to_string()))
    }

    pub fn is_workflow(&self, agent: AgentId) -> bool {
        self.roster.get(agent).is_some_and(|row| row.is_workflow)
    }

    /// The agents whose turn waits to be continued, as a list in words.
    pub fn interrupted(&self) -> Option<String> {
        let workflow = |row: &AgentRow| self.roster.get(row.workflow?).map(|it| it.status);
        list(self.agents_that(|row| {
            row.status == Status::Interrupted && workflow(row) != Some(Status::Killed)
        }))
    }

    fn agents_that(&self, are: impl Fn(&AgentRow) -> bool) -> impl Iterator<Item = String> {
        let agents = self.roster.everyone().iter();
        let name =
            |row: &AgentRow| if row.id.is_root() { ROOT_NAME.into() } else { row.id.to_string() };
        agents.filter(move |row| are(row)).map(name)
    }
}

const ROOT_NAME: &str = "the main agent";

fn list(mut names: impl Iterator<Item = String>) -> Option<String> {
    let named = names.by_ref().take(6).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => Some(named).filter(|named| !named.is_empty()),
        more => Some(format!("{named} and {more} more")),
    }
}

async fn send_in_order(
    session: Session,
    mut queue: mpsc::UnboundedReceiver<Command>,
    mailbox: Mailbox,
) {
    while let Some(command) = queue.recv().await {
        let result = session.send(command.clone()).await;
        let _ = mailbox.send(Message::Done(command, result));
    }
}
