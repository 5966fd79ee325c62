//! Decides whether a call goes ahead, is asked about, or is refused.
//!
//! The order is the same for paths, commands and hosts: a denial, the user's or the agent type's,
//! refuses; so does leaving the agent's own scopes; then the mode or an allow rule may spare the
//! question.

mod bounds;
mod commands;
mod confinement;
mod files;
mod hosts;
mod mcp;
mod path_rule;
mod shell;
mod summary;

use octo_catalog::{Scope, ToolGrant};
use octo_protocol::{Question, Subject};

pub use bounds::Bounds;
pub use commands::{is_sandboxed, judge_command};
pub use confinement::confinement;
pub use files::{Sight, WriteJudge};
pub use hosts::judge_host;
pub use mcp::judge_mcp;
pub use path_rule::split_glob;

use crate::Failure;
use crate::agent::Agent;

const AUTO_FLAG: &str = "--permission-mode auto";

/// A question that still lacks its subject.
pub struct Wish {
    wish: String,
    rule: Option<ToolGrant>,
    flag: String,
}

impl Wish {
    pub fn about(self, subject: Subject) -> Question {
        let Self { wish, rule, flag } = self;
        Question { wish, subject, rule, flag }
    }
}

/// Whether all that `inner` allows is certain to be allowed by `outer`.
pub fn lies_within(inner: &Scope, outer: &Scope) -> bool {
    match (inner, outer) {
        _ if inner == outer => true,
        (Scope::CommandPrefix(prefix), Scope::CommandPrefix(_)) => {
            shell::covers(outer, &shell::words(prefix))
        }
        (Scope::Command(line), _) => {
            shell::Line::parse(line).is_covered_by(std::slice::from_ref(outer))
        }
        (Scope::Path(inner), Scope::Path(outer)) => path_rule::lies_within(inner, outer),
        (Scope::Host(inner), Scope::Host(outer)) => hosts::covers(outer, inner),
        _ => false,
    }
}

/// The user's and the agent type's.
fn denials(agent: &Agent) -> impl Iterator<Item = &ToolGrant> {
    agent.workspace.settings.deny.iter().chain(&agent.power.denied)
}

pub fn denied_by(rule: &ToolGrant, what: &str) -> Failure {
    Failure::refused(
        what,
        &format!("The rule {rule} denies it. Don't work around this; report it."),
    )
}
