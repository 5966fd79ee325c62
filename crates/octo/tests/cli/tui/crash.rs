//! A panic in the UI. This test binary plays the program, with a host that panics on `/new`.

use std::path::Path;
use std::sync::Arc;

use octo_catalog::Places;
use octo_engine::{EngineError, Settings};
use octo_model::{ModelId, Providers};
use octo_store::{SessionInfo, Store};
use octo_testkit::ScriptedModel;
use octo_tui::{Host, Launch};

use super::Ui;
use crate::world::{World, assert_has};

const PLAY: &str = "PLAY_THE_PROGRAM";

struct GoodOnce(Option<Places>);

impl Host for GoodOnce {
    fn prepare(&mut self, _: Option<&SessionInfo>) -> Result<(Settings, ModelId), EngineError> {
        let places = self.0.take().expect("PLANTED");
        let key = [("OPENAI_API_KEY".into(), "unused".into())].into();
        let providers =
            Arc::new(Providers::new(key, [].into(), [].into(), ScriptedModel::new().transport()));
        let tools = octo_tools::Settings::new(Arc::new(octo_sandbox::Sandbox::with_helper(
            crate::world::OCTO.into(),
        )));
        let settings = Settings {
            places,
            providers,
            tools,
            aliases: [].into(),
            max_sub_agents: 1,
            token_budget: None,
            attended: true,
        };
        Ok((settings, ModelId { provider: "openai".into(), model: "m".into() }))
    }
}

#[tokio::test]
async fn a_panic_restores_the_terminal_and_is_reported() {
    if std::env::var_os(PLAY).is_some() {
        let places =
            Places::discover(Path::new("."), &std::env::home_dir().unwrap(), None).unwrap();
        let store = Store::open(&places.octo_home).unwrap();
        let (session, notes, draft, resume_command) = Default::default();
        let launch = Launch {
            host: Box::new(GoodOnce(Some(places))),
            store,
            session,
            notes,
            draft,
            resume_command,
        };
        return println!("\n{}", octo_tui::run(launch, std::future::pending()).await.unwrap_err());
    }
    let (world, program) = (World::new().await, std::env::current_exe().unwrap());
    let mut command = world.keyless(program.to_str().unwrap());
    let ui = Ui::running(command.args(["tui::crash::", "--nocapture"]).env(PLAY, "1")).await;
    ui.say("/new");
    assert_has(&ui.ends(0).await.0, &["the terminal UI crashed", "PLANTED"]);
}
