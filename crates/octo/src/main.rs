//! The `octo` command: it resolves flags and configuration once, and hands over to a command.

mod cli;
mod commands;
mod exit;
mod headless;
mod opening;
mod output;
mod runtime;
mod setup;
mod signals;
mod table;

use std::process::ExitCode;

use crate::cli::{Cli, Command};
use crate::exit::Exit;

fn main() -> ExitCode {
    octo_sandbox::run_helper_if_asked();
    octo_sandbox::raise_open_file_limit();
    octo_sandbox::share_heaps_among_threads();
    let exit = Cli::from_process().and_then(dispatch).unwrap_or_else(|error| exit::report(&error));
    ExitCode::from(exit as u8)
}

fn dispatch(cli: Cli) -> anyhow::Result<Exit> {
    match cli.command {
        None => commands::run::run(cli.run, cli.flags),
        Some(Command::Undo { redo }) => commands::undo::run(redo),
        Some(Command::Workflow { action }) => commands::workflow::run(action, cli.flags),
        Some(Command::Worktrees { action }) => commands::worktrees::run(action, cli.flags),
        Some(Command::Acp) => commands::acp::run(cli.flags),
        Some(Command::Agents { action }) => commands::agents::run(action, cli.flags),
        Some(Command::Mcp { action }) => commands::mcp::run(action, cli.flags),
        Some(Command::Serve { port }) => commands::serve::run(port, cli.flags),
        Some(Command::Setup) => commands::setup::run(cli.flags),
        Some(Command::Doctor) => commands::doctor::run(cli.flags),
        Some(Command::Completions { shell }) => commands::manual::completions(shell),
        Some(Command::Man) => commands::manual::man(),
        Some(Command::Sessions { action }) => {
            commands::sessions::run(action, cli.flags.wants_json())
        }
    }
}
