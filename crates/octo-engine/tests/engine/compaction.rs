//! Histories that outgrow their window.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use octo_protocol::Status::{Completed, Failed};
use octo_protocol::{Command, Record};
use octo_testkit::{Call, Reply, Request, Step, steps};

use crate::act::act;
use crate::world::*;

pub fn asks_for_summary(request: &Request) -> bool {
    [&request.system, &request.news()]
        .iter()
        .any(|text| text.contains("Summarise the conversation"))
}

/// A provider that refuses requests over `window` tokens. The agent `worker` takes `rounds` big
/// steps; the root first makes `opening` calls.
fn provider(world: &World, window: usize, opening: Vec<Call>, worker: &'static str, rounds: usize) {
    let (root_steps, work) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    world.model.otherwise(Step::with(move |request| {
        let is_root = request.offers("sub_agent");
        if request.size / 4 > window {
            Reply::error(400, "prompt is too long")
        } else if asks_for_summary(request) {
            Reply::text("THE-SUMMARY")
        } else if is_root && let Some(call) = opening.get(root_steps.fetch_add(1, Ordering::SeqCst))
        {
            call.clone().into()
        } else if request.opening().starts_with(worker) && work.load(Ordering::SeqCst) < rounds {
            act(&format!("step-{} {}", work.fetch_add(1, Ordering::SeqCst), "x".repeat(2_000)))
                .into()
        } else {
            Reply::text("done")
        }
    }));
}

fn compactions(world: &World, agent: u32) -> usize {
    let entries = world.entries(&world.latest().id);
    entries
        .iter()
        .filter(|entry| entry.agent.0 == agent && matches!(entry.record, Record::Compacted { .. }))
        .count()
}

#[tokio::test(start_paused = true)]
async fn a_child_is_compacted_by_its_own_window_and_keeps_its_task_and_follow_ups() {
    let world = World::new();
    let opening =
        vec![spawn("CHILD-TASK").with("model", "small").in_background(), send(1, "A-FOLLOW-UP")];
    provider(&world, SMALL_WINDOW as usize, opening, "CHILD-TASK", 40);
    let session = world.run().await;
    assert_eq!(statuses(&session), [Completed; 2]);
    assert!(compactions(&world, 1) >= 2 && compactions(&world, 0) == 0);
    assert!(world.model.requests().iter().all(|request| request.size / 4 <= SMALL_WINDOW as usize));
    let (first, last) = (world.model.sent("CHILD-TASK").remove(0), world.model.last("CHILD-TASK"));
    assert_eq!(first.system, last.system);
    assert_holds(&last.opening(), &["CHILD-TASK", "A-FOLLOW-UP", "THE-SUMMARY"]);
    assert!(last.mentions("step-39 ") && !last.mentions("step-0 "));
    assert_eq!(world.act.deeds().len(), 40);
}

#[tokio::test(start_paused = true)]
async fn the_root_keeps_its_roster_and_the_log_keeps_everything() {
    let mut world = World::new();
    world.root_model = "small";
    provider(
        &world,
        SMALL_WINDOW as usize,
        vec![spawn("CHILD").with("description", "THE-LABEL")],
        ROOT,
        20,
    );
    let session = world.run().await;
    assert_holds(
        &world.model.last(ROOT).opening(),
        &[ROOT, "agent_1 (general: THE-LABEL): completed"],
    );
    assert!(serde_json::to_string(&world.entries(session.id())).unwrap().contains("step-0 "));
    let before = world.model.last(ROOT);
    session.close().await.unwrap();
    let session = world.reopen().await;
    say(&session, 0, "more").await;
    world.settle(&session).await;
    assert!(world.model.last(ROOT).messages.starts_with(&before.messages));
}

#[tokio::test(start_paused = true)]
async fn an_overflow_is_survived_even_when_the_summary_request_overflows_too() {
    let world = World::new();
    let huge = Call::raw("act", &format!(r#"{{"deed": "{}THE-TAIL"}}"#, "y".repeat(150_000)));
    provider(&world, 12_000, vec![huge], ROOT, 30);
    let session = world.run().await;
    assert_eq!((statuses(&session), world.act.deeds().len()), (vec![Completed], 31));
    let summaries: Vec<_> =
        world.model.requests().into_iter().filter(|request| asks_for_summary(request)).collect();
    assert!(summaries.iter().any(|request| request.size / 4 > 12_000));
    assert!(
        summaries.iter().any(|request| request.size / 4 <= 12_000 && request.mentions("THE-TAIL"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_prompt_that_cannot_fit_fails_with_the_providers_words() {
    let world = World::new();
    provider(&world, 100, Vec::new(), ROOT, 0);
    let outcome = world.run().await.last_outcome().unwrap();
    assert_eq!((outcome.status, world.model.requests().len()), (Failed, 1));
    assert_holds(&outcome.cause.unwrap(), &["too long"]);
}

#[tokio::test(start_paused = true)]
async fn the_user_can_compact_an_idle_session() {
    let world = World::new();
    world.model.plan(ROOT, steps![act("OLD-DEED"), "done", "THE-SUMMARY"]);
    let session = world.run().await;
    session.send(Command::Compact).await.unwrap();
    world.settle(&session).await;
    assert_eq!(world.model.requests().len(), 3);
    say(&session, 0, "more").await;
    world.settle(&session).await;
    assert!(
        world.model.last(ROOT).mentions("THE-SUMMARY")
            && !world.model.last(ROOT).mentions("OLD-DEED")
    );
}

#[tokio::test(start_paused = true)]
async fn a_report_that_tips_the_root_into_compaction_is_not_summarised_unread() {
    let mut world = World::new();
    world.root_model = "small";
    let report = format!("{}THE-END", "finding ".repeat(2_000));
    let nearly_full = Reply::from(spawn("CHILD")).usage(SMALL_WINDOW * 7 / 10, 10);
    let replies = steps![act("early"), nearly_full, "THE-SUMMARY", "done"];
    world.model.otherwise(Step::attempts(replies));
    world.model.plan("CHILD", steps![report.clone()]);
    world.run().await;
    let after = world.model.sent(ROOT).into_iter().find(|it| it.mentions("THE-SUMMARY")).unwrap();
    assert!(after.mentions(&report));
}

#[tokio::test(start_paused = true)]
async fn images_count_among_the_recent_rounds_that_are_kept() {
    let mut world = World::new();
    world.root_model = "small";
    let gif = "GIF89a\x01\0\x01\0\0\0\0\0;";
    let images = |request: &Request| request.body.to_string().matches("image/gif\"").count() as u64;
    (0..30).for_each(|number| drop(world.write(&format!("{number}.gif"), gif)));
    let read = AtomicUsize::new(0);
    world.model.otherwise(Step::with(move |request| {
        let tokens = request.size as u64 / 4 + 1_600 * images(request);
        if tokens > SMALL_WINDOW {
            Reply::error(400, "prompt is too long")
        } else if asks_for_summary(request) || read.load(Ordering::SeqCst) == 30 {
            Reply::text("done")
        } else {
            let file = format!("{}.gif", read.fetch_add(1, Ordering::SeqCst));
            Reply::from(Call::read(&file)).usage(tokens, 10)
        }
    }));
    let session = world.run().await;
    assert!(world.model.requests().iter().any(|request| images(request) > 3));
    assert_eq!(statuses(&session), [Completed]);
    assert!(compactions(&world, 0) <= 5, "{}", compactions(&world, 0));
}

#[tokio::test(start_paused = true)]
async fn after_a_message_that_cannot_fit_the_next_one_is_answered() {
    let mut world = World::new();
    world.root_model = "small";
    provider(&world, SMALL_WINDOW as usize, Vec::new(), ROOT, 0);
    let session = world.run().await;
    for (message, status) in [("z".repeat(100_000), Failed), ("never mind".into(), Completed)] {
        say(&session, 0, &message).await;
        world.settle(&session).await;
        assert_eq!(statuses(&session), [status]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_overflow_of_one_agent_does_not_shrink_the_window_of_the_others() {
    let world = World::new();
    // As when a few large images pass a limit on a request's bytes.
    let refused_once = Step::attempts(steps![Reply::error(413, "request too large"), "report"]);
    let work = (0..30).map(|round| act(&format!("{round} {}", "x".repeat(2_000))).into());
    world.model.plan(ROOT, steps![spawn("REFUSED")].into_iter().chain(work).collect());
    let look_then_summarise = Step::attempts(steps![act("look"), "THE-SUMMARY"]);
    world.model.plan("REFUSED", steps![look_then_summarise, refused_once]);
    world.run().await;
    assert_eq!((compactions(&world, 1), compactions(&world, 0)), (1, 0));
}
