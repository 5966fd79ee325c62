//! `octo acp`.

use std::sync::Arc;

use octo_catalog::Places;
use octo_engine::Settings;
use octo_rpc::acp::{Opened, Opener, Opening};
use octo_store::Store;
use tokio::io::{stdin, stdout};
use tokio::runtime::Handle;

use super::run::{on_runtime, open_adjusted, refuse_inside_child};
use super::stdio;
use crate::exit::Exit;
use crate::setup::{self, Choices, Setup};

pub fn run(flags: Choices) -> anyhow::Result<Exit> {
    refuse_inside_child()?;
    let here = setup::places_here()?;
    on_runtime(async {
        let stop = stdio::begin("an editor, such as Zed")?;
        let store = Store::open(&here.octo_home)?;
        let opener = Arc::new(Configured { flags, here, store: store.clone() });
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
}

impl Configured {
    async fn open_session(&self, opening: Opening) -> anyhow::Result<Opened> {
        let Opening { cwd, stored, mcp_servers } = opening;
        let places = Places::discover(&cwd, &self.here.home, Some(&self.here.octo_home))?;
        let mut setup = Setup::load(places, self.flags.clone())?;
        let adjust = |settings: &mut Settings| {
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
