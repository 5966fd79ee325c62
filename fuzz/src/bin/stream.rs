//! Input: a byte that picks the protocol, a byte that picks the chunks, and a response's body.

#![no_main]

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::future::{self, BoxFuture};
use futures_util::{FutureExt, StreamExt, stream};
use octo_model::*;
use serde_json::json;
use serde_json::value::RawValue;

const PROVIDERS: [&str; 3] = ["anthropic", "openai", "openai-compatible"];

/// Checks that each request is JSON, and answers the first with its chunks.
struct Server(Mutex<Option<Vec<Bytes>>>);

impl Transport for Server {
    fn post(&self, request: HttpRequest) -> BoxFuture<'static, Result<HttpResponse, String>> {
        let body = String::from_utf8(request.body.concat()).expect("a request is UTF-8");
        serde_json::from_str::<&RawValue>(&body).expect(&body);
        let chunks = self.0.lock().expect("one thread").take().unwrap_or_default();
        let body = stream::iter(chunks).map(Ok).boxed();
        future::ready(Ok(HttpResponse { status: 200, headers: Vec::new(), body })).boxed()
    }
}

fn conversation(name: &str, chunks: Vec<Bytes>) -> Conversation {
    let env = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"].map(|name| (name.into(), "fuzz-key".into()));
    let config = ProviderConfig { max_retries: Some(0), ..ProviderConfig::default() };
    let server = Arc::new(Server(Mutex::new(Some(chunks))));
    let providers =
        Providers::new(env.into(), [(name.to_owned(), config)].into(), BTreeMap::new(), server);
    let tool = ToolSpec { name: "grep".into(), description: "d".into(), parameters: json!({}) };
    let prefix = Prefix { system: "s".into(), tools: vec![tool] };
    let mut conversation = Conversation::new(providers.get(name).expect(name), "m", &prefix);
    conversation.push_user("Hi");
    conversation
}

/// The outcome, and what the user saw on the way.
async fn ask(conversation: Conversation) -> (Result<Reply, ModelError>, Vec<String>) {
    let mut seen = Vec::new();
    let mut listen = |progress: Progress<'_>| {
        // The wait is random.
        if !matches!(progress, Progress::Retrying { .. }) {
            seen.push(format!("{progress:?}"));
        }
    };
    (conversation.reply(ToolUse::Allowed, &mut listen).await, seen)
}

/// Chunks of 0 to `longest` bytes, in a cycle.
fn split(mut rest: Bytes, longest: usize) -> Vec<Bytes> {
    let sizes = (0..=longest).rev().cycle();
    sizes
        .map_while(|size| (!rest.is_empty()).then(|| rest.split_to(size.min(rest.len()))))
        .collect()
}

async fn check(provider: &str, longest: usize, body: Bytes) {
    let whole = ask(conversation(provider, vec![body.clone()])).await;
    let chunked = ask(conversation(provider, split(body, longest))).await;
    assert_eq!(whole, chunked, "chunking changed the reply");

    let Ok(reply) = whole.0 else { return };
    let stored = serde_json::to_string(&reply).expect("a reply can be stored");
    serde_json::from_str::<Reply>(&stored).expect("a stored reply can be read");
    let result = |call: &Call| CallResult { call_id: call.id.clone(), ..CallResult::default() };
    let results: Vec<_> = reply.calls().map(result).collect();
    for name in PROVIDERS {
        let mut next = conversation(name, Vec::new());
        next.push_reply(&reply);
        next.push_results(&results);
        ask(next).await.0.expect_err("an empty stream is no reply");
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [protocol, longest, body @ ..] = input else { return };
    let provider = PROVIDERS[usize::from(*protocol) % PROVIDERS.len()];
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    let checked = check(provider, usize::from(*longest) + 1, Bytes::copy_from_slice(body));
    runtime.expect("a runtime").block_on(checked);
});
