//! `octo agents`.

use std::fmt::Display;
use std::io;

use clap::Subcommand;
use octo_catalog::{AgentType, Catalog, Error, Listing, LookupError, ToolGrant};
use octo_protocol::Power;
use octo_protocol::text::count;

use crate::exit::{Exit, usage};
use crate::output::{Stdout, note};
use crate::setup::{self, Choices, Setup};
use crate::table;

#[derive(Subcommand)]
pub enum Action {
    /// List the usable types
    #[command(alias = "ls")]
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show a type's file, model, tools and persona
    Show { name: String },
    /// Start a new type from a template, in the project's .octo/agents
    New {
        name: String,
        /// Put it in ~/.octo/agents, for every project
        #[arg(long)]
        user: bool,
    },
    /// Report every problem in the agent files; exit 1 if a file is unusable
    Check,
    /// Let the project's file, as it now reads, choose a provider or lift a read-only type
    Trust { name: String },
}

pub fn run(action: Action, flags: Choices) -> anyhow::Result<Exit> {
    let places = setup::places_here()?;
    let catalog = Catalog::new(places.clone());
    Stdout::with(|out| {
        match action {
            Action::List { json } => list(out, &catalog.list(), json || flags.wants_json())?,
            Action::Show { name } => {
                let kind = catalog.find(&name).map_err(|error| failure(error.into()))?;
                let setup = Setup::load(places, flags)?;
                show(out, &kind, &octo_engine::tools_of(&setup.tools()?, &setup.places, &kind))?;
            }
            Action::New { name, user } => {
                out.line(catalog.create(&name, !user).map_err(failure)?.display())?;
                note(format_args!("edit this file, then check it with `octo agents show {name}`"));
            }
            Action::Check => return Ok(check(out, &catalog.list())?),
            Action::Trust { name } => {
                let file = catalog.trust(&name).map_err(failure)?;
                out.line(format_args!("{} is trusted until it changes", file.display()))?;
            }
        }
        Ok(Exit::Success)
    })
}

fn failure(error: Error) -> anyhow::Error {
    match error {
        Error::Lookup(LookupError::Unknown { .. }) | Error::Refused(_) => usage(error),
        _ => error.into(),
    }
}

fn list(out: &mut Stdout, listing: &Listing, json: bool) -> io::Result<()> {
    if let unusable @ 1.. = unusable_files(listing) {
        note(format_args!("{} left out; `octo agents check` says why", count(unusable, "file")));
    }
    if json {
        return out.json(&listing.types);
    }
    let row = |kind: &AgentType| {
        let tools = match &kind.tools {
            _ if kind.read_only => "read-only",
            None if kind.disallowed_tools.is_empty() => "all",
            Some(tools) if tools.is_empty() => "none",
            _ => "some",
        };
        [kind.name.clone(), tools.into(), model(kind), kind.description.clone()]
    };
    table::write(out, ["NAME", "TOOLS", "MODEL", "DESCRIPTION"], listing.types.iter().map(row))
}

fn show(out: &mut Stdout, kind: &AgentType, power: &Power) -> io::Result<()> {
    fn given(value: impl Display) -> Option<String> {
        Some(value.to_string())
    }
    let grants = |grants: &[ToolGrant]| {
        let names: Vec<_> = grants.iter().map(ToolGrant::to_string).collect();
        (!names.is_empty()).then(|| names.join(", "))
    };
    let fields = [
        ("name", given(&kind.name)),
        ("description", given(&kind.description)),
        ("file", given(source(kind))),
        ("model", given(model(kind))),
        ("read_only", given(power.read_only)),
        ("tools", grants(&power.allowed).or(given("none"))),
        ("denied", grants(&power.denied)),
        ("max_turns", kind.max_turns.and_then(given)),
        ("token_budget", kind.token_budget.and_then(given)),
        ("isolation", kind.isolation.and(given("worktree"))),
    ];
    let warnings = kind.warnings.iter().map(|warning| ("warning", given(warning)));
    for (name, value) in fields.into_iter().chain(warnings) {
        if let Some(value) = value {
            out.line(format_args!("{name:<13} {value}"))?;
        }
    }
    out.line(format_args!("\n{}", kind.persona.trim_end()))
}

fn check(out: &mut Stdout, listing: &Listing) -> io::Result<Exit> {
    for kind in &listing.types {
        for warning in &kind.warnings {
            out.line(format_args!("warning: {}: {warning}", source(kind)))?;
        }
    }
    // The errors come last, where a long list of warnings can't push them off the screen.
    for (unusable, severity) in [(false, "warning"), (true, "error")] {
        for problem in listing.problems.iter().filter(|problem| problem.unusable == unusable) {
            out.line(format_args!("{severity}: {problem}"))?;
        }
    }
    let (usable, unusable) = (listing.types.len(), unusable_files(listing));
    out.line(format_args!(
        "{}, {}",
        count(usable, "usable type"),
        count(unusable, "unusable file")
    ))?;
    Ok(if unusable == 0 { Exit::Success } else { Exit::Failure })
}

fn unusable_files(listing: &Listing) -> usize {
    listing.problems.iter().filter(|problem| problem.unusable).count()
}

fn source(kind: &AgentType) -> String {
    kind.source.as_ref().map_or("built in".into(), |path| path.display().to_string())
}

fn model(kind: &AgentType) -> String {
    match (&kind.provider, &kind.model) {
        (None, None) => "inherit".into(),
        (None, Some(model)) => model.clone(),
        (Some(provider), model) => format!("{} ({provider})", model.as_deref().unwrap_or("usual")),
    }
}
