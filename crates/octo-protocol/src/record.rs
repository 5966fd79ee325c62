//! The log's records. They are stored as JSON, so a change to how they serialise needs a migration.

use octo_model::{Call, CallResult, ModelId, Prefix, Reply, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AgentId, Answer, JobId, Limit, Outcome, Power, Question, Seq};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: Seq,
    pub at_ms: u64,
    pub agent: AgentId,
    #[serde(flatten)]
    pub record: Record,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Record {
    /// A system prompt and tool list, stored once for all the agents that share it.
    Prefix(Prefix),
    Created(Profile),
    ModelChanged(ModelId),
    /// The root has been told of these agent types.
    TypesShown {
        names: Vec<String>,
    },
    /// A message was accepted. It joins the history later, as part of an `Input`.
    Mail {
        from: Source,
        text: String,
        call_id: Option<String>,
    },
    /// The agent has work, and is queued. A turn that a call of the root opened names that call.
    TurnOpened {
        background: bool,
        call_id: Option<String>,
    },
    /// A suspended turn is queued again.
    TurnResumed,
    /// The turn has a slot.
    TurnRunning {
        context_window: u64,
    },
    /// The root no longer waits for this child.
    Promoted,
    /// The turn stopped short, and can go on from here.
    TurnSuspended {
        by_user: bool,
    },
    TurnEnded(Outcome),
    /// The agent takes no more messages.
    Killed,
    /// A user-side message of the history.
    Input {
        parts: Vec<Part>,
    },
    Reply(Reply),
    /// Tokens that left no reply in the history: a summary, or a broken stream.
    Spent(Usage),
    /// A call is about to change something. Found without its end, its outcome is unknown.
    CallBegan {
        call_id: String,
    },
    /// `delivers` is the `TurnOpened` of the child's turn whose result this hands over.
    CallEnded {
        result: CallResult,
        facts: Facts,
        delivers: Option<Seq>,
    },
    /// From here the history is `text`, then the entries from `keep_from` on.
    Compacted {
        text: String,
        keep_from: Seq,
    },
    Asked(Question),
    /// With no answer, the question was withdrawn.
    Answered {
        question: Seq,
        answer: Option<Answer>,
    },
    JobStarted {
        id: JobId,
        job: Job,
    },
    JobEnded {
        id: JobId,
        ending: String,
    },
    /// A call by whoever stands in for the root, such as an MCP host. It is in no model's history.
    OutsideCall(Call),
    /// `delivers` holds the `TurnOpened` of each child's turn that the result reports.
    OutsideResult {
        result: CallResult,
        delivers: Vec<Seq>,
    },
    Worktree {
        state: WorktreeState,
    },
    /// A workflow's script has made its next request. For an agent, this is the one that serves it.
    StepBegan {
        step: u32,
        request: Value,
        child: Option<AgentId>,
    },
    /// The script is given these in the order of the log, on its first run and on every resume.
    StepEnded {
        step: u32,
        child: Option<AgentId>,
        result: Result<Value, String>,
    },
    Phase {
        title: String,
    },
    Logged {
        text: String,
    },
    /// The entries before this are a copy of another session's. Its undelivered mail is void here.
    Branched,
    /// For the user alone.
    Warning {
        text: String,
    },
}

/// Who an agent is. A follow-up or a restart changes none of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub agent_type: String,
    pub label: String,
    pub model: ModelId,
    /// Where the agent's [`Record::Prefix`] is.
    pub prefix: Seq,
    pub power: Power,
    pub max_turns: Option<u32>,
    pub token_budget: Option<u64>,
    /// The JSON Schema that its result must match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    /// A workflow is a child that runs a script in place of a model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<Script>,
    /// The workflow that started this child.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workflow: Option<AgentId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub source: String,
    pub args: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorktreeState {
    /// In use, or left before its changes could be counted.
    Open,
    /// It holds work that is not applied, with this diffstat.
    Changed(String),
    /// It held no changes, and is gone.
    Unchanged,
    Applied,
    Discarded,
}

impl WorktreeState {
    pub fn exists(&self) -> bool {
        matches!(self, Self::Open | Self::Changed(_))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub from: Source,
    pub text: String,
    /// The `Mail` that this part hands over, or the `TurnOpened` of the child's turn that it reports.
    pub delivers: Option<Seq>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    User,
    Parent,
    Child(AgentId),
    /// News and nudges from octo itself.
    Octo,
    /// octo asking the agent to sum up and stop.
    Limit(Limit),
}

/// What octo itself saw of one call.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// The version of a file that the agent now knows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen: Option<FileVersion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<FileChange>,
    /// A command ran with the right to write.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub command: bool,
    /// What the user or their policy refused, in a few words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// The JSON of a result that matches the agent's schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub submitted: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileVersion {
    /// Absolute, with symlinks resolved.
    pub path: String,
    /// Differs whenever the content does.
    pub stamp: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    /// Relative to the working directory where it lies inside it.
    pub path: String,
    /// Unified hunks, for display. A long one is cut, and says so.
    pub diff: String,
}

/// A command of the root that runs on after its call has returned.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub command: String,
    pub kind: JobKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobKind {
    Background,
    /// Moved to the background by its timeout, so the root expects it to end.
    Overdue,
    /// Outlives octo.
    Detached,
}
