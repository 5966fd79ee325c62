//! Installs Ollama with a package manager that the user already has.

use std::path::PathBuf;

use crate::program::{Program, script};
use crate::{Machine, User, how_to_agree};

const OFFICIAL_WAY: &str = "install it from https://ollama.com/download";

pub async fn install(machine: &Machine, user: &dyn User) -> Result<PathBuf, String> {
    let lacking = "no usable model server is running, and Ollama is not installed";
    let Some(command) = command(machine).transpose()? else {
        return Err(format!("{lacking}. First {OFFICIAL_WAY}"));
    };
    if !user.agrees(&format!("Install Ollama, which runs the model, with `{command}`?")) {
        let consent = how_to_agree(None);
        return Err(format!("{lacking}. To get it with `{command}`, {consent}; or {OFFICIAL_WAY}"));
    }
    user.tell("installing Ollama, which can take some minutes");
    let outcome = Program::start(&command, machine.env.clone()).await?.finish().await;
    outcome.map_err(|words| {
        format!("`{command}` failed. Try again, or {OFFICIAL_WAY}. It said:\n{words}")
    })?;
    machine.ollama()?.ok_or_else(|| {
        format!("`{command}` succeeded, but `ollama` is not on PATH. Add its folder, and try again")
    })
}

fn command(machine: &Machine) -> Option<Result<String, String>> {
    let prefix = machine.own_prefix();
    let prefix = prefix.to_string_lossy();
    let channel = ["--override-channels", "--channel", "conda-forge"];
    let conda = [&["create", "--yes", "--prefix", &prefix], &channel[..], &["ollama"]].concat();
    let managers: [(&str, &[&str]); 5] = [
        ("brew", &["install", "ollama"]),
        ("pixi", &["global", "install", "ollama"]),
        ("micromamba", &conda),
        ("mamba", &conda),
        ("conda", &conda),
    ];
    let mut usable = managers.into_iter().filter(|_| machine.may_install());
    usable.find_map(|(name, arguments)| Some(script(&machine.on_path(name)?, arguments)))
}
