//! The three wire formats, from the provider's side. They share no code with `octo-model`, so
//! that a mistake there can't hide behind the same mistake here.

mod chat;
mod messages;
mod responses;

use octo_model::HttpRequest;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{Message, Reply, Request, Role, Tokens};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Messages,
    Chat,
    Responses,
}

impl Protocol {
    pub const ALL: [Self; 3] = [Self::Messages, Self::Chat, Self::Responses];

    /// The built-in provider that speaks it.
    pub fn provider(self) -> &'static str {
        match self {
            Self::Messages => "anthropic",
            Self::Chat => "openai-compatible",
            Self::Responses => "openai",
        }
    }

    pub(crate) fn at(url: &str) -> Option<Self> {
        match url.split('?').next()?.rsplit('/').next()? {
            "messages" => Some(Self::Messages),
            "completions" => Some(Self::Chat),
            "responses" => Some(Self::Responses),
            _ => None,
        }
    }

    pub(crate) fn read(self, http: HttpRequest) -> Result<Request, String> {
        let raw = http.body.concat();
        let body: Value = serde_json::from_slice(&raw)
            .map_err(|error| format!("the body is not JSON: {error}"))?;
        let (system, messages) = match self {
            Self::Messages => messages::read(&body),
            Self::Chat => chat::read(&body),
            Self::Responses => responses::read(&body),
        };
        let tool_name = |tool: &Value| text(&tool.get("function").unwrap_or(tool)["name"]);
        Ok(Request {
            protocol: self,
            headers: http.headers.into_iter().map(|(k, v)| (k.to_lowercase(), v)).collect(),
            model: text(&body["model"]),
            system,
            tools: items(&body["tools"]).map(tool_name).collect(),
            round: messages.iter().filter(|message| message.role == Role::Assistant).count(),
            messages,
            size: raw.len(),
            body,
            arrived: Instant::now(),
        })
    }

    pub(crate) fn write(self, answer: &Answer) -> Events {
        match self {
            Self::Messages => messages::write(answer),
            Self::Chat => chat::write(answer),
            Self::Responses => responses::write(answer),
        }
    }
}

/// A system prompt and a history.
type Conversation = (String, Vec<Message>);

/// A reply with its ids and usage filled in.
pub(crate) struct Answer<'a> {
    serial: u64,
    model: &'a str,
    blocks: Vec<Block<'a>>,
    truncated: bool,
    tokens: Tokens,
}

enum Block<'a> {
    Text(&'a str),
    Call { id: String, name: &'a str, arguments: &'a str },
}

impl<'a> Answer<'a> {
    pub fn new(serial: u64, request: &'a Request, reply: &'a Reply) -> Self {
        let text = (!reply.text.is_empty()).then(|| Block::Text(&reply.text));
        let calls = reply.calls.iter().enumerate().map(|(index, call)| Block::Call {
            id: call.id.clone().unwrap_or_else(|| format!("call_{serial}_{index}")),
            name: &call.name,
            arguments: &call.arguments,
        });
        let blocks: Vec<_> = text.into_iter().chain(calls).collect();
        let written: usize = blocks.iter().map(|block| block.content().len()).sum();
        let estimate =
            Tokens { input: request.size as u64 / 4, cached: 0, output: written as u64 / 4 + 1 };
        let tokens = reply.tokens.unwrap_or(estimate);
        Self { serial, model: &request.model, blocks, truncated: reply.truncated, tokens }
    }

    /// Picks a format's word for why the reply ends.
    fn stop_reason(&self, [ended, called, truncated]: [&'static str; 3]) -> &'static str {
        match self.blocks.last() {
            _ if self.truncated => truncated,
            Some(Block::Call { .. }) => called,
            _ => ended,
        }
    }
}

impl Block<'_> {
    fn content(&self) -> &str {
        match self {
            Self::Text(content) | Self::Call { arguments: content, .. } => content,
        }
    }

    /// The events for the block's content, which arrives in small pieces.
    fn deltas(&self, delta: impl Fn(String) -> String) -> String {
        let characters: Vec<char> = self.content().chars().collect();
        characters.chunks(40).map(|piece| delta(piece.iter().collect())).collect()
    }
}

/// A reply as server-sent events, in the parts between which a stream may pause or break.
pub(crate) struct Events {
    pub opening: String,
    pub blocks: Vec<String>,
    pub ending: String,
    pub ping: String,
}

const COMMENT_PING: &str = ": keep-alive\n\n";

fn event(kind: &str, fields: Value) -> String {
    format!("event: {kind}\ndata: {}\n\n", merged(json!({"type": kind}), fields))
}

fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// The text of a string, or of an array of parts.
fn text(content: &Value) -> String {
    match content.as_str() {
        Some(text) => text.into(),
        None => items(content).filter_map(|p| p["text"].as_str()).collect::<Vec<_>>().join("\n"),
    }
}
