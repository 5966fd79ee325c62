//! The fold from events to who is doing what, at what cost.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use octo_model::{Call, ModelId, Usage};
use serde::Serialize;

use crate::{
    AgentId, Entry, Event, Job, JobId, Live, Profile, Question, Record, Seq, Status, WorktreeState,
    now_ms, text,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Roster {
    /// The last entry applied.
    pub seq: Seq,
    /// The root first, then its children by id.
    agents: Vec<AgentRow>,
    /// Of all agents together.
    pub usage: Usage,
    /// Unanswered, oldest first.
    pub questions: Vec<OpenQuestion>,
    /// The root's commands that still run.
    pub jobs: BTreeMap<JobId, Job>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct OpenQuestion {
    pub id: Seq,
    pub agent: AgentId,
    pub question: Question,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct OpenCall {
    pub id: String,
    /// The tool and its main argument.
    pub summary: String,
}

impl OpenCall {
    fn new(call: &Call) -> Self {
        Self { id: call.id.clone(), summary: text::call(call) }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct AgentRow {
    pub id: AgentId,
    #[serde(rename = "type")]
    pub agent_type: Arc<str>,
    pub label: String,
    #[serde(flatten)]
    pub model: Arc<ModelId>,
    pub read_only: bool,
    pub status: Status,
    /// The limit or error behind the status.
    pub cause: Option<String>,
    pub background: bool,
    pub is_workflow: bool,
    /// The workflow that started this child.
    pub workflow: Option<AgentId>,
    /// A workflow's current phase, or the one in which it started this child.
    pub phase: Option<String>,
    /// `None` for an agent that works in the project itself.
    pub worktree: Option<WorktreeState>,
    pub usage: Usage,
    pub calls: u32,
    /// The size of the history at the last reply.
    pub context_tokens: u64,
    pub context_window: u64,
    /// When the agent last showed a sign of life.
    pub active_at_ms: u64,
    #[serde(skip)]
    pub open_calls: VecDeque<OpenCall>,
    /// What the request under way is at.
    #[serde(skip)]
    streaming: Option<String>,
    /// How many children of that request have started early.
    #[serde(skip)]
    head_starts: u32,
    ran_ms: u64,
    running_since_ms: Option<u64>,
}

impl AgentRow {
    /// A row outlives its agent's work, so it shares what it can with the one before.
    fn new(id: AgentId, profile: &Profile, at_ms: u64, before: Option<&Self>) -> Self {
        let agent_type = before.map(|row| &row.agent_type).filter(|it| ***it == profile.agent_type);
        let model = before.map(|row| &row.model).filter(|it| ***it == profile.model);
        Self {
            id,
            agent_type: agent_type.cloned().unwrap_or_else(|| profile.agent_type.as_str().into()),
            label: profile.label.clone(),
            model: model.cloned().unwrap_or_else(|| profile.model.clone().into()),
            read_only: profile.power.read_only,
            status: Status::Completed,
            cause: None,
            background: false,
            is_workflow: profile.script.is_some(),
            workflow: profile.workflow,
            phase: None,
            worktree: None,
            usage: Usage::default(),
            calls: 0,
            context_tokens: 0,
            context_window: 0,
            active_at_ms: at_ms,
            open_calls: VecDeque::new(),
            streaming: None,
            head_starts: 0,
            ran_ms: 0,
            running_since_ms: None,
        }
    }

    /// Time spent running, over all its turns.
    pub fn elapsed_ms(&self, now_ms: u64) -> u64 {
        self.ran_ms + self.running_since_ms.map_or(0, |since| now_ms.saturating_sub(since))
    }

    /// The current tool or the state of the request; for an agent at rest, why it stopped.
    pub fn activity(&self) -> &str {
        match self.status {
            Status::Running if self.is_workflow => {
                self.phase.as_deref().unwrap_or("running its script")
            }
            Status::Running => match (self.open_calls.front(), &self.streaming) {
                (Some(call), _) => &call.summary,
                (None, Some(state)) => state,
                (None, None) => "waiting for the model",
            },
            _ => self.cause.as_deref().unwrap_or_default(),
        }
    }

    /// The status word, with its cause if it has one.
    pub fn status_with_cause(&self) -> String {
        text::status(self.status, self.cause.as_deref())
    }

    fn enter(&mut self, status: Status, cause: Option<String>, at_ms: u64) {
        self.ran_ms = self.elapsed_ms(at_ms);
        self.running_since_ms = (status == Status::Running).then_some(at_ms);
        (self.status, self.cause, self.streaming) = (status, cause, None);
    }

    fn apply(&mut self, record: &Record, at_ms: u64) {
        match record {
            Record::ModelChanged(model) => self.model = model.clone().into(),
            Record::TurnOpened { background, .. } => {
                self.background = *background;
                self.enter(Status::Queued, None, at_ms);
            }
            Record::TurnResumed => self.enter(Status::Queued, None, at_ms),
            Record::TurnRunning { context_window } => {
                self.context_window = *context_window;
                self.enter(Status::Running, None, at_ms);
            }
            Record::Promoted => self.background = true,
            // A crash is recorded at the next start, and the time in between was not spent running.
            Record::TurnSuspended { by_user } => {
                self.enter(
                    Status::Interrupted,
                    None,
                    if *by_user { at_ms } else { self.active_at_ms },
                );
            }
            Record::TurnEnded(outcome) => {
                self.open_calls = VecDeque::new();
                self.enter(outcome.status, outcome.cause.clone(), at_ms);
            }
            Record::Killed if self.status != Status::Killed => {
                self.enter(Status::Killed, None, at_ms)
            }
            Record::Reply(reply) => {
                self.usage += reply.usage;
                self.context_tokens = reply.usage.total();
                self.streaming = None;
                self.open_calls = reply.calls().map(OpenCall::new).collect();
            }
            Record::OutsideCall(call) => self.open_calls.push_back(OpenCall::new(call)),
            Record::Worktree { state } => self.worktree = Some(state.clone()),
            Record::Phase { title } => self.phase = Some(text::one_line(title, 100)),
            Record::Spent(usage) => self.usage += *usage,
            Record::CallEnded { result, .. } | Record::OutsideResult { result, .. } => {
                self.calls += 1;
                if let Some(place) =
                    self.open_calls.iter().position(|call| call.id == result.call_id)
                {
                    self.open_calls.remove(place);
                }
            }
            Record::Compacted { text, .. } => {
                self.context_tokens = text.len() as u64 / 4;
                self.streaming = None;
            }
            _ => {}
        }
        self.active_at_ms = at_ms;
    }

    fn show(&mut self, live: &Live) {
        self.active_at_ms = now_ms();
        self.head_starts = match live {
            Live::HeadStart { children } => *children,
            Live::Retrying { .. } => 0,
            _ if self.streaming.is_none() => 0,
            _ => self.head_starts,
        };
        let state = match live {
            Live::TextDelta { .. } => "writing".into(),
            Live::ReasoningDelta { .. } => "thinking".into(),
            Live::CallStreaming { name } => format!("preparing {name}"),
            Live::HeadStart { .. } => "delegating".into(),
            Live::Retrying { cause, .. } => format!("retrying: {cause}"),
            Live::Compacting => "summarising its history".into(),
        };
        self.streaming = Some(match self.head_starts {
            0 => state,
            started => format!("{state} ({started} started)"),
        });
    }
}

impl Roster {
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Entry(entry) => self.apply_entry(entry),
            Event::Live { agent, live } => {
                if let Some(row) = self.agents.get_mut(agent.0 as usize) {
                    row.show(live);
                }
            }
        }
    }

    /// An entry that was applied before is ignored, so a snapshot and a feed may overlap.
    pub fn apply_entry(&mut self, entry: &Entry) {
        if entry.seq <= self.seq {
            return;
        }
        self.seq = entry.seq;
        match &entry.record {
            Record::Created(profile) => {
                let phase = profile.workflow.and_then(|workflow| self.get(workflow)?.phase.clone());
                let row = AgentRow::new(entry.agent, profile, entry.at_ms, self.agents.last());
                self.agents.push(AgentRow { phase, ..row });
            }
            Record::Reply(reply) => self.usage += reply.usage,
            Record::Spent(usage) => self.usage += *usage,
            Record::Asked(question) => {
                self.questions.push(OpenQuestion {
                    id: entry.seq,
                    agent: entry.agent,
                    question: question.clone(),
                });
            }
            Record::Answered { question, .. } => self.questions.retain(|open| open.id != *question),
            Record::TurnSuspended { .. } | Record::TurnEnded(_) => {
                self.questions.retain(|open| open.agent != entry.agent);
            }
            Record::JobStarted { id, job } => drop(self.jobs.insert(*id, job.clone())),
            Record::JobEnded { id, .. } => drop(self.jobs.remove(id)),
            _ => {}
        }
        if let Some(row) = self.agents.get_mut(entry.agent.0 as usize) {
            row.apply(&entry.record, entry.at_ms);
        }
    }

    pub fn get(&self, id: AgentId) -> Option<&AgentRow> {
        self.agents.get(id.0 as usize)
    }

    /// `None` until the session's first message.
    pub fn root(&self) -> Option<&AgentRow> {
        self.agents.first()
    }

    /// The root, then its children.
    pub fn everyone(&self) -> &[AgentRow] {
        &self.agents
    }

    /// In the order they were asked for.
    pub fn children(&self) -> &[AgentRow] {
        self.agents.get(1..).unwrap_or_default()
    }

    /// For a session that nobody drives: anticipates what the next driver will record of a crash.
    pub fn show_as_interrupted(&mut self) {
        for row in self.agents.iter_mut().filter(|row| row.status.is_active()) {
            row.apply(&Record::TurnSuspended { by_user: false }, row.active_at_ms);
        }
        self.questions.clear();
        self.jobs.clear();
    }

    pub fn is_busy(&self) -> bool {
        self.agents.iter().any(|row| row.status.is_active())
    }
}
