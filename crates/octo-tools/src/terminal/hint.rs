//! Spots failures that the sandbox probably caused.

use super::running::Ending;
use crate::agent::Agent;

/// Seldom seen outside a sandbox, so it counts even where a later command hid the exit code.
const READ_ONLY: &str = "read-only file system";
const DENIED: &[&str] =
    &["permission denied", "operation not permitted", "erofs", "no new privileges"];
const OFFLINE: &[&str] = &[
    "could not resolve",
    "couldn't resolve",
    "name resolution",
    "network is unreachable",
    "connection refused",
    "failed to connect",
    "eai_again",
    "enotfound",
    "enetunreach",
    "name or service not known",
    "offline",
];

pub fn for_output(agent: &Agent, output: &str, ending: &Ending) -> Option<String> {
    let output = output.to_ascii_lowercase();
    let failed_with =
        |signs: &[&str]| !ending.is_success() && signs.iter().any(|sign| output.contains(sign));
    let cause = if !agent.workspace.settings.allow_network && failed_with(OFFLINE) {
        "it has no network"
    } else if !(output.contains(READ_ONLY) || failed_with(DENIED)) {
        return None;
    } else if agent.power.read_only {
        "only $TMPDIR is writable"
    } else if agent.power.isolated {
        "only your worktree (not its .git, .octo or .claude) and $TMPDIR are writable"
    } else {
        "only the project (not its .git, .octo or .claude) and $TMPDIR are writable"
    };
    let way = match agent.power.read_only {
        true => "You are read-only, so that can't be lifted.",
        false if agent.power.isolated => {
            "That can't be lifted in a worktree; say in your report what the parent should run."
        }
        false => {
            "If the task needs this, run it again with `unsandboxed: true`, which asks the user."
        }
    };
    Some(format!("\n[The sandbox probably caused this: {cause}. {way}]"))
}
