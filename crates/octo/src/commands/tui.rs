//! `octo` with no prompt, on a terminal: the terminal UI.

use std::io::{self, IsTerminal};

use octo_catalog::Places;
use octo_engine::{EngineError, Session, Settings};
use octo_protocol::ModelId;
use octo_store::{SessionInfo, Store};
use octo_tui::{Ending, Host, Launch};

use crate::cli::Run;
use crate::exit::{Exit, unusable, usage};
use crate::opening::{make_ready, settings_of, stored_session};
use crate::setup::{self, Setup};

/// A JSON format asks for a headless run even on a terminal.
pub fn is_wanted(request: &Run, setup: &Setup) -> bool {
    let on_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
    request.prompt.is_empty() && on_terminal && !setup.flags.wants_json()
}

pub async fn run(mut setup: Setup, request: &Run) -> anyhow::Result<Exit> {
    if std::env::var_os("TERM").is_some_and(|term| term == "dumb") {
        return Err(usage(
            "this terminal (TERM=dumb) can't show the UI. Give a prompt: octo PROMPT",
        ));
    }
    let store = Store::open(&setup.places.octo_home)?;
    let session = stored_session(&store, request, &setup.places)?;
    make_ready(session.as_ref(), &mut setup, &store).await?;
    let launch = Launch {
        host: Box::new(Configured { here: setup.places.clone(), setup, store: store.clone() }),
        store,
        session,
        notes: Vec::new(),
        draft: String::new(),
        resume_command: Some("octo --resume".into()),
    };
    match octo_tui::run(launch).await {
        Ok(Ending::Quit) => Ok(Exit::Success),
        Ok(Ending::Interrupted) => Ok(Exit::Interrupted),
        Err(octo_tui::Error::Engine(error)) => Err(error.into()),
        Err(error) => Err(error.into()),
    }
}

/// Sets each session up as a headless run in its place would be.
struct Configured {
    setup: Setup,
    store: Store,
    /// Where new sessions start.
    here: Places,
}

impl Host for Configured {
    fn prepare(
        &mut self,
        stored: Option<&SessionInfo>,
    ) -> Result<(Settings, ModelId), EngineError> {
        self.setup.places = self.here.clone();
        settings_of(stored, &mut self.setup, &self.store).map_err(unusable)
    }

    fn opened(&self, session: &Session, settings: &Settings) -> Result<(), EngineError> {
        if self.setup.flags.base_url.is_none() {
            return Ok(());
        }
        let provider = settings.providers.get(&session.model().provider);
        let provider = provider.map_err(|error| unusable(error.into()))?;
        setup::remember_address(&self.store, session.id(), &provider).map_err(unusable)
    }
}
