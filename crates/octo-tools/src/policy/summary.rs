//! The policy in words, for the user and for a system prompt.

use octo_protocol::{PermissionMode, Power};
use octo_sandbox::Level;

use super::is_sandboxed;
use crate::Workspace;

impl Workspace {
    /// For the user, at start.
    pub fn warnings(&self) -> Vec<String> {
        let (settings, level) = (&self.settings, self.settings.sandbox.level());
        let auto = settings.mode == PermissionMode::Auto;
        let consequence = match level {
            Level::None if auto => " Read-only agents get no terminal.",
            Level::None => " Read-only agents get no terminal, and other commands ask first.",
            _ if auto || settings.accept_reduced_sandbox => "",
            _ => " Commands that can write ask first, unless you pass --accept-reduced-sandbox.",
        };
        Vec::from_iter(level.shortfall().map(|shortfall| format!("{shortfall}{consequence}")))
    }

    /// What this agent's commands may write and reach. The same for all agents of equal power.
    pub fn describe(&self, power: &Power) -> String {
        let settings = &self.settings;
        let network = match settings.allow_network {
            true => "can use the network",
            false if power.read_only || settings.sandbox.level() < Level::Full => "have no network",
            false => "reach only a private loopback, which the user's own programs can't",
        };
        let added: String =
            settings.add_dirs.iter().map(|dir| format!(", {}", dir.display())).collect();
        let has_terminal = self.offered(power, true).iter().any(|tool| tool.confinable());
        let commands = match (has_terminal, power.read_only) {
            (false, true) => return "You are read-only.".into(),
            (false, false) => "You can't run commands.".into(),
            (true, true) => {
                format!("You are read-only: commands can write only to $TMPDIR, and {network}.")
            }
            _ if power.isolated => format!(
                "Commands run in a sandbox that can't be lifted: they can write only to your \
                 worktree (not its .git, .octo or .claude) and $TMPDIR, and {network}."
            ),
            _ if is_sandboxed(settings, power, false) => format!(
                "Commands run in a sandbox: they can write to the project (not its .git, .octo or \
                 .claude){added} and $TMPDIR (use it in place of /tmp), and {network}."
            ),
            _ => "Commands run without a sandbox, with all the user's rights, so take care.".into(),
        };
        match settings.mode {
            PermissionMode::Ask => commands + " The user is asked before each edit and command.",
            _ => commands,
        }
    }
}
