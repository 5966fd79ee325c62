//! `octo PROMPT`, `--continue` and `--resume`.

use octo_protocol::{AgentId, Command};
use octo_store::Store;

use crate::cli::Run;
use crate::exit::Exit;
use crate::headless::{self, prompt};
use crate::opening::{open_session, stored_session};
use crate::runtime::{on_runtime, refuse_inside_child};
use crate::setup::{Choices, Setup};
use crate::signals::Signals;

pub fn run(request: Run, flags: Choices) -> anyhow::Result<Exit> {
    refuse_inside_child()?;
    let setup = Setup::here(flags)?;
    if super::tui::is_wanted(&request, &setup) {
        return on_runtime(super::tui::run(setup, &request));
    }
    let prompt = prompt::gather(&request)?;
    on_runtime(start(setup, &request, prompt))
}

async fn start(mut setup: Setup, request: &Run, prompt: Option<String>) -> anyhow::Result<Exit> {
    // No agent runs yet, so the store's blocking calls hold nothing up.
    let store = Store::open(&setup.places.octo_home)?;
    let stored = stored_session(&store, request, &setup.places)?;
    let session = open_session(&mut setup, &store, stored.as_ref()).await?;
    let command =
        prompt.map_or(Command::Resume, |text| Command::Send { agent: AgentId::ROOT, text });
    let opening = async { session.send(command).await.map(|()| AgentId::ROOT) };
    headless::run(&session, opening, "octo --resume", setup.format(), Signals::listen()?).await
}
