//! What a session tells its front ends.

use std::sync::Arc;

use serde::Serialize;

use crate::{AgentId, Entry};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Event {
    /// Each comes once, and in order.
    Entry(Arc<Entry>),
    /// Not stored, and skipped for a viewer that falls behind. An entry always supersedes it.
    Live {
        agent: AgentId,
        #[serde(flatten)]
        live: Live,
    },
}

impl Event {
    pub fn agent(&self) -> AgentId {
        match self {
            Self::Entry(entry) => entry.agent,
            Self::Live { agent, .. } => *agent,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Live {
    TextDelta {
        text: String,
    },
    ReasoningDelta {
        text: String,
    },
    /// The model has begun to write a call.
    CallStreaming {
        name: String,
    },
    /// So many children of the root's unfinished reply are at work. They get their ids when it ends.
    HeadStart {
        children: u32,
    },
    /// The deltas since the last reply are void.
    Retrying {
        cause: String,
        wait_ms: u64,
    },
    Compacting,
}
