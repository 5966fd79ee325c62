//! The tour in the web UI.

use std::path::Path;

use octo_engine::{EngineError, Settings};
use octo_web::{Greeting, Host, Server};

use crate::scenario;
use crate::stage::Stage;

struct Tour(Settings);

impl Host for Tour {
    fn settings(&self, _: &Path, _: Option<&str>) -> Result<Settings, EngineError> {
        Ok(self.0.clone())
    }

    fn greeting(&self) -> Greeting {
        Greeting { note: scenario::LABEL, draft: scenario::PROMPT }
    }
}

pub async fn run(stage: &Stage, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
    let (store, model) = (stage.store.clone(), stage.model.clone());
    let host = Tour(stage.settings.clone());
    let server = Server::bind(host, store, model, stage.project().into(), None).await?;
    println!("{}", server.url());
    eprintln!("Open that address, and send the prompt that waits there. Ctrl+C ends the tour.");
    Ok(server.run(stop).await?)
}
