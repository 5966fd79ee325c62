//! The set-up dialogue: a provider and its key, or a local model.

use octo_model::{LOCAL, Providers};

use super::console::Console;
use super::keys::pasted_key;
use crate::exit::usage;

/// A provider, and its key if it takes one. `named` is the user's `--provider`.
pub fn ask(providers: &Providers, named: Option<&str>) -> anyhow::Result<(String, Option<String>)> {
    loop {
        let provider = named.map_or_else(|| pick(providers), Ok)?;
        if provider == LOCAL {
            return Ok((LOCAL.into(), None));
        }
        match key_for(provider)? {
            Some(key) => return Ok((provider.into(), Some(key))),
            None if named.is_some() => return Err(given_up()),
            None => {}
        }
    }
}

fn pick(providers: &Providers) -> anyhow::Result<&str> {
    let mut names = providers.taking_keys();
    names.push(LOCAL);
    Console::say("Which provider should octo use?\n");
    for (number, name) in (1..).zip(&names) {
        let needs =
            if *name == LOCAL { "no key: an open model on this machine" } else { "an API key" };
        Console::say(&format!("{number:>4}  {name:<12}{needs}\n"));
    }
    loop {
        let answer = Console::ask("Its number or name: ", false)?.ok_or_else(given_up)?;
        let mut numbered = (1..).zip(&names);
        let chosen = numbered.find(|(number, name)| {
            answer.parse() == Ok(*number) || name.eq_ignore_ascii_case(&answer)
        });
        match chosen {
            Some((_, name)) => return Ok(name),
            None => Console::say(&format!("Type 1 to {}. A key comes next.\n", names.len())),
        }
    }
}

/// `None` goes back.
fn key_for(provider: &str) -> anyhow::Result<Option<String>> {
    loop {
        let question = format!("Paste the key for {provider} (not shown; Enter alone goes back): ");
        let text = Console::ask(&question, true)?.ok_or_else(given_up)?;
        match pasted_key(&text) {
            _ if text.is_empty() => return Ok(None),
            Ok(key) => return Ok(Some(key)),
            Err(problem) => Console::say(&format!("{problem}\n")),
        }
    }
}

fn given_up() -> anyhow::Error {
    usage("nothing was set up. `octo setup` asks again")
}
