//! A session, as its front ends hold it.

use std::sync::Arc;

use octo_protocol::{AgentId, Command, Entry, ModelId, Outcome, Record, Roster, Seq, Transcript};
use octo_snapshot::Undone;
use octo_store::{Selection, SessionInfo, Store, StoreError};

use crate::blocking::blocking;
use crate::hub::Hub;
use crate::ledger::Ledger;
use crate::opening::Opening;
use crate::{EngineError, Feed, Outside, Settings, checkpoints, control, worktree};

#[derive(Clone)]
pub struct Session(Arc<Hub>);

impl Session {
    /// Starts a session, which is stored with its first message.
    pub async fn create(
        settings: Settings,
        store: &Store,
        model: ModelId,
    ) -> Result<Self, EngineError> {
        let (store, cwd) = (store.clone(), settings.places.cwd.clone());
        let log = blocking(move || store.create(&cwd)).await?;
        let session = Self(Hub::new(settings, log, Ledger::default(), model.clone()));
        let choice = Command::SetModel { provider: Some(model.provider), model: model.model };
        if let Err(error) = session.send(choice).await {
            session.close().await?;
            return Err(error);
        }
        Ok(session)
    }

    /// Becomes the driver of a stored session. Unfinished turns wait for a command.
    pub async fn open(
        settings: Settings,
        store: &Store,
        session: &SessionInfo,
    ) -> Result<Self, EngineError> {
        let (store, session) = (store.clone(), session.clone());
        let load = move || {
            let (log, mut ledger) = (store.drive(&session)?, Ledger::default());
            store.read(&session.id, Selection::default(), |entry| ledger.apply(&entry))?;
            let root = ledger.roster.root().ok_or(StoreError::NoSession(session.id))?;
            let model = ModelId::clone(&root.model);
            Ok::<_, StoreError>((log, ledger, model))
        };
        let (log, ledger, model) = blocking(load).await?;
        let hub = Hub::new(settings, log, ledger, model);
        hub.change(|change| change.recover());
        Ok(Self(hub))
    }

    pub fn id(&self) -> &str {
        self.0.log.id()
    }

    /// The root's model.
    pub fn model(&self) -> ModelId {
        self.0.state().model_of(AgentId::ROOT)
    }

    /// What the user should know before anything runs.
    pub fn warnings(&self) -> Vec<String> {
        self.0.workspace.warnings()
    }

    /// Returns once the command is stored, and the agents that it stops have stopped.
    pub async fn send(&self, command: Command) -> Result<(), EngineError> {
        let hub = &self.0;
        let mut opening = None;
        match &command {
            // Refused below, before it touches a file.
            _ if hub.state().closing => {}
            Command::Send { agent, text } => {
                control::check_message(text)?;
                opening = Some(Opening::gather(hub, agent.is_root()).await);
            }
            Command::Resume => opening = Some(Opening::gather(hub, false).await),
            Command::Apply { agent } => {
                worktree::apply_for_user(hub, *agent).await.map_err(EngineError::Rejected)?
            }
            Command::Discard { agent } => {
                worktree::discard_for_user(hub, *agent).await.map_err(EngineError::Rejected)?
            }
            _ => {}
        }
        let stopping = hub.change(|change| {
            opening.into_iter().for_each(|opening| opening.record(change));
            change.obey(command)
        })?;
        for agent in stopping {
            hub.stopped(agent).await;
        }
        Ok(hub.log.committed().await?)
    }

    /// The present state, and every event after it.
    pub fn watch(&self) -> (Roster, Feed) {
        let state = self.0.state();
        (state.ledger.roster.clone(), state.feed(&self.0.log, state.ledger.roster.seq))
    }

    /// Reads the present state without copying it. The session waits meanwhile, so `read` must be
    /// quick and must not call it.
    pub fn look<T>(&self, read: impl FnOnce(&Roster) -> T) -> T {
        read(&self.0.state().ledger.roster)
    }

    /// Every event after the entry `after`.
    pub fn feed(&self, after: Seq) -> Feed {
        self.0.state().feed(&self.0.log, after)
    }

    /// An agent's conversation so far. A feed that began earlier keeps it up to date.
    pub async fn transcript(&self, agent: AgentId) -> Result<Transcript, EngineError> {
        Ok(self
            .0
            .fold(agent, Transcript::new(agent), |transcript, entry| transcript.apply_entry(&entry))
            .await?)
    }

    /// How the root's latest finished turn ended. Its report is the answer.
    pub fn last_outcome(&self) -> Option<Outcome> {
        self.0.state().ledger.root_outcome.clone()
    }

    /// How an agent's latest finished turn ended. A workflow's report is its value, as JSON.
    pub async fn outcome(&self, agent: AgentId) -> Result<Option<Outcome>, EngineError> {
        let latest = |latest: &mut Option<Outcome>, entry: Entry| {
            if let Record::TurnEnded(outcome) = entry.record {
                *latest = Some(outcome);
            }
        };
        Ok(self.0.fold(agent, None, latest).await?)
    }

    /// The patch of what a child has changed in its worktree.
    pub async fn worktree_diff(&self, agent: AgentId) -> Result<String, EngineError> {
        worktree::diff(&self.0, agent).await.map_err(EngineError::Rejected)
    }

    /// Takes back the file changes of the project's latest turn that made any, or with `redo` the
    /// latest undo, and lets the root know.
    pub async fn undo(&self, redo: bool) -> Result<Undone, EngineError> {
        checkpoints::undo(&self.0, redo).await.map_err(EngineError::Rejected)
    }

    /// From now on the caller stands in for the root, and no model is woken as one.
    pub fn outside(&self) -> Outside {
        Outside::new(self.0.clone())
    }

    /// Waits until no agent is at work, or the store has failed.
    pub async fn idle(&self) -> Result<(), EngineError> {
        tokio::select! {
            error = self.0.log.failure() => Err(error.into()),
            () = self.at_rest() => Ok(self.0.log.committed().await?),
        }
    }

    /// Suspends every turn, ends the commands that are not detached, and frees the session.
    pub async fn close(&self) -> Result<(), EngineError> {
        let hub = &self.0;
        hub.change(|change| {
            change.state.closing = true;
            change.state.running.values().for_each(|cancel| cancel.cancel());
        });
        self.at_rest().await;
        hub.workspace.shutdown().await;
        hub.change(|change| change.abandon_jobs());
        let closed = hub.log.close().await;
        hub.state().end_feeds();
        Ok(closed?)
    }

    async fn at_rest(&self) {
        // The hub holds the sender, so the wait cannot fail.
        let _ = self.0.busy.subscribe().wait_for(|busy| !busy).await;
    }
}
