//! `octo mcp list` and `octo mcp trust`.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use clap::Subcommand;
use octo_catalog::Places;
use octo_protocol::text::one_line;
use octo_tools::{McpState, McpStatus, UntrustedMcp, Workspace};

use crate::exit::Exit;
use crate::output::{Stdout, note};
use crate::runtime::on_runtime;
use crate::setup::{self, Choices, Setup};

/// Longer than a server may take to start and list its tools.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Subcommand)]
pub enum Action {
    /// Start the MCP servers and show their tools; exit 1 if one fails
    #[command(alias = "ls")]
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Let the project's .mcp.json, as it now reads, start its servers
    Trust,
}

pub fn run(action: Action, flags: Choices) -> anyhow::Result<Exit> {
    let places = setup::places_here()?;
    match action {
        Action::List { json } => list(json || flags.wants_json(), &Setup::load(places, flags)?),
        Action::Trust => trust(&places),
    }
}

fn list(json: bool, setup: &Setup) -> anyhow::Result<Exit> {
    let (settings, places) = (setup.tools_hiding_keys(&setup.known_providers())?, &setup.places);
    on_runtime(async {
        let workspace = Workspace::new(settings, places.clone(), PathBuf::new());
        let (servers, problems) = workspace.connect_mcp(PATIENCE).await;
        workspace.shutdown().await;
        problems.iter().for_each(note);
        if servers.is_empty() && problems.is_empty() {
            let file = places.octo_home.join("mcp.json");
            note(format_args!("no MCP servers. Name them in {} or .mcp.json", file.display()));
        }
        Stdout::with(|out| match json {
            true => Ok(out.json(&servers)?),
            false => Ok(servers.iter().try_for_each(|server| show(out, server))?),
        })?;
        let failed = |it: &McpStatus| matches!(it.state, McpState::Failed(_) | McpState::Starting);
        let is_well = problems.is_empty() && !servers.iter().any(failed);
        Ok(if is_well { Exit::Success } else { Exit::Failure })
    })
}

fn show(out: &mut Stdout, server: &McpStatus) -> io::Result<()> {
    let McpStatus { name, file, target, ignored_fields, state } = server;
    out.line(format_args!("{name} {state}"))?;
    let file = file.as_deref().unwrap_or("".as_ref()).display();
    out.line(format_args!("  {file}: {target}"))?;
    if !ignored_fields.is_empty() {
        out.line(format_args!("  ignored: {}", one_line(&ignored_fields.join(", "), 200)))?;
    }
    let McpState::Ready(tools) = state else { return Ok(()) };
    let width = tools.iter().map(|tool| tool.name.len()).max().unwrap_or(0);
    tools.iter().try_for_each(|tool| {
        let (name, about) = (&tool.name, one_line(&tool.description, 60));
        let effect = if tool.read_only { "reads " } else { "writes" };
        out.line(format_args!("  {name:width$}  {effect}  {about}"))
    })
}

fn trust(places: &Places) -> anyhow::Result<Exit> {
    let Some(untrusted) = UntrustedMcp::find(places) else {
        note("no server in this project awaits trust; `octo mcp list` shows what there is");
        return Ok(Exit::Success);
    };
    untrusted.trust()?;
    Stdout::with(|out| {
        let file = untrusted.path().display();
        out.line(format_args!(
            "{file} is trusted until it changes. Outside the sandbox, it starts:"
        ))?;
        untrusted.servers.iter().try_for_each(|server| out.line(format_args!("  {server}")))?;
        Ok(Exit::Success)
    })
}
