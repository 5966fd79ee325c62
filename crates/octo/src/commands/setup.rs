//! `octo setup`.

use super::run::on_runtime;
use crate::exit::Exit;
use crate::setup::{self, Choices, Setup};

pub fn run(flags: Choices) -> anyhow::Result<Exit> {
    let mut setup = Setup::load(setup::places_here()?, flags)?;
    on_runtime(async { setup.set_up().await.map(|()| Exit::Success) })
}
