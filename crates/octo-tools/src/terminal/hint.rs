//! Spots failures that the sandbox probably caused.

use super::running::Ending;
use crate::agent::Agent;

/// What the sandbox's refusals look like, in lower case.
struct Signs {
    /// Seldom seen outside a sandbox, so these count even where `| tail` hid the exit code.
    sure: &'static [&'static str],
    on_failure: &'static [&'static str],
}

const DENIED: Signs = Signs {
    sure: &["read-only file system", "error: could not write index"],
    on_failure: &["permission denied", "operation not permitted", "erofs", "no new privileges"],
};
const OFFLINE: Signs = Signs {
    sure: &[
        "could not resolve host",
        "couldn't resolve host",
        "failure in name resolution",
        "getaddrinfo eai_again",
        "error: no matching distribution found",
    ],
    on_failure: &[
        "could not resolve proxy",
        "could not transfer artifact",
        "network is unreachable",
        "connection refused",
        "failed to connect",
        "eai_again",
        "econnrefused",
        "enotfound ",
        "enetunreach",
        "name or service not known",
        "--offline",
        "offline mode",
    ],
};
/// From tools that set up a new project. A cancelled prompt can end in success.
const CROWDED: Signs = Signs {
    sure: &["directory is not empty", "files that could conflict"],
    on_failure: &["not an empty directory"],
};

pub fn for_output(agent: &Agent, output: &str, ending: &Ending) -> Option<String> {
    let output = output.to_ascii_lowercase();
    let any_of = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
    let shows =
        |signs: &Signs| any_of(signs.sure) || (!ending.is_success() && any_of(signs.on_failure));
    let cause = if !agent.workspace.settings.allow_network && shows(&OFFLINE) {
        "it has no network"
    } else if shows(&CROWDED) && !agent.power.read_only && !agent.workspace.bounds().is_repository {
        "while a command runs, empty .git, .octo and .claude folders guard those names in the project"
    } else if !shows(&DENIED) {
        return None;
    } else if agent.power.read_only {
        "only $TMPDIR is writable"
    } else if agent.power.isolated {
        "only your worktree (not its .git, .octo or .claude) and $TMPDIR are writable"
    } else {
        "only the project (not its .git, .octo or .claude) and $TMPDIR are writable, so use \
         $TMPDIR in place of /tmp"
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
