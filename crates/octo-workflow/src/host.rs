//! All that passes between a script and the world.

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One step of a script.
#[derive(Clone, Debug, Serialize, Deserialize, PartialEq)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Request {
    Agent {
        prompt: String,
        agent_type: String,
        description: Option<String>,
        model: Option<String>,
        tools: Option<Vec<String>>,
        isolation: Option<String>,
        schema: Option<Value>,
    },
    Apply {
        agent_id: String,
    },
    Discard {
        agent_id: String,
    },
    Phase {
        title: String,
    },
    Log {
        text: String,
    },
}

impl Request {
    /// Whether the step stays open until the host answers it.
    pub fn awaits_response(&self) -> bool {
        !matches!(self, Self::Phase { .. } | Self::Log { .. })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, PartialEq)]
pub struct Response {
    pub step: u32,
    /// Absent if no agent was started.
    pub agent_id: Option<String>,
    /// The report or typed value; else the status and its cause.
    pub result: Result<Value, String>,
}

pub trait Host: Send + Sync {
    /// Steps are numbered from 0 in the order the script makes them, and `start` is called in
    /// that order. It must not wait for an agent to finish.
    fn start(&self, step: u32, request: Request) -> BoxFuture<'_, ()>;

    /// The response to give the script next. Only awaited while some step is open. Cancel-safe.
    fn next(&self) -> BoxFuture<'_, Response>;
}
