//! Siblings that wait for one of them to write their shared prefix to the cache.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::join_all;
use octo_model::{Conversation, Prefix};
use serde_json::json;
use tokio::time::{Duration, Instant, sleep};

use crate::fake::*;

/// A provider whose responses begin after `seconds`.
fn slow(seconds: u64, first: Option<Answer>) -> Arc<Fake> {
    let first = parking_lot::Mutex::new(first);
    Fake::new(move |sent| {
        let mut response = first.lock().take().unwrap_or_else(|| done(sent))?;
        let wait = futures_util::stream::once(sleep(Duration::from_secs(seconds)));
        response.body = wait.filter_map(async |()| None).chain(response.body).boxed();
        Ok(response)
    })
}

/// The seconds at which the requests of two waves of three siblings were sent.
async fn sent_at(fake: Arc<Fake>, provider: &str, model: &str, bytes: usize) -> Vec<u64> {
    let prefix = Prefix { system: "word ".repeat(bytes / 5), tools: Vec::new() };
    let mut sibling = Conversation::new(fake.provider(provider, json!({})), model, &prefix);
    sibling.push_user("go");
    let start = Instant::now();
    for _ in 0..2 {
        join_all([&sibling; 3].map(ask)).await;
    }
    fake.sent().iter().map(|sent| (sent.at - start).as_secs()).collect()
}

#[tokio::test(start_paused = true)]
async fn siblings_wait_for_the_first_response_to_begin_and_later_ones_do_not() {
    for (provider, model) in [(MESSAGES, "claude-opus-5-6"), (RESPONSES, "gpt-6.2-sol")] {
        assert_eq!(sent_at(slow(2, None), provider, model, 20_000).await, [0, 2, 2, 4, 4, 4]);
    }
}

#[tokio::test(start_paused = true)]
async fn nobody_waits_where_that_saves_nothing() {
    for (provider, model, bytes) in
        [(MESSAGES, "claude-opus-5-6", 500), (CHAT, "deepseek-flash", 20_000)]
    {
        assert_eq!(sent_at(slow(2, None), provider, model, bytes).await, [0, 0, 0, 2, 2, 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_wait_is_bounded_and_a_failure_passes_the_lead_on() {
    assert_eq!(sent_at(slow(60, None), MESSAGES, "claude-opus-5-6", 20_000).await[..3], [0, 8, 8]);
    let refusing = slow(2, Some(error(400, "no")));
    assert_eq!(sent_at(refusing, MESSAGES, "claude-opus-5-6", 20_000).await[..3], [0, 2, 4]);
}
