//! What an agent may do, and the questions it puts to the user.

use octo_catalog::ToolGrant;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PermissionMode {
    /// Reads, edits in the project and sandboxed commands need no approval.
    Workspace,
    /// Every edit and command needs approval.
    Ask,
    /// Nothing needs approval, and agents that may write run unsandboxed.
    Auto,
}

impl PermissionMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Workspace => "workspace",
            Self::Ask => "ask",
            Self::Auto => "auto",
        }
    }
}

/// An agent's own bounds, fixed when it is created. The user's policy applies on top.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Power {
    pub read_only: bool,
    /// Works in a worktree of its own, and may write nowhere else.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub isolated: bool,
    /// Every tool the agent has. One that appears only with scopes is held to them.
    pub allowed: Vec<ToolGrant>,
    /// Scoped uses that are taken away.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<ToolGrant>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// What the agent wants, to follow its name: "run a command outside the sandbox".
    pub wish: String,
    pub subject: Subject,
    /// The rule that [`Answer::Always`] adds, if the wish can be remembered.
    pub rule: Option<ToolGrant>,
    /// The flag that would allow this without asking.
    pub flag: String,
}

/// Exactly what would happen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Command(String),
    Edit { path: String, diff: String },
    Url(String),
    Other(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Once,
    /// Allows it, and all that the question's rule matches for the rest of the session.
    Always,
    /// With the reason that the agent is told, which may be empty.
    Refuse(String),
}
