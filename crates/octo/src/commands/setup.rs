//! `octo setup`.

use crate::exit::Exit;
use crate::runtime::on_runtime;
use crate::setup::{Choices, Setup};

pub fn run(flags: Choices) -> anyhow::Result<Exit> {
    let mut setup = Setup::here(flags)?;
    on_runtime(async { setup.set_up().await.map(|()| Exit::Success) })
}
