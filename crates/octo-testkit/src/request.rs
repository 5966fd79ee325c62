//! A model request in a form that is the same for every wire format.

use std::collections::BTreeSet;

use serde_json::Value;
use tokio::time::Instant;

use crate::Protocol;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    User,
    Assistant,
    /// A message of the OpenAI formats that holds one result and nothing else.
    Tool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    pub role: Role,
    pub text: String,
    pub call_ids: Vec<String>,
    /// Each result's call id and text.
    pub results: Vec<(String, String)>,
}

impl Message {
    pub(crate) fn new(role: Role, text: String) -> Self {
        Self { role, text, call_ids: Vec::new(), results: Vec::new() }
    }

    pub(crate) fn result(call_id: String, text: String) -> Self {
        Self { results: vec![(call_id, text)], ..Self::new(Role::Tool, String::new()) }
    }
}

#[derive(Debug)]
pub struct Request {
    pub protocol: Protocol,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub model: String,
    pub system: String,
    /// The names of the tools offered, in order.
    pub tools: Vec<String>,
    pub messages: Vec<Message>,
    /// How many assistant messages the history holds: 0 in an agent's first request.
    pub round: usize,
    pub body: Value,
    /// The body's length in bytes.
    pub size: usize,
    /// By tokio's clock, so that it follows a paused one.
    pub arrived: Instant,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }

    /// Everything said on the user's side, notices included, without tool results.
    pub fn said(&self) -> String {
        user_text(&self.messages)
    }

    /// What the user's side said before the first reply.
    pub fn opening(&self) -> String {
        user_text(self.messages.iter().take_while(|message| message.role != Role::Assistant))
    }

    /// What the user's side said since the latest reply.
    pub fn news(&self) -> String {
        let latest = self.messages.iter().rposition(|message| message.role == Role::Assistant);
        user_text(&self.messages[latest.unwrap_or(0)..])
    }

    /// The text of every tool result, in order.
    pub fn results(&self) -> Vec<&str> {
        let results = self.messages.iter().flat_map(|message| &message.results);
        results.map(|(_, text)| text.as_str()).collect()
    }

    pub fn last_result(&self) -> &str {
        self.results().pop().expect("the request holds a tool result")
    }

    /// Whether `text` occurs in the system prompt, a message or a result.
    pub fn mentions(&self, text: &str) -> bool {
        self.system.contains(text)
            || self.messages.iter().any(|message| message.text.contains(text))
            || self.results().iter().any(|result| result.contains(text))
    }

    /// Why a provider would refuse this history: each call needs one result, right after it.
    pub(crate) fn pairing_fault(&self) -> Option<String> {
        let mut open = BTreeSet::new();
        for message in &self.messages {
            if let Some((id, _)) = message.results.iter().find(|(id, _)| !open.remove(id)) {
                return Some(format!("the result {id} answers no open call"));
            }
            if message.role != Role::Tool && !open.is_empty() {
                break;
            }
            if let Some(id) = message.call_ids.iter().find(|id| !open.insert(*id)) {
                return Some(format!("two calls in one reply have the id {id}"));
            }
        }
        (!open.is_empty()).then(|| format!("the calls {open:?} have no result right after them"))
    }
}

fn user_text<'a>(messages: impl IntoIterator<Item = &'a Message>) -> String {
    let said = messages.into_iter().filter(|m| m.role == Role::User && !m.text.is_empty());
    said.map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n")
}
