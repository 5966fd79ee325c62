//! `octo completions` and `octo man`, both made from the command line's grammar.

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use crate::cli::Cli;
use crate::exit::Exit;
use crate::output::Stdout;

const FILES: [(&str, &str); 4] = [
    ("~/.octo/config.toml", "Options, providers and permission rules. OCTO_HOME moves ~/.octo"),
    ("~/.octo/keys.json", "The keys that `octo setup` stored"),
    (".octo/agents, .claude/agents", "Agent types, in the project and in the home folder"),
    ("AGENTS.md, CLAUDE.md", "The project's instructions"),
];

pub fn completions(shell: Shell) -> anyhow::Result<Exit> {
    // The generator panics on a failed write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "octo", &mut script);
    print(&script)
}

pub fn man() -> anyhow::Result<Exit> {
    let mut grammar = Cli::command().disable_help_subcommand(true);
    grammar.build();
    let (man, mut page) = (Man::new(grammar.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    let mut usage = Roff::new();
    verbatim(usage.control("SH", ["SYNOPSIS"]), &usage_of(&grammar));
    usage.to_writer(&mut page)?;
    man.render_options_section(&mut page)?;

    let mut rest = Roff::new();
    commands(rest.control("SH", ["COMMANDS"]), &grammar);
    let notes = grammar.get_after_help().map(ToString::to_string).unwrap_or_default();
    verbatim(rest.control("SH", ["NOTES"]), &notes);
    rest.control("SH", ["FILES"]);
    for (path, purpose) in FILES {
        entry(&mut rest, path, purpose);
    }
    rest.to_writer(&mut page)?;
    print(&page)
}

/// Every command is on the one page.
fn commands(page: &mut Roff, parent: &Command) {
    let text = |text: Option<_>| text.map(ToString::to_string).unwrap_or_default();
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        if !command.has_subcommands() {
            entry(page, &usage_of(command), &text(command.get_about()));
            page.control("RS", []);
            let own =
                command.get_arguments().filter(|it| !it.is_global_set() && it.get_id() != "help");
            for argument in own.filter(|argument| argument.get_help().is_some()) {
                entry(page, &argument.to_string(), &text(argument.get_help()));
            }
            page.control("RE", []);
        }
        commands(page, command);
    }
}

fn usage_of(command: &Command) -> String {
    let usage = command.clone().render_usage().to_string();
    usage.trim_start_matches("Usage:").lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

fn entry(page: &mut Roff, term: &str, meaning: &str) {
    page.control("TP", []).text([bold(term)]).text([roman(meaning)]);
}

fn verbatim(page: &mut Roff, text: &str) {
    page.control("nf", []).text([roman(text)]).control("fi", []);
}

fn print(text: &[u8]) -> anyhow::Result<Exit> {
    Stdout::with(|out| Ok(out.data(String::from_utf8_lossy(text).trim_end())?))?;
    Ok(Exit::Success)
}
