//! How a turn stands, and how it ended. These are stored in records, so they are a format too.

use std::collections::BTreeSet;
use std::fmt;

use octo_model::Usage;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    MaxTurns,
    TokenBudget,
    /// The budget that all agents of a run share.
    RunBudget,
    Loop,
    OutputLimit,
    /// It ended twice without the result that its schema asks for.
    NoResult,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::MaxTurns => "max_turns",
            Self::TokenBudget => "token_budget",
            Self::RunBudget => "the run's token_budget",
            Self::Loop => "loop detection",
            Self::OutputLimit => "the output limit",
            Self::NoResult => "no result was submitted",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Running,
    Completed,
    Incomplete,
    Failed,
    Interrupted,
    Killed,
}

impl Status {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Incomplete => "incomplete",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
            Self::Killed => "killed",
        })
    }
}

/// How a turn ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    /// The limit or the error, for any status but `completed`.
    pub cause: Option<String>,
    pub report: String,
    pub tally: Tally,
}

/// What octo itself saw of a turn, whatever the agent claims.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub requests: u32,
    pub calls: u32,
    /// Commands that ran with the right to write. What they changed is not in `changed`.
    pub commands: u32,
    pub changed: BTreeSet<String>,
    pub refusals: Vec<String>,
    /// The start of each message that the user sent to a child directly.
    pub from_user: Vec<String>,
    pub usage: Usage,
}

impl Tally {
    /// Counts a child's work as its workflow's.
    pub fn absorb(&mut self, child: &Self) {
        self.requests += child.requests;
        self.calls += child.calls;
        self.commands += child.commands;
        self.changed.extend(child.changed.iter().cloned());
        self.refusals.extend(child.refusals.iter().cloned());
        self.usage += child.usage;
    }
}
