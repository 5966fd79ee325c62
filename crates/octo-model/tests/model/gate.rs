//! Many agents at one provider.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use octo_model::*;
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use crate::fake::*;

fn too_many(seconds: &str) -> Answer {
    status(429, &[("retry-after", seconds)], "Slow down")
}

/// Serves a request for each free slot, in this many milliseconds, and refuses the rest.
fn limited(
    slots: &Arc<Semaphore>,
    millis: impl Fn(&Sent) -> u64 + Send + Sync + 'static,
) -> Arc<Fake> {
    let slots = slots.clone();
    Fake::new(move |sent| {
        let Ok(slot) = slots.clone().try_acquire_owned() else { return too_many("1") };
        let (answer, wait) = (done(sent)?, Duration::from_millis(millis(sent)));
        let served = async move {
            sleep(wait).await;
            drop(slot);
            answer.body
        };
        flowing(stream::once(served).flatten())
    })
}

async fn fan_out(provider: &Arc<Provider>, agents: usize) -> Vec<Result<Reply, ModelError>> {
    let conversations = vec![started(provider.clone(), "m"); agents];
    join_all(conversations.iter().map(ask)).await
}

#[tokio::test(start_paused = true)]
async fn two_slots_slow_a_fan_out_of_128_but_fail_none() {
    for seed in 0..8 {
        let duration = move |sent: &Sent| {
            fastrand::Rng::with_seed(seed * 1000 + sent.number as u64).u64(1..20_000)
        };
        let (fake, start) = (limited(&Arc::new(Semaphore::new(2)), duration), Instant::now());
        let provider = fake.provider(CHAT, json!({"providers": {CHAT: {"max_retries": 1}}}));
        assert!(fan_out(&provider, 128).await.iter().all(Result::is_ok));
        // After the opening burst, the gate seldom tries a third slot and keeps both in use.
        assert!(fake.sent().len() < 128 + 126 + 16, "{} requests", fake.sent().len());
        assert!(
            start.elapsed() < Duration::from_secs(128 / 2 * 10 * 5 / 4),
            "{:?}",
            start.elapsed()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn agents_are_served_in_the_order_in_which_they_came() {
    let fake = limited(&Arc::new(Semaphore::new(1)), |_| 1000);
    let (provider, order) = (fake.provider(CHAT, json!({})), parking_lot::Mutex::new(Vec::new()));
    join_all((0..20).map(async |agent| {
        ask(&started(provider.clone(), "m")).await.unwrap();
        order.lock().push(agent);
    }))
    .await;
    assert_eq!(order.into_inner(), (0..20).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn one_refusal_pauses_everyone_on_that_provider_only() {
    let fake = Fake::new(|sent| if sent.number == 0 { too_many("30") } else { done(sent) });
    let providers = fake.providers(&[("OPENAI_API_KEY", KEY)], json!({}));
    let start = Instant::now();
    let finished = join_all([CHAT, CHAT, RESPONSES].map(async |name| {
        ask(&started(providers.get(name).unwrap(), "m")).await.unwrap();
        start.elapsed().as_secs()
    }));
    assert_eq!(finished.await, [30, 30, 0]);
}

#[tokio::test(start_paused = true)]
async fn the_gate_widens_again_when_the_provider_copes() {
    let slots = Arc::new(Semaphore::new(1));
    let provider = limited(&slots, |_| 1000).provider(CHAT, json!({}));
    fan_out(&provider, 64).await;
    slots.add_permits(100);
    fan_out(&provider, 64).await;
    let start = Instant::now();
    fan_out(&provider, 16).await;
    assert_eq!(start.elapsed().as_secs(), 1);
}

#[tokio::test(start_paused = true)]
async fn endless_refusals_end_in_an_error_for_everyone() {
    for agents in [1, 128] {
        let (fake, start) = (Fake::new(|_| error(429, "Slow down")), Instant::now());
        let outcomes = fan_out(&fake.provider(CHAT, json!({})), agents).await;
        assert!(
            outcomes
                .into_iter()
                .all(|outcome| outcome.unwrap_err().to_string().contains("429: Slow down"))
        );
        assert_eq!(fake.sent().len(), 9);
        assert!((60..100).contains(&start.elapsed().as_secs()), "{:?}", start.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_that_is_always_refused_fails_alone() {
    let fake =
        Fake::new(|sent| if sent.text.contains("Huge") { too_many("1") } else { done(sent) });
    let provider = fake.provider(CHAT, json!({}));
    let mut refused = started(provider.clone(), "m");
    refused.push_user("Huge");
    let (outcome, others) = tokio::join!(ask(&refused), fan_out(&provider, 20));
    assert!(outcome.is_err() && others.iter().all(Result::is_ok));
}

#[tokio::test(start_paused = true)]
async fn a_model_that_is_always_refused_fails_no_other() {
    let fake = Fake::new(|sent| if sent.json["model"] == "m" { too_many("1") } else { done(sent) });
    let provider = fake.provider(CHAT, json!({}));
    let other = started(provider.clone(), "other");
    let (refused, outcome) = tokio::join!(fan_out(&provider, 20), ask(&other));
    assert!(outcome.is_ok() && refused.iter().all(Result::is_err));
}

#[tokio::test(start_paused = true)]
async fn cancelling_at_any_moment_holds_up_nobody() {
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let provider = limited(&Arc::new(Semaphore::new(2)), |_| 1000).provider(CHAT, json!({}));
        let patience: Vec<_> = (0..24)
            .map(|_| if random.bool() { random.u64(0..12) * 500 } else { 100_000 })
            .collect();
        let outcomes = join_all(patience.iter().map(async |millis| {
            timeout(Duration::from_millis(*millis), ask(&started(provider.clone(), "m"))).await
        }));
        for (outcome, millis) in outcomes.await.into_iter().zip(&patience) {
            assert!(*millis < 100_000 || matches!(outcome, Ok(Ok(_))), "seed {seed}");
        }
    }
}
