//! `octo` with no prompt, on a terminal: the terminal UI.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use octo_catalog::Places;
use octo_engine::{EngineError, Session, Settings};
use octo_model::{ModelId, Provider};
use octo_store::{SessionInfo, Store};
use octo_tui::{Ending, Host, Launch};

use crate::cli::Run;
use crate::exit::{Exit, unusable, usage};
use crate::opening::{make_ready, settings_of, stored_session};
use crate::setup::{self, Setup};
use crate::signals::Signals;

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
        host: Box::new(Configured {
            here: setup.places.clone(),
            setup,
            store: store.clone(),
            addressed: None,
        }),
        store,
        session,
        notes: Vec::new(),
        draft: String::new(),
        resume_command: Some("octo --resume".into()),
    };
    let mut signals = Signals::listen()?.and_quit()?;
    match octo_tui::run(launch, signals.next()).await {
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
    /// For the session that was prepared last: the provider whose address came from `--base-url`.
    addressed: Option<Arc<Provider>>,
}

impl Host for Configured {
    fn prepare(
        &mut self,
        stored: Option<&SessionInfo>,
    ) -> Result<(Settings, ModelId), EngineError> {
        self.setup.places = self.here.clone();
        let (settings, model) =
            settings_of(stored, &mut self.setup, &self.store).map_err(unusable)?;
        self.addressed = self.setup.addressed(&settings.providers, &model).map_err(unusable)?;
        Ok((settings, model))
    }

    fn opened(&self, session: &Session) -> Result<(), EngineError> {
        setup::remember_address(&self.store, session.id(), self.addressed.as_deref())
            .map_err(unusable)
    }
}
