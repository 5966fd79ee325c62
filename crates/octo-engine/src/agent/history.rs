//! An agent's history: read from the log, then kept only in the provider's encoding.

use std::collections::HashMap;

use octo_model::Conversation;
use octo_protocol::{AgentId, Entry, Facts, ModelId, Prefix, Profile, Record, Seq, Source};

use super::position::{Message, Position};
use super::{Ending, Step};
use crate::hub::Hub;

/// The history as stored, decoded.
#[derive(Default)]
pub struct Past {
    profile: Option<Profile>,
    pub position: Position,
    /// The entry of the latest compaction, and the text that stands for all before `messages`.
    pub compacted: Option<(Seq, String)>,
    pub messages: Vec<(Seq, Message)>,
    /// All that the user or the parent ever said to the agent.
    pub prompts: Vec<(Seq, String)>,
    files_seen: HashMap<String, Facts>,
}

impl Past {
    pub async fn load(hub: &Hub, agent: AgentId) -> Step<Self> {
        Ok(hub.fold(agent, Self::default(), Self::apply).await?)
    }

    /// That of an agent which has had its first prompt, and is not in the log.
    pub fn opening(profile: Profile, prompt: String) -> Self {
        Self {
            profile: Some(profile),
            messages: vec![(0, Message::User(prompt))],
            ..Self::default()
        }
    }

    pub fn profile(&self) -> Step<&Profile> {
        self.profile.as_ref().ok_or_else(|| damaged("profile"))
    }

    pub fn files_seen(&self) -> impl Iterator<Item = &Facts> {
        self.files_seen.values()
    }

    fn apply(&mut self, entry: Entry) {
        self.messages.extend(self.position.apply(&entry));
        match entry.record {
            Record::Created(profile) => self.profile = Some(profile),
            Record::Input { parts } => {
                let prompts = parts
                    .into_iter()
                    .filter(|part| matches!(part.from, Source::User | Source::Parent));
                self.prompts.extend(prompts.map(|part| (entry.seq, part.text)));
            }
            Record::CallEnded { facts: Facts { seen: Some(file), .. }, .. } => {
                self.files_seen
                    .insert(file.path.clone(), Facts { seen: Some(file), ..Facts::default() });
            }
            Record::Compacted { text, keep_from } => {
                self.messages.retain(|(seq, _)| *seq >= keep_from);
                self.compacted = Some((entry.seq, text));
            }
            _ => {}
        }
    }
}

fn damaged(what: &str) -> Ending {
    Ending::Failed(format!("the session store is damaged: this agent's {what} is missing"))
}

pub struct History {
    pub profile: Profile,
    pub model: ModelId,
    pub position: Position,
    pub conversation: Conversation,
    /// The size right after the latest compaction, or else at the first request.
    pub floor: u64,
    /// The provider's count at the latest reply, and our estimate of the same.
    measured: (u64, u64),
    /// How many replies and inputs a compaction could take out.
    removable: usize,
    /// Then the first prompt is in the summary, and no later message is taken for it.
    compacted: bool,
}

impl History {
    pub fn new(hub: &Hub, agent: AgentId, past: Past) -> Step<Self> {
        let (model, prefix) = {
            let state = hub.state();
            (state.model_of(agent), state.ledger.prefixes.get(&past.profile()?.prefix).cloned())
        };
        Self::behind(&*prefix.ok_or_else(|| damaged("system prompt"))?, hub, model, past)
    }

    pub fn behind(prefix: &Prefix, hub: &Hub, model: ModelId, past: Past) -> Step<Self> {
        let profile = past.profile()?.clone();
        let mut conversation =
            Conversation::new(hub.provider(&model.provider)?, &model.model, prefix);
        past.compacted.iter().for_each(|(_, text)| conversation.push_user(text));
        let compacted_at = past.compacted.map_or(0, |(seq, _)| seq);
        let (floor, position) = (conversation.estimated_tokens(), past.position);
        let mut history = Self {
            profile,
            model,
            position,
            conversation,
            floor,
            measured: (0, 0),
            removable: 0,
            compacted: compacted_at > 0,
        };
        for (seq, message) in past.messages {
            history.push(&message, seq < compacted_at);
        }
        Ok(history)
    }

    pub fn apply(&mut self, entry: &Entry) {
        if let Some((_, message)) = self.position.apply(entry) {
            self.push(&message, false);
        }
    }

    /// The provider's last count, plus an estimate for what came after it.
    pub fn tokens(&self) -> u64 {
        let (counted, estimated) = self.measured;
        // A server that cuts the prompt silently counts only what it kept.
        counted.max(estimated / 2) + self.conversation.estimated_tokens().saturating_sub(estimated)
    }

    /// A first prompt alone cannot shrink, since it stays word for word.
    pub fn can_shrink(&self) -> bool {
        self.removable > 0
    }

    fn push(&mut self, message: &Message, outlived_compaction: bool) {
        let first_prompt =
            self.removable == 0 && matches!(message, Message::User(_)) && !self.compacted;
        match message {
            Message::User(text) => self.conversation.push_user(text),
            Message::Results(results) => self.conversation.push_results(results),
            // Signed reasoning is bound to the history before it, which the compaction replaced.
            Message::Reply(reply) if outlived_compaction => {
                self.conversation.push_reply_without_reasoning(reply)
            }
            Message::Reply(reply) => {
                self.conversation.push_reply(reply);
                self.measured = (reply.usage.total(), self.conversation.estimated_tokens());
            }
        }
        if first_prompt || outlived_compaction {
            self.floor = self.conversation.estimated_tokens();
        }
        self.removable += usize::from(!first_prompt);
    }
}
