//! A conversation in terms that no wire format owns.
//!
//! These types are stored in session logs, so a change to how they serialise needs a migration.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What every request of a conversation starts with. It never changes, so that caches hit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prefix {
    pub system: String,
    pub tools: Vec<ToolSpec>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema whose root is an object.
    pub parameters: Value,
}

/// A model at a provider.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ModelId {
    pub provider: String,
    pub model: String,
}

/// One finished answer of a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// Reasoning is only echoed to the model that wrote it.
    pub by: ModelId,
    pub blocks: Vec<Block>,
    pub stop: Stop,
    pub usage: Usage,
}

impl Reply {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.blocks.iter().filter_map(|block| match &block.content {
            Content::Call(call) => Some(call),
            _ => None,
        })
    }

    /// What the model said, without its reasoning.
    pub fn text(&self) -> String {
        let texts = self.blocks.iter().filter_map(|block| match &block.content {
            Content::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Block {
    #[serde(flatten)]
    pub content: Content,
    /// What the provider must get back unchanged: signatures, encrypted reasoning, item ids.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Text(String),
    /// The readable part of the reasoning, which may be empty.
    Reasoning(String),
    Call(Call),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// Not empty, and unique within its reply.
    pub id: String,
    pub name: String,
    /// As the model wrote them, so not always valid JSON. No arguments at all is `{}`.
    pub arguments: String,
}

/// Why a reply ended. Reasons that make a reply unusable are errors instead.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The model is done for now. Any calls are to be run.
    Finished,
    /// Cut by the output limit. Calls that remain are whole; `lost_call` if a cut one was dropped.
    OutputLimit { lost_call: bool },
    /// The provider paused a long turn; sending the history back as it is continues it.
    Paused,
    /// The model or a filter declined, for this reason. The reply holds no calls.
    Refused(String),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CallResult {
    pub call_id: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<Image>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

/// Tokens and their price. The four counts do not overlap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
    /// `None` when the price of some of the tokens is unknown.
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// Everything that was sent, cached or not.
    pub fn sent(&self) -> u64 {
        self.input_tokens
            .saturating_add(self.cache_read_tokens)
            .saturating_add(self.cache_write_tokens)
    }

    pub fn total(&self) -> u64 {
        self.sent().saturating_add(self.output_tokens)
    }

    /// The part of what was sent that came from the provider's cache, from 0 to 1.
    pub fn cache_share(&self) -> f64 {
        self.cache_read_tokens as f64 / self.sent().max(1) as f64
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.cost_usd = match (self.total(), more.total()) {
            (_, 0) => self.cost_usd,
            (0, _) => more.cost_usd,
            _ => self.cost_usd.zip(more.cost_usd).map(|(a, b)| a + b),
        };
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(more.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(more.cache_write_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }
}
