//! Background children, notices, promotion, interrupts and slots.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use octo_protocol::Status::{Completed, Interrupted, Killed, Queued, Running};
use octo_protocol::{AgentId, Command};
use octo_testkit::{Call, Reply, Step, steps};
use serde_json::json;

use crate::act::act;
use crate::world::*;

#[tokio::test(start_paused = true)]
async fn a_notice_arrives_once_whatever_the_parent_is_doing() {
    let streaming = Step::from(Reply::text("still here").pause(secs(10)));
    let in_a_tool = Step::from(act("slow").with("ms", 10_000));
    let failing =
        Step::attempts(steps![Step::after(secs(10), Reply::error(400, "no")), "recovered"]);
    for meanwhile in [streaming, in_a_tool, failing, Step::from("idle")] {
        let world = World::new();
        world.model.plan(ROOT, steps![spawn("CHILD").in_background(), meanwhile]);
        world.model.plan("CHILD", steps![Step::after(secs(5), "REPORT")]);
        let session = world.run().await;
        assert_eq!((world.heard("REPORT"), statuses(&session)), (1, vec![Completed; 2]));
        say(&session, 0, "anything else?").await;
        world.settle(&session).await;
        assert_eq!(world.heard("REPORT"), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn an_idle_parent_makes_no_request_and_results_that_come_together_share_one() {
    let world = World::new();
    world.model.plan(ROOT, steps![vec![spawn("CHILD").in_background(); 5], "waiting"]);
    world.model.plan("CHILD", steps![Step::after(secs(100), "REPORT")]);
    let session = world.start().await;
    wait(99).await;
    assert_eq!(world.model.sent(ROOT).len(), 2);
    world.settle(&session).await;
    assert_eq!((world.model.sent(ROOT).len(), world.heard("REPORT")), (3, 5));
}

#[tokio::test(start_paused = true)]
async fn a_promoted_child_is_not_restarted_and_frees_the_parent() {
    let world = World::new();
    world.model.plan(ROOT, steps![[spawn("ONE"), spawn("TWO")], "free"]);
    world.model.plan("ONE", steps![Step::after(secs(60), "REPORT-1")]);
    world.model.plan("TWO", steps![Step::after(secs(10), "REPORT-2")]);
    let session = world.start().await;
    wait(1).await;
    session.send(Command::Promote { agent: Some(AgentId(1)) }).await.unwrap();
    wait(20).await;
    assert_eq!(statuses(&session), [Completed, Running, Completed]);
    assert_holds(world.model.last(ROOT).results()[0], &["agent_1", "background"]);
    assert!(session.send(Command::Promote { agent: None }).await.is_err());
    world.settle(&session).await;
    assert_eq!(
        (world.heard("REPORT-1"), world.heard("REPORT-2"), world.model.sent("ONE").len()),
        (1, 1, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_stops_foreground_work_only_and_keeps_finished_results() {
    let world = World::new();
    world.model.plan(
        ROOT,
        steps![[spawn("DONE"), spawn("SLOW"), spawn("BEHIND").in_background(), act("never")]],
    );
    world.model.plan("DONE", steps!["REPORT-DONE"]);
    world.model.plan("SLOW", steps![Reply::text("PARTIAL").call(act("slow").with("ms", 99_000))]);
    world.model.plan("BEHIND", steps![Step::after(secs(50), "REPORT-BEHIND")]);
    let session = world.start().await;
    wait(5).await;
    session.send(Command::Interrupt).await.unwrap();
    assert_eq!(statuses(&session), [Interrupted, Completed, Interrupted, Running]);
    say(&session, 0, "do something else").await;
    world.settle(&session).await;
    let request = world.model.last(ROOT);
    assert_holds(request.results()[0], &["REPORT-DONE"]);
    assert_holds(request.results()[1], &["agent_2", "interrupted", "PARTIAL"]);
    assert_holds(request.results()[3], &["Not run"]);
    assert_eq!((world.heard("REPORT-BEHIND"), world.act.deeds()), (1, vec!["slow".into()]));
}

#[tokio::test(start_paused = true)]
async fn spawns_over_the_cap_queue_with_the_foreground_first_and_finished_children_hold_no_slot() {
    let mut world = World::new();
    world.settings.max_sub_agents = 1;
    let calls = [spawn("A").in_background(), spawn("B").in_background(), spawn("C"), spawn("D")];
    world.model.plan(ROOT, steps![calls]);
    for name in ["A", "B", "C", "D"] {
        world.model.plan(name, steps![act(name).with("ms", 10_000)]);
    }
    let session = world.start().await;
    wait(1).await;
    assert_eq!(statuses(&session), [Running, Running, Queued, Queued, Queued]);
    world.settle(&session).await;
    assert_eq!(world.act.deeds(), ["A", "C", "D", "B"]);
}

#[tokio::test(start_paused = true)]
async fn a_kill_keeps_partial_work_reports_once_and_is_final() {
    let world = World::new();
    let status = Call::new("sub_agent_status", json!({}));
    world.model.plan(
        ROOT,
        steps![
            spawn("CHILD").in_background(),
            Step::after(secs(5), status),
            kill(1),
            send(1, "more")
        ],
    );
    world
        .model
        .plan("CHILD", steps![Reply::text("PARTIAL").call(act("endless").with("ms", 999_000))]);
    let session = world.run().await;
    let request = world.model.last(ROOT);
    assert_holds(request.results()[1], &["agent_1", "running", "now: act"]);
    assert_holds(request.results()[2], &["killed", "PARTIAL"]);
    assert_holds(request.results()[3], &["killed"]);
    assert_eq!((world.heard("PARTIAL"), statuses(&session)), (1, vec![Completed, Killed]));
    session.close().await.unwrap();
    let again =
        world.reopen().await.send(Command::Send { agent: AgentId(1), text: "hello".into() }).await;
    assert_holds(&again.unwrap_err().to_string(), &["killed"]);
}

#[tokio::test(start_paused = true)]
async fn the_user_can_kill_a_running_or_queued_foreground_child_and_spare_its_sibling() {
    let mut world = World::new();
    world.settings.max_sub_agents = 1;
    world.model.plan(ROOT, steps![[spawn("STUCK"), spawn("STUCK"), spawn("FINE")]]);
    world.model.plan("STUCK", steps![Step::hang()]);
    let session = world.start().await;
    wait(1).await;
    for agent in [2, 1] {
        session.send(Command::Kill { agent: AgentId(agent) }).await.unwrap();
    }
    world.settle(&session).await;
    assert_eq!(statuses(&session), [Completed, Killed, Killed, Completed]);
    assert_eq!((world.heard("killed"), world.model.sent("STUCK").len()), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_takes_two_requests_at_once_fails_no_child() {
    let mut world = World::new();
    world.settings.max_sub_agents = 64;
    let flying = Arc::new(AtomicUsize::new(0));
    let narrow = Step::run(move |request| {
        let flying = flying.clone();
        async move {
            if flying.load(Ordering::SeqCst) >= 2 {
                return Reply::error(429, "too many requests at once");
            }
            flying.fetch_add(1, Ordering::SeqCst);
            wait(3).await;
            flying.fetch_sub(1, Ordering::SeqCst);
            if request.round == 0 { act("a").into() } else { Reply::text("REPORT") }
        }
    });
    world.model.plan(ROOT, steps![vec![spawn("CHILD"); 64]]);
    world.model.plan("CHILD", vec![narrow; 2]);
    let session = world.run().await;
    assert_eq!((statuses(&session), world.heard("REPORT")), (vec![Completed; 65], 64));
}
