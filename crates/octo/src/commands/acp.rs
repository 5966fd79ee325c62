//! `octo acp`.

use std::collections::HashMap;
use std::fs;
use std::sync::{Arc, Mutex, PoisonError};

use octo_catalog::Places;
use octo_engine::Settings;
use octo_model::{ModelId, Providers};
use octo_rpc::acp::{Opened, Opener, Opening};
use octo_store::Store;
use tokio::io::{stdin, stdout};
use tokio::runtime::Handle;

use super::stdio;
use crate::exit::Exit;
use crate::opening::open_adjusted;
use crate::runtime::{on_runtime, refuse_inside_child};
use crate::setup::{self, Choices, Setup, Stored};

pub fn run(flags: Choices) -> anyhow::Result<Exit> {
    refuse_inside_child()?;
    let here = setup::places_here()?;
    on_runtime(async {
        let stop = stdio::begin("an editor, such as Zed")?;
        let store = Store::open(&here.octo_home)?;
        let opener =
            Arc::new(Configured { flags, here, store: store.clone(), providers: Mutex::default() });
        octo_rpc::acp::serve(store, opener, stdin(), stdout(), stop).await?;
        Ok(Exit::Success)
    })
}

/// Reads the configuration for each session. So the editor shows a mistake in it, and mending
/// that needs no restart.
struct Configured {
    flags: Choices,
    here: Places,
    store: Store,
    /// Shared, and with them the connections and each provider's rate gate.
    providers: Mutex<HashMap<Recipe, Arc<Providers>>>,
}

/// All that can make one session's providers differ from another's.
#[derive(PartialEq, Eq, Hash)]
struct Recipe {
    files: [Option<Vec<u8>>; 2],
    /// A provider, the address that it was given, and the one in force.
    address: Option<(String, String, Option<String>)>,
}

impl Configured {
    async fn open_session(&self, opening: Opening) -> anyhow::Result<Opened> {
        let Opening { cwd, stored, mcp_servers } = opening;
        let places = Places::discover(&cwd, &self.here.home, Some(&self.here.octo_home))?;
        let files = [places.octo_home.join("config.toml"), Stored::path(&places.octo_home)];
        let files = files.map(|path| fs::read(path).ok());
        let mut setup = Setup::load(places, self.flags.clone())?;
        let adjust = |settings: &mut Settings, model: &ModelId| {
            let address = settings.providers.given_address(&model.provider);
            let in_force = settings.providers.get(&model.provider).ok().map(|it| it.address());
            let address = address.map(|given| (model.provider.clone(), given.into(), in_force));
            let mut shared = self.providers.lock().unwrap_or_else(PoisonError::into_inner);
            let providers = shared.entry(Recipe { files, address });
            settings.providers = providers.or_insert(settings.providers.clone()).clone();
            settings.attended = true;
            settings.tools.mcp_servers.extend(mcp_servers);
        };
        let session = open_adjusted(&mut setup, &self.store, stored.as_ref(), adjust).await?;
        let warnings = session.warnings().into_iter().chain(stdio::mode_remark(&setup)).collect();
        Ok(Opened { session, warnings })
    }
}

impl Opener for Configured {
    fn open(&self, opening: Opening) -> Result<Opened, String> {
        Handle::current().block_on(self.open_session(opening)).map_err(|error| format!("{error:#}"))
    }
}
