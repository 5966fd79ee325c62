//! The terminal UI: the conversation, and a live view of its sub-agents.
//!
//! It runs on a thread of its own, so a terminal that is slow to take output holds up no agent.

mod app;
mod commands;
mod composer;
mod dialog;
mod family;
mod link;
mod pager;
mod panel;
mod panics;
mod render;
mod scrollback;
mod terminal;

use std::io;
use std::time::Duration;

use octo_engine::{EngineError, Session, Settings};
use octo_protocol::ModelId;
use octo_store::{SessionInfo, Store};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};

use crate::app::Message;
use crate::panics::Panics;

/// How long a stop waits for a UI that may be stuck on a terminal that takes no output.
const GRACE: Duration = Duration::from_secs(3);

/// How sessions are set up, which depends on flags and configuration that the UI never sees.
pub trait Host: Send {
    /// The settings and the root's model for a stored session, or for a new one.
    fn prepare(&mut self, stored: Option<&SessionInfo>)
    -> Result<(Settings, ModelId), EngineError>;

    /// Called once for each session that the UI drives, before anything runs in it.
    fn opened(&self, _session: &Session) -> Result<(), EngineError> {
        Ok(())
    }
}

pub struct Launch {
    pub host: Box<dyn Host>,
    pub store: Store,
    /// A stored session to go on with, in place of a new one.
    pub session: Option<SessionInfo>,
    /// Shown under the banner.
    pub notes: Vec<String>,
    /// What the composer holds at first.
    pub draft: String,
    /// The command line that reopens a session when its id is added, if there is one.
    pub resume_command: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ending {
    Quit,
    /// By `stop`, or because the terminal went away.
    Interrupted,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error("can't use the terminal: {0}")]
    Terminal(#[from] io::Error),
    #[error("the terminal UI crashed; `octo --continue` goes on from here. It {0}")]
    Crashed(String),
}

/// Runs until the user leaves, or `stop`. Agents run on the caller's runtime, which this does not
/// block.
pub async fn run(launch: Launch, stop: impl Future<Output = ()>) -> Result<Ending, Error> {
    let (mailbox, inbox) = mpsc::unbounded_channel();
    let panics = Panics::catch(mailbox.clone());

    let (runtime, own_mailbox) = (Handle::current(), mailbox.clone());
    let (finish, mut finished) = oneshot::channel();
    let ui = move || drop(finish.send(runtime.block_on(app::run(launch, own_mailbox, inbox))));
    std::thread::Builder::new().name("octo-ui".into()).spawn(ui)?;

    let ended = tokio::select! {
        ended = &mut finished => ended,
        () = stop => {
            let _ = mailbox.send(Message::Interrupted);
            tokio::time::timeout(GRACE, finished).await.unwrap_or_else(|_| {
                let _ = crossterm::terminal::disable_raw_mode();
                Ok(Ok(Ending::Interrupted))
            })
        }
    };
    ended.unwrap_or_else(|_| Err(Error::Crashed(panics.last())))
}
