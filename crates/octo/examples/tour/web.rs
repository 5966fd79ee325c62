//! The tour in the web UI.

use std::path::Path;

use octo_engine::{Engine, EngineError, Settings};
use octo_web::{Greeting, Host, Server};

use crate::scenario;
use crate::stage::Stage;

struct Tour(Engine);

impl Host for Tour {
    fn settings(&self, cwd: &Path, _: Option<&str>) -> Result<Settings, EngineError> {
        (self.0.settings_for)(cwd)
    }

    fn greeting(&self) -> Greeting {
        Greeting { note: scenario::LABEL, draft: scenario::PROMPT }
    }
}

pub async fn run(stage: &Stage) -> anyhow::Result<()> {
    let Engine { store, model, .. } = stage.engine.clone();
    let host = Tour(stage.engine.clone());
    let server = Server::bind(host, store, model, stage.project().into(), None).await?;
    println!("{}", server.url());
    eprintln!("Open that address, and send the prompt that waits there. Ctrl+C ends the tour.");
    Ok(server.run(async { drop(tokio::signal::ctrl_c().await) }).await?)
}
