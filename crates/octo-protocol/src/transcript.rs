//! The fold from events to one agent's conversation, as a reader sees it.

use std::collections::HashMap;

use octo_model::{Call, CallResult, Content};
use serde::Serialize;

use crate::{AgentId, Entry, Event, Facts, Live, Record, Seq, Source, Status, WorktreeState, text};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Item {
    /// The entry it came from. One entry can give several items.
    pub seq: Seq,
    pub at_ms: u64,
    #[serde(flatten)]
    pub kind: ItemKind,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ItemKind {
    /// Said to the agent.
    Input {
        from: Source,
        text: String,
    },
    /// Said by the agent, in Markdown.
    Text {
        text: String,
    },
    Reasoning {
        text: String,
    },
    Call(Box<CallItem>),
    /// Something that happened, such as a compaction.
    Note {
        text: String,
    },
    /// Something that went wrong.
    Problem {
        text: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CallItem {
    pub call: Call,
    /// `None` while the call is open.
    pub result: Option<CallResult>,
    pub facts: Facts,
}

/// Items are only added, and only an open call ever changes, so a view can cache what it drew.
#[derive(Debug, Clone)]
pub struct Transcript {
    agent: AgentId,
    seq: Seq,
    open_calls: HashMap<String, usize>,
    pub items: Vec<Item>,
    /// The user's and the parent's messages that the agent will see at its next round.
    pub waiting: Vec<(Seq, String)>,
    /// The reply under way.
    pub streaming_text: String,
    pub streaming_reasoning: String,
}

impl Transcript {
    pub fn new(agent: AgentId) -> Self {
        Self {
            agent,
            seq: 0,
            open_calls: HashMap::new(),
            items: Vec::new(),
            waiting: Vec::new(),
            streaming_text: String::new(),
            streaming_reasoning: String::new(),
        }
    }

    pub fn agent(&self) -> AgentId {
        self.agent
    }

    /// How many items from the start will never change again.
    pub fn settled(&self) -> usize {
        self.open_calls.values().copied().min().unwrap_or(self.items.len())
    }

    /// Other agents' events are ignored.
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Entry(entry) => self.apply_entry(entry),
            Event::Live { agent, .. } if *agent != self.agent => {}
            Event::Live { live: Live::TextDelta { text }, .. } => {
                self.streaming_text.push_str(text)
            }
            Event::Live { live: Live::ReasoningDelta { text }, .. } => {
                self.streaming_reasoning.push_str(text)
            }
            Event::Live { live: Live::Retrying { .. }, .. } => self.end_stream(),
            Event::Live { .. } => {}
        }
    }

    /// An entry that was applied before adds nothing, so stored entries and a feed may overlap.
    pub fn apply_entry(&mut self, entry: &Entry) {
        if entry.agent != self.agent {
            return;
        }
        if matches!(
            entry.record,
            Record::Reply(_) | Record::TurnEnded(_) | Record::TurnSuspended { .. }
        ) {
            self.end_stream();
        }
        if entry.seq <= self.seq {
            return;
        }
        self.seq = entry.seq;
        for kind in self.fold(entry) {
            if let ItemKind::Call(item) = &kind {
                self.open_calls.insert(item.call.id.clone(), self.items.len());
            }
            self.items.push(Item { seq: entry.seq, at_ms: entry.at_ms, kind });
        }
    }

    fn end_stream(&mut self) {
        self.streaming_text.clear();
        self.streaming_reasoning.clear();
    }

    fn end_call(&mut self, result: &CallResult, facts: Facts) -> Vec<ItemKind> {
        let open =
            self.open_calls.remove(&result.call_id).and_then(|place| self.items.get_mut(place));
        if let Some(Item { kind: ItemKind::Call(item), .. }) = open {
            item.result = Some(CallResult { image: None, ..result.clone() });
            item.facts = facts;
        }
        Vec::new()
    }

    /// Updates what the entry changes, and gives the items that it adds.
    fn fold(&mut self, entry: &Entry) -> Vec<ItemKind> {
        match &entry.record {
            Record::Mail { from: Source::User | Source::Parent, text, .. } => {
                self.waiting.push((entry.seq, text.clone()));
                Vec::new()
            }
            Record::Branched => {
                self.waiting.clear();
                vec![ItemKind::Note {
                    text: "branched here: the conversation was copied, the files are shared".into(),
                }]
            }
            Record::Input { parts } => {
                self.waiting
                    .retain(|(seq, _)| parts.iter().all(|part| part.delivers != Some(*seq)));
                parts
                    .iter()
                    .map(|part| ItemKind::Input { from: part.from, text: part.text.clone() })
                    .collect()
            }
            Record::Reply(reply) => {
                reply.blocks.iter().filter_map(|block| said(&block.content)).collect()
            }
            Record::OutsideCall(call) => said(&Content::Call(call.clone())).into_iter().collect(),
            Record::CallEnded { result, facts, .. } => self.end_call(result, facts.clone()),
            Record::OutsideResult { result, .. } => self.end_call(result, Facts::default()),
            record => happening(record).into_iter().collect(),
        }
    }
}

fn said(content: &Content) -> Option<ItemKind> {
    match content {
        Content::Text(text) | Content::Reasoning(text) if text.trim().is_empty() => None,
        Content::Text(text) => Some(ItemKind::Text { text: text.clone() }),
        Content::Reasoning(text) => Some(ItemKind::Reasoning { text: text.clone() }),
        Content::Call(call) => Some(ItemKind::Call(Box::new(CallItem {
            call: call.clone(),
            result: None,
            facts: Facts::default(),
        }))),
    }
}

fn happening(record: &Record) -> Option<ItemKind> {
    let note = |text: String| Some(ItemKind::Note { text });
    match record {
        Record::TurnEnded(outcome) => {
            let text = text::status(outcome.status, outcome.cause.as_deref());
            match outcome.status {
                Status::Failed | Status::Incomplete => Some(ItemKind::Problem { text }),
                Status::Killed => note(text),
                _ => None,
            }
        }
        Record::Warning { text } => Some(ItemKind::Problem { text: text.clone() }),
        Record::TurnSuspended { by_user: true } => note("interrupted".into()),
        Record::TurnSuspended { by_user: false } => {
            note("interrupted: octo ended unexpectedly".into())
        }
        Record::Phase { title } => note(format!("phase: {title}")),
        Record::Logged { text } => note(text.clone()),
        Record::StepEnded { result: Err(text), .. } => {
            Some(ItemKind::Problem { text: text.clone() })
        }
        Record::Worktree { state: WorktreeState::Changed(diffstat) } => {
            note(format!("in its worktree:\n{diffstat}"))
        }
        Record::Worktree { state: WorktreeState::Applied } => {
            note("its worktree was applied".into())
        }
        Record::Worktree { state: WorktreeState::Discarded } => {
            note("its worktree was discarded".into())
        }
        Record::Promoted => note("moved to the background".into()),
        Record::Compacted { .. } => note("older history was summarised".into()),
        Record::ModelChanged(id) => {
            note(format!("the model is now {} ({})", id.model, id.provider))
        }
        _ => None,
    }
}
