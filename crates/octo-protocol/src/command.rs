//! What a front end can ask of a session.

use serde::{Deserialize, Serialize};

use crate::{AgentId, Answer, Seq};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Command {
    /// Starts a turn of an idle agent, or steers a busy one at its next round.
    Send { agent: AgentId, text: String },
    /// Goes on with every turn that an interrupt or a crash left unfinished.
    Resume,
    /// Stops the root and the children it waits for. Background work goes on.
    Interrupt,
    /// Moves a child to the background, or with `None` every child that the root waits for.
    Promote { agent: Option<AgentId> },
    /// Stops a child for good. Its partial work reaches the root.
    Kill { agent: AgentId },
    /// Merges a child's worktree into the project's files, all or nothing, and removes it.
    Apply { agent: AgentId },
    /// Removes a child's worktree, with the work in it.
    Discard { agent: AgentId },
    /// Answers the question that the entry `question` asked.
    Answer { question: Seq, answer: Answer },
    /// Changes the root's model from its next turn on. New children inherit it.
    SetModel { provider: Option<String>, model: String },
    /// Summarises the idle root's history now.
    Compact,
}
