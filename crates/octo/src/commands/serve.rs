//! `octo serve`.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use octo_catalog::Places;
use octo_engine::{EngineError, Settings};
use octo_model::{Provider, Providers};
use octo_store::Store;
use octo_web::{Host, Server};

use crate::exit::{Exit, unusable, usage};
use crate::output::{Stdout, note};
use crate::runtime::{on_runtime, refuse_inside_child};
use crate::setup::{self, Choices, Setup};
use crate::signals::Signals;

pub fn run(port: Option<u16>, flags: Choices) -> anyhow::Result<Exit> {
    refuse_inside_child()?;
    on_runtime(serve(Setup::here(flags)?, port))
}

async fn serve(mut setup: Setup, port: Option<u16>) -> anyhow::Result<Exit> {
    setup.make_ready(&Choices::default()).await?;
    let (cwd, store) = (setup.places.cwd.clone(), Store::open(&setup.places.octo_home)?);
    let (Settings { providers, .. }, model) = setup.settings(&Choices::default())?;
    let addressed = setup.addressed(&providers, &model)?;
    let host = Sessions { setup: setup.into(), store: store.clone(), providers, addressed };
    let server = Server::bind(host, store, model, cwd, port).await.map_err(usage)?;
    let mut signals = Signals::listen()?;
    Stdout::with(|out| Ok(out.line(server.url())?))?;
    note("open that address in a browser. Whoever has it can run commands as you. Ctrl+C stops");
    server.run(signals.next()).await?;
    Ok(Exit::Success)
}

struct Sessions {
    setup: Mutex<Setup>,
    store: Store,
    /// Shared, and with them the connections and each provider's rate gate.
    providers: Arc<Providers>,
    /// The provider whose address came from `--base-url`.
    addressed: Option<Arc<Provider>>,
}

impl Sessions {
    /// Unlike a terminal's run, this leaves a stored session on its own provider whatever the
    /// flags say, and works without that provider's key, so that its model can be changed.
    fn resolve(&self, cwd: &Path, stored: Option<&str>) -> anyhow::Result<Settings> {
        let earlier =
            stored.map(|id| setup::recall(&self.store, id)).transpose()?.unwrap_or_default();
        let mut setup = self.setup.lock().unwrap_or_else(PoisonError::into_inner);
        let places = Places::discover(cwd, &setup.places.home, Some(&setup.places.octo_home));
        setup.places = places.map_err(|cause| {
            usage(format!("the folder {} can't be used: {cause}. Put it back first", cwd.display()))
        })?;
        let (mut settings, _) = setup.settings(&Choices::default())?;
        let flagged = |name: &str| self.addressed.as_ref().is_some_and(|it| it.name() == name);
        // A session that was begun at an address of its own must not go to the usual host.
        match earlier.provider.zip(earlier.base_url) {
            Some((name, address)) if !flagged(&name) => {
                let own = Arc::get_mut(&mut settings.providers);
                own.ok_or_else(|| anyhow::anyhow!("the session's own address can't be set"))?
                    .override_base_url(&name, &address);
            }
            _ => settings.providers = self.providers.clone(),
        }
        Ok(Settings { attended: true, ..settings })
    }
}

impl Host for Sessions {
    fn settings(&self, cwd: &Path, stored: Option<&str>) -> Result<Settings, EngineError> {
        self.resolve(cwd, stored).map_err(unusable)
    }

    fn driving(&self, session: &str) -> Result<(), EngineError> {
        setup::remember_address(&self.store, session, self.addressed.as_deref()).map_err(unusable)
    }
}
