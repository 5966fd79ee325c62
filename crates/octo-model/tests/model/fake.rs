//! A transport whose answers come from a function, and shorthands for the tests.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{self, BoxFuture};
use futures_util::{FutureExt, Stream, StreamExt, stream};
use octo_model::*;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;

pub const KEY: &str = "sk-secret-0123456789";
pub const MESSAGES: &str = "anthropic";
pub const RESPONSES: &str = "openai";
pub const CHAT: &str = "openai-compatible";
pub const PROTOCOLS: [&str; 3] = [MESSAGES, RESPONSES, CHAT];

pub type Answer = Result<HttpResponse, String>;

#[derive(Clone)]
pub struct Sent {
    pub url: String,
    pub headers: HashMap<String, String>,
    pub pieces: Vec<Bytes>,
    pub text: String,
    pub json: Value,
    pub at: Instant,
    /// Counts from 0.
    pub number: usize,
}

pub struct Fake {
    script: Box<dyn Fn(&Sent) -> Answer + Send + Sync>,
    sent: Mutex<Vec<Sent>>,
}

impl Transport for Fake {
    fn post(&self, request: HttpRequest) -> BoxFuture<'static, Answer> {
        let text = String::from_utf8(request.body.concat()).unwrap();
        let sent = Sent {
            url: request.url,
            headers: request.headers.into_iter().collect(),
            json: if text.is_empty() {
                Value::Null
            } else {
                serde_json::from_str(&text).expect(&text)
            },
            text,
            pieces: request.body,
            at: Instant::now(),
            number: self.sent.lock().len(),
        };
        let answer = (self.script)(&sent);
        self.sent.lock().push(sent);
        future::ready(answer).boxed()
    }

    fn get(&self, request: HttpRequest) -> BoxFuture<'static, Answer> {
        self.post(request)
    }
}

impl Fake {
    pub fn new(script: impl Fn(&Sent) -> Answer + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { script: Box::new(script), sent: Mutex::default() })
    }

    pub fn agreeable() -> Arc<Self> {
        Self::new(done)
    }

    pub fn sent(&self) -> Vec<Sent> {
        self.sent.lock().clone()
    }

    pub fn last(&self) -> Sent {
        self.sent().pop().unwrap()
    }

    /// `config` has the keys `providers` and `models`.
    pub fn providers(self: &Arc<Self>, env: &[(&str, &str)], config: Value) -> Providers {
        let env = env.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Providers::new(env, section(&config["providers"]), section(&config["models"]), self.clone())
    }

    pub fn provider(self: &Arc<Self>, name: &str, config: Value) -> Arc<Provider> {
        let variables = self.providers(&[], json!({})).key_variables();
        let env: Vec<_> = variables.iter().map(|variable| (variable.as_str(), KEY)).collect();
        self.providers(&env, config).get(name).unwrap()
    }

    pub fn conversation(self: &Arc<Self>, provider: &str, model: &str) -> Conversation {
        started(self.provider(provider, json!({})), model)
    }
}

fn section<T: serde::de::DeserializeOwned>(value: &Value) -> BTreeMap<String, T> {
    serde_json::from_value::<Option<_>>(value.clone()).unwrap().unwrap_or_default()
}

pub fn prefix() -> Prefix {
    let tool = ToolSpec {
        name: "grep".into(),
        description: "Searches".into(),
        parameters: json!({"type": "object"}),
    };
    Prefix { system: "Be brief.".into(), tools: vec![tool] }
}

pub fn started(provider: Arc<Provider>, model: &str) -> Conversation {
    let mut conversation = Conversation::new(provider, model, &prefix());
    conversation.push_user("Hi");
    conversation
}

pub async fn ask(conversation: &Conversation) -> Result<Reply, ModelError> {
    conversation.reply(ToolUse::Allowed, &mut |_| {}).await
}

/// The outcome, and all progress in its debug form.
pub async fn watch(conversation: &Conversation) -> (Result<Reply, ModelError>, Vec<String>) {
    let mut seen = Vec::new();
    let reply = conversation
        .reply(ToolUse::Allowed, &mut |progress| seen.push(format!("{progress:?}")))
        .await;
    (reply, seen)
}

/// What comes of a server that always streams this.
pub async fn parse(provider: &str, stream: String) -> Result<Reply, ModelError> {
    ask(&Fake::new(move |_| streamed(&stream)).conversation(provider, "m")).await
}

pub fn flowing(chunks: impl Stream<Item = Result<Bytes, String>> + Send + 'static) -> Answer {
    let headers = vec![("Content-Type".into(), "text/event-stream".into())];
    Ok(HttpResponse { status: 200, headers, body: chunks.boxed() })
}

pub fn streamed(text: &str) -> Answer {
    status(200, &[], text)
}

/// Each text comes this many seconds after the one before.
pub fn paced(steps: impl Iterator<Item = (u64, String)> + Send + 'static) -> Answer {
    flowing(stream::iter(steps).then(|(seconds, text)| async move {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        Ok(text.into())
    }))
}

pub fn status(status: u16, headers: &[(&str, &str)], body: &str) -> Answer {
    let headers =
        headers.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    Ok(HttpResponse { status, headers, body: stream::iter([Ok(body.to_owned().into())]).boxed() })
}

pub fn error(code: u16, message: &str) -> Answer {
    status(code, &[], &json!({"error": {"message": message}}).to_string())
}

/// A short reply in the protocol that was asked for.
pub fn done(sent: &Sent) -> Answer {
    streamed(&crate::transcripts::saying(&sent.url, "Done"))
}

pub fn call(id: &str, arguments: &str) -> Content {
    Content::Call(Call { id: id.into(), name: "grep".into(), arguments: arguments.into() })
}

pub fn contents(reply: &Reply) -> Vec<Content> {
    reply.blocks.iter().map(|block| block.content.clone()).collect()
}

pub fn result(id: &str) -> CallResult {
    CallResult { call_id: id.into(), text: "found".into(), ..CallResult::default() }
}

pub fn picture(id: &str) -> CallResult {
    CallResult {
        image: Some(Image { media_type: "image/png".into(), base64: "QUJD".into() }),
        ..result(id)
    }
}

pub fn foreign(contents: impl IntoIterator<Item = Content>) -> Reply {
    Reply {
        by: ModelId { provider: "elsewhere".into(), model: "other".into() },
        blocks: contents.into_iter().map(|content| Block { content, opaque: None }).collect(),
        stop: Stop::Finished,
        usage: Usage::default(),
    }
}
