//! Read-only children that start while the root's reply is still streaming.

use std::time::Duration;

use octo_protocol::{AgentId, Command, Event, Live, Record, Status, Transcript};
use octo_testkit::{Call, Reply, Stall, Step, steps};

use crate::act::act;
use crate::world::*;

fn explore(prompt: &str) -> Call {
    Call::spawn("explore", prompt)
}

/// Call n comes at 10n s.
fn slowly<const N: usize>(calls: [Call; N]) -> Reply {
    Reply::calls(calls).pause(secs(10))
}

/// When the agent's first request came, counted from the root's.
fn began(world: &World, marker: &str) -> Duration {
    world.model.sent(marker)[0].arrived - world.model.sent(ROOT)[0].arrived
}

#[tokio::test(start_paused = true)]
async fn readers_work_while_the_reply_streams_and_keep_all_that_they_did() {
    let world = World::new();
    world.write("notes.txt", "the fact");
    let calls = [explore("DONE"), Call::read("notes.txt"), explore("MIDWAY"), explore("LAST")];
    world.model.plan(ROOT, steps![slowly(calls).call(explore("VERY-LAST"))]);
    world.model.plan("DONE", steps![Call::read("notes.txt"), "done's report"]);
    let midway = Step::after(secs(60), "midway's report");
    world.model.plan("MIDWAY", steps![Call::read("notes.txt"), midway]);
    let session = world.start().await;
    let (_, mut feed) = session.watch();
    wait(45).await;
    assert_eq!(world.model.last("DONE").last_result().matches("the fact").count(), 1);
    assert_eq!(statuses(&session), [Status::Running], "they have no ids yet");
    assert_eq!(roster(&session).root().unwrap().activity(), "delegating (3 started)");

    let mut streamed_by_midway = String::new();
    while !streamed_by_midway.contains("midway's report") {
        if let Event::Live { agent, live: Live::TextDelta { text } } = feed.next().await.unwrap() {
            streamed_by_midway += if agent == AgentId(2) { &text } else { "" };
        }
    }
    world.settle(&session).await;
    assert_eq!([began(&world, "DONE"), began(&world, "MIDWAY")], [secs(10), secs(30)]);
    assert_eq!([world.model.sent("DONE").len(), world.model.sent("MIDWAY").len()], [2, 2]);
    let last = world.model.last(ROOT);
    assert_holds(last.results()[0], &["agent_1", "completed", "1 tool call", "done's report"]);
    assert_holds(last.results()[2], &["agent_2", "completed", "1 tool call", "midway's report"]);
    assert_holds(last.results()[4], &["agent_4"]);

    // The stored history is the one that the child really had.
    session.close().await.unwrap();
    let (session, before) = (world.reopen().await, world.model.last("DONE"));
    say(&session, 1, "and now?").await;
    world.settle(&session).await;
    let after = world.model.last("DONE");
    assert!(after.messages.starts_with(&before.messages));
    assert_eq!((&after.system, &after.tools), (&before.system, &before.tools));
}

#[tokio::test(start_paused = true)]
async fn a_child_of_a_discarded_reply_leaves_its_cost_and_no_id_notice_or_taken_slot() {
    let mut world = World::new();
    world.settings.max_sub_agents = 2;
    let ghosts = [explore("GHOST").in_background(), explore("STUCK"), explore("NO-SLOT")];
    let cut = slowly(ghosts).cut_after(3).usage(0, 0);
    let whole = Reply::calls([explore("REAL"), explore("REAL")]).usage(1, 1);
    world
        .model
        .plan(ROOT, steps![Step::attempts(steps![cut, whole]), Reply::text("ok").usage(1, 1)]);
    world.model.plan("GHOST", steps![Reply::text("ghost's report").usage(7_000, 0)]);
    world.model.plan("STUCK", steps![Step::hang()]);
    world.model.plan("REAL", steps![Step::after(secs(5), Reply::text("real").usage(1, 1))]);
    let session = world.run().await;

    assert_eq!(["GHOST", "STUCK", "NO-SLOT"].map(|it| world.model.sent(it).len()), [1, 1, 0]);
    assert_eq!(statuses(&session), [Status::Completed; 3]);
    assert_eq!(world.heard("ghost's report"), 0);
    assert_holds(world.model.last(ROOT).results()[0], &["agent_1", "real"]);
    assert_eq!(roster(&session).root().unwrap().usage.input_tokens, 7_002);
    let real = world.model.sent("REAL");
    assert_eq!(real[0].arrived, real[1].arrived, "both slots were free again");
}

#[tokio::test(start_paused = true)]
async fn nothing_starts_early_behind_a_call_that_may_write() {
    for first in [act("a deed"), spawn("WRITER"), explore("OWN").with("isolation", "worktree")] {
        let world = World::new();
        let reply = slowly([first, explore("READER"), explore("LAST")]);
        world.model.plan(ROOT, steps![reply.stall_after(3, Stall::Silent)]);
        let _session = world.start().await;
        wait(50).await;
        assert_eq!((world.model.requests().len(), world.act.deeds().len()), (1, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn early_children_keep_to_the_cap_and_a_run_with_a_budget_has_none() {
    for (token_budget, first_at) in [(None, 10), (Some(1_000_000), 40)] {
        let mut world = World::new();
        (world.settings.max_sub_agents, world.settings.token_budget) = (1, token_budget);
        let calls = ["ONE", "TWO", "THREE", "FOUR"].map(explore);
        world.model.plan(ROOT, steps![slowly(calls)]);
        world.model.plan("ONE", steps![Step::after(secs(100), "one")]);
        world.run().await;
        assert_eq!(began(&world, "ONE"), secs(first_at));
        assert_eq!(began(&world, "TWO"), secs(first_at + 100));
    }
}

#[tokio::test(start_paused = true)]
async fn an_early_child_meets_its_limits_and_does_no_more_than_read_files() {
    let world = World::new();
    world.write("notes.txt", "the fact");
    world.agent_type("brief", "read_only: true\nmax_turns: 1");
    let calls = [Call::spawn("brief", "BRIEF"), explore("FETCHER"), explore("A"), explore("B")];
    world.model.plan(ROOT, steps![slowly(calls)]);
    world.model.plan("BRIEF", steps![Call::read("notes.txt"), "so far"]);
    world.model.plan("FETCHER", steps![Call::shell("true"), "ran"]);
    let session = world.start().await;
    wait(39).await;
    assert_holds(&world.model.last("BRIEF").news(), &["max_turns"]);
    assert_eq!(world.model.sent("FETCHER").len(), 1);
    world.model.has_sent(ROOT, 2).await;
    assert_eq!(statuses(&session)[1..3], [Status::Incomplete, Status::Completed]);
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_ends_early_children_with_the_reply() {
    let world = World::new();
    world.model.plan(ROOT, steps![slowly(["ONE", "TWO", "THREE"].map(explore))]);
    world.model.plan("ONE", steps![Step::after(secs(18), Call::read("notes.txt"))]);
    let session = world.start().await;
    wait(25).await;
    session.send(Command::Interrupt).await.unwrap();
    wait(100).await;
    assert_eq!(world.model.sent("ONE").len(), 1);
    let log = world.entries(session.id());
    assert!(log.iter().all(|entry| entry.agent.is_root()));
    assert!(matches!(log.last().unwrap().record, Record::TurnSuspended { .. }));
}

#[tokio::test(start_paused = true)]
async fn a_child_that_finished_early_can_be_messaged_or_killed_by_the_same_reply() {
    let world = World::new();
    let calls = [explore("ONE"), explore("TWO").in_background(), send(1, "more"), kill(2)];
    world.model.plan(ROOT, steps![slowly(calls)]);
    world.model.plan("ONE", steps!["first answer", "second answer"]);
    world.model.plan("TWO", steps!["two's report"]);
    let session = world.run().await;
    assert_eq!([began(&world, "ONE"), began(&world, "TWO")], [secs(10), secs(20)]);
    assert_eq!(["first answer", "second answer", "two's report"].map(|it| world.heard(it)), [1; 3]);
    assert_eq!(statuses(&session)[1..], [Status::Completed, Status::Killed]);
}

#[tokio::test(start_paused = true)]
async fn an_early_child_is_steered_promoted_and_killed_like_any_other() {
    let world = World::new();
    world.write("notes.txt", "the fact");
    world.model.plan(ROOT, steps![slowly(["STEERED", "KILLED", "LAST"].map(explore))]);
    let read = || Call::read("notes.txt");
    world.model.plan("STEERED", steps![Step::after(secs(60), read()), "steered's report"]);
    world.model.plan("KILLED", steps![Reply::text("so far").call(read()), Step::hang()]);
    let session = world.start().await;
    wait(35).await;
    say(&session, 1, "look left").await;
    session.send(Command::Promote { agent: Some(AgentId(1)) }).await.unwrap();
    session.send(Command::Kill { agent: AgentId(2) }).await.unwrap();
    world.settle(&session).await;
    assert_eq!(began(&world, "STEERED"), secs(10));
    assert_eq!(world.model.last("STEERED").said().matches("look left").count(), 1);
    assert_eq!(world.heard("steered's report"), 1);
    assert_holds(world.model.last(ROOT).results()[1], &["killed", "so far"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_the_output_limit_takes_back_loses_its_child_and_no_other() {
    let mut world = World::new();
    world.settings.max_sub_agents = 2;
    let again = Reply::calls([explore("AGAIN"), explore("AGAIN")]);
    let cut = slowly([explore("KEPT"), explore("LOST")]).truncated();
    world.model.plan(ROOT, steps![cut, again]);
    world.model.plan("KEPT", steps!["kept's report"]);
    world.model.plan("LOST", steps![Step::hang()]);
    world.model.plan("AGAIN", steps![Step::after(secs(5), "again")]);
    let session = world.run().await;
    assert_eq!((world.heard("kept's report"), world.model.sent("KEPT").len()), (1, 1));
    assert_eq!(statuses(&session), [Status::Completed; 4]);
    let again = world.model.sent("AGAIN");
    assert_eq!(again[0].arrived, again[1].arrived, "both slots were free again");
}

#[tokio::test(start_paused = true)]
async fn a_crash_after_an_early_child_entered_the_log_neither_repeats_nor_loses_it() {
    let world = World::new();
    world.model.plan(ROOT, steps![slowly(["ONE", "TWO"].map(explore))]);
    world.model.plan("ONE", steps!["one's report"]);
    world.run().await.close().await.unwrap();
    let session = world.crashed_after(|entry| matches!(entry.record, Record::TurnEnded(_))).await;
    session.send(Command::Resume).await.unwrap();
    world.settle(&session).await;
    assert_eq!((world.model.sent("ONE").len(), world.heard("one's report")), (1, 1));
    assert_eq!(statuses(&session), [Status::Completed; 3]);
}

#[tokio::test(start_paused = true)]
async fn an_early_child_gives_a_typed_result_and_outlasts_a_rate_limit() {
    let world = World::new();
    let typed = explore("TYPED").with("schema", serde_json::json!({"type": "integer"}));
    world.model.plan(ROOT, steps![slowly([typed, explore("A"), explore("B")])]);
    let refusal = Reply::error(429, "slow down").header("retry-after", "1");
    let result = Call::new("submit_result", serde_json::json!({"value": 4711}));
    world.model.plan("TYPED", steps![Step::attempts(steps![refusal, result])]);
    let session = world.run().await;
    assert_eq!(began(&world, "TYPED"), secs(10));
    assert_holds(world.model.last(ROOT).results()[0], &["completed", "4711"]);
    assert_eq!(statuses(&session), [Status::Completed; 4]);
}

#[tokio::test(start_paused = true)]
async fn a_child_that_finished_early_holds_no_slot() {
    let mut world = World::new();
    world.settings.max_sub_agents = 1;
    let second = slowly([explore("QUICK"), explore("OVER-THE-CAP"), spawn("A"), spawn("B")]);
    world.model.plan(ROOT, steps![explore("OLD"), second]);
    let session = world.start().await;
    wait(25).await;
    say(&session, 1, "and now?").await;
    wait(1).await;
    assert_eq!(["QUICK", "OLD", "OVER-THE-CAP"].map(|it| world.model.sent(it).len()), [1, 2, 0]);
    world.settle(&session).await;
    assert_eq!(statuses(&session), [Status::Completed; 6]);
}

#[tokio::test(start_paused = true)]
async fn the_count_of_early_children_lasts_as_long_as_their_reply() {
    let world = World::new();
    let (first, second) =
        (slowly([explore("ONE"), spawn("A"), spawn("B")]), slowly([act("a"), act("b")]));
    world.model.plan(ROOT, steps![first, second]);
    let session = world.start().await;
    wait(25).await;
    assert_eq!(roster(&session).root().unwrap().activity(), "preparing sub_agent (1 started)");
    wait(20).await;
    assert_eq!(roster(&session).root().unwrap().activity(), "preparing act");
}

#[tokio::test(start_paused = true)]
async fn what_an_early_child_is_at_shows_once_it_has_a_row() {
    let world = World::new();
    world.model.plan(ROOT, steps![slowly(["RETRYING", "WRITING", "LAST"].map(explore))]);
    let refusal = Reply::error(529, "overloaded").header("retry-after", "50");
    world.model.plan("RETRYING", steps![Step::attempts(steps![refusal, "one"])]);
    let text = "many deltas ".repeat(20);
    world.model.plan("WRITING", steps![Reply::text(&text).stall_after(1, Stall::Silent)]);
    let session = world.start().await;
    let (_, mut feed) = session.watch();
    wait(35).await;
    assert_holds(roster(&session).children()[0].activity(), &["retrying"]);
    let mut watched = Transcript::new(AgentId(2));
    while let Ok(Some(event)) = tokio::time::timeout(secs(1), feed.next()).await {
        watched.apply(&event);
    }
    assert_eq!(watched.streaming_text, text);
}
