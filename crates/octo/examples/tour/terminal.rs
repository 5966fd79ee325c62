//! The tour in the terminal UI.

use std::io::{self, IsTerminal};

use octo_engine::{EngineError, Settings};
use octo_protocol::ModelId;
use octo_store::SessionInfo;
use octo_tui::{Host, Launch};

use crate::scenario;
use crate::stage::Stage;

const ADVICE: &str = "Press enter to send the prompt below. While the agents work, press ↓ and \
    enter to watch one, type to steer it, or move them to the background.";

struct Tour {
    settings: Settings,
    model: ModelId,
}

impl Host for Tour {
    fn prepare(&mut self, _: Option<&SessionInfo>) -> Result<(Settings, ModelId), EngineError> {
        Ok((self.settings.clone(), self.model.clone()))
    }
}

pub async fn run(stage: &Stage, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
    anyhow::ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "the tour needs a terminal"
    );
    let launch = Launch {
        host: Box::new(Tour { settings: stage.settings.clone(), model: stage.model.clone() }),
        store: stage.store.clone(),
        session: None,
        notes: vec![scenario::LABEL.into(), ADVICE.into()],
        draft: scenario::PROMPT.into(),
        resume_command: None,
    };
    octo_tui::run(launch, stop).await?;
    Ok(())
}
