//! Going on after a crash, a close or a failure.

use octo_protocol::Command;
use octo_protocol::Status::{Completed, Failed, Interrupted};
use octo_testkit::{Reply, Step, steps};

use crate::act::act;
use crate::world::*;

/// Leaves one child finished, one in a model request, one in a call, and one in the background.
fn crashed_fan_out() -> World {
    let world = World::new();
    world.model.plan(
        ROOT,
        steps![[spawn("DONE"), spawn("ASKING"), spawn("ACTING"), spawn("BEHIND").in_background()]],
    );
    world.model.plan("DONE", steps!["REPORT-DONE"]);
    world.model.plan(
        "ASKING",
        steps![act("early"), Step::attempts(steps![Step::hang(), "REPORT-ASKING"])],
    );
    world
        .model
        .plan("ACTING", steps![[act("cut").with("ms", 99_000), act("next")], "REPORT-ACTING"]);
    world.model.plan("BEHIND", steps![Step::attempts(steps![Step::hang(), "REPORT-BEHIND"])]);
    life(async {
        let _session = world.start().await;
        wait(5).await;
    });
    world
}

fn assert_nothing_lost_or_repeated(world: &World) {
    let mut deeds = world.act.deeds();
    deeds.sort();
    assert_eq!(deeds, ["cut", "early", "next"]);
    assert_holds(world.model.last("ACTING").results()[0], &["Unknown outcome"]);
    assert_eq!(
        ["DONE", "ASKING", "ACTING", "BEHIND"].map(|name| world.heard(&format!("REPORT-{name}"))),
        [1; 4]
    );
    assert_eq!(["DONE", "ASKING", "ACTING"].map(|name| world.model.sent(name).len()), [1, 3, 2]);
}

#[test]
fn after_a_crash_nothing_looks_alive_and_resume_finishes_the_turn() {
    let world = crashed_fan_out();
    life(async {
        let (session, asked) = (world.reopen().await, world.model.requests().len());
        wait(60).await;
        assert_eq!(
            statuses(&session),
            [Interrupted, Completed, Interrupted, Interrupted, Interrupted]
        );
        assert_eq!(world.model.requests().len(), asked);
        session.send(Command::Resume).await.unwrap();
        world.settle(&session).await;
        assert_eq!(statuses(&session), [Completed; 5]);
    });
    assert_nothing_lost_or_repeated(&world);
    assert_holds(world.model.last(ROOT).results()[2], &["REPORT-ACTING"]);
}

#[test]
fn a_new_prompt_after_a_crash_is_heard_at_once_and_the_children_go_on_in_the_background() {
    let world = crashed_fan_out();
    life(async {
        let session = world.reopen().await;
        say(&session, 0, "NEW-PROMPT").await;
        world.settle(&session).await;
    });
    assert_nothing_lost_or_repeated(&world);
    assert_holds(&world.model.sent(ROOT)[1].news(), &["NEW-PROMPT"]);
}

#[tokio::test(start_paused = true)]
async fn a_close_is_as_resumable_as_a_crash() {
    let mut world = World::new();
    world.settings.max_sub_agents = 1;
    world.model.plan(ROOT, steps![[spawn("CHILD"), spawn("QUEUED"), act("after")]]);
    world
        .model
        .plan("CHILD", steps![act("before"), Step::attempts(steps![Step::hang(), "REPORT"])]);
    let session = world.start().await;
    wait(5).await;
    session.close().await.unwrap();
    assert_eq!(world.latest().summary.status, Interrupted);
    let session = world.reopen().await;
    session.send(Command::Resume).await.unwrap();
    world.settle(&session).await;
    assert_eq!((statuses(&session), world.heard("REPORT")), (vec![Completed; 3], 1));
    assert_eq!(world.act.deeds(), ["before", "after"]);
}

#[tokio::test(start_paused = true)]
async fn resume_retries_a_failed_turn_and_leaves_a_finished_one_alone() {
    let world = World::new();
    world.model.plan(
        ROOT,
        steps![act("once"), Step::attempts(steps![Reply::error(400, "no"), "THE-ANSWER"])],
    );
    let session = world.run().await;
    assert_eq!(statuses(&session), [Failed]);
    for _ in 0..2 {
        session.send(Command::Resume).await.unwrap();
        world.settle(&session).await;
        assert_eq!(session.last_outcome().unwrap().report, "THE-ANSWER");
    }
    assert_eq!((world.model.requests().len(), world.act.deeds().len()), (3, 1));
}
