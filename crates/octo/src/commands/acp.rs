//! `octo acp`.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use octo_catalog::Places;
use octo_rpc::acp::{Opened, Opener, Opening};
use octo_store::Store;
use tokio::io::{stdin, stdout};

use super::run::{on_runtime, refuse_inside_child, settings_of};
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
#[derive(Clone)]
struct Configured {
    flags: Choices,
    here: Places,
    store: Store,
}

impl Configured {
    async fn open_session(self, opening: Opening) -> anyhow::Result<Opened> {
        let Opening { cwd, stored, mcp_servers } = opening;
        let Self { flags, here, store } = self;
        let (earlier, reader) = (stored.clone(), store.clone());
        let resolve = move || {
            let places = Places::discover(&cwd, &here.home, Some(&here.octo_home))?;
            let mut setup = Setup::load(places, flags)?;
            anyhow::Ok((settings_of(earlier.as_ref(), &mut setup, &reader)?, setup))
        };
        let ((mut settings, model), setup) = tokio::task::spawn_blocking(resolve).await??;
        settings.attended = true;
        settings.tools.mcp_servers.extend(mcp_servers);
        stdio::open(settings, model, stored.as_ref(), &setup, &store).await
    }
}

impl Opener for Configured {
    fn open(&self, opening: Opening) -> BoxFuture<'_, Result<Opened, String>> {
        self.clone().open_session(opening).map_err(|error| format!("{error:#}")).boxed()
    }
}
