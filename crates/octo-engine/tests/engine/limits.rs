//! Turn limits, budgets and loops.

use octo_protocol::Status::{Completed, Incomplete};
use octo_testkit::{Call, Reply, Request, Step, steps};

use crate::act::act;
use crate::world::*;

/// Works for ever at 1,000 tokens a round, and sums up when told to.
fn tireless() -> Vec<Step> {
    let work = |request: &Request| match request.news().contains("being stopped") {
        true => Reply::text("SUMMED-UP"),
        false => Reply::from(act(&format!("deed {}", request.round))).usage(900, 100),
    };
    vec![Step::with(work); 500]
}

#[tokio::test(start_paused = true)]
async fn at_a_limit_a_child_sums_up_and_a_follow_up_gives_it_a_fresh_allowance() {
    for (field, limit) in
        [("max_turns: 3", "(max_turns)"), ("token_budget: 2500", "(token_budget)")]
    {
        let world = World::new();
        world.agent_type("bounded", field);
        world.model.plan(ROOT, steps![Call::spawn("bounded", "CHILD"), send(1, "go on")]);
        world.model.plan("CHILD", tireless());
        let session = world.run().await;
        for result in world.model.last(ROOT).results() {
            assert_holds(result, &["incomplete", limit, "SUMMED-UP"]);
        }
        assert_eq!((world.model.sent("CHILD").len(), world.act.deeds().len()), (8, 6));
        assert_eq!(statuses(&session), [Completed, Incomplete]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_child_stops_after_two_hundred_requests_by_default_even_if_it_ignores_the_request_to_sum_up()
 {
    let world = World::new();
    world.model.plan(ROOT, steps![spawn("CHILD")]);
    world.model.plan("CHILD", (0..300).map(|round| act(&round.to_string()).into()).collect());
    world.run().await;
    assert_eq!((world.model.sent("CHILD").len(), world.act.deeds().len()), (201, 200));
}

#[tokio::test(start_paused = true)]
async fn the_runs_budget_stops_everyone_and_starts_no_queued_child() {
    let mut world = World::new();
    (world.settings.token_budget, world.settings.max_sub_agents) = (Some(10_000), 2);
    world.model.plan(
        ROOT,
        steps![Reply::from(vec![spawn("CHILD"); 5]).usage(900, 100), "WHAT-WE-HAVE", "fresh"],
    );
    world.model.plan("CHILD", tireless());
    let session = world.run().await;
    assert_eq!(statuses(&session), [Incomplete; 6]);
    assert!((9..=10).contains(&world.act.deeds().len()), "{:?}", world.act.deeds());
    assert_eq!(
        (world.heard("SUMMED-UP"), session.last_outcome().unwrap().report.as_str()),
        (2, "WHAT-WE-HAVE")
    );
    say(&session, 0, "go on").await;
    world.settle(&session).await;
    assert_eq!(statuses(&session)[0], Completed);
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_goes_in_circles_is_warned_then_stopped() {
    for circle in [&["same"][..], &["tick", "tock"]] {
        let world = World::new();
        world.model.plan(ROOT, steps![spawn("CHILD")]);
        world
            .model
            .plan("CHILD", circle.iter().cycle().take(50).map(|deed| act(deed).into()).collect());
        world.run().await;
        assert_eq!(
            world.model.last("CHILD").said().matches("same call with the same result").count(),
            1
        );
        assert!(world.act.deeds().len() <= 6 * circle.len());
        assert_holds(world.model.last(ROOT).last_result(), &["incomplete", "loop"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_same_check_after_each_new_edit_is_no_loop() {
    let world = World::new();
    world.model.plan(
        ROOT,
        (0..20).flat_map(|round| steps![act(&format!("edit {round}")), act("check")]).collect(),
    );
    let session = world.run().await;
    assert_eq!((statuses(&session), world.heard("same call")), (vec![Completed], 0));
}

#[tokio::test(start_paused = true)]
async fn a_model_that_always_hits_the_output_limit_is_stopped() {
    let world = World::new();
    world.model.otherwise(Reply::text("more ").truncated());
    let outcome = world.run().await.last_outcome().unwrap();
    assert_eq!((outcome.status, outcome.cause.as_deref()), (Incomplete, Some("the output limit")));
    assert!(outcome.report.starts_with("more more more ") && world.model.requests().len() < 12);
}

#[tokio::test(start_paused = true)]
async fn past_the_runs_budget_the_root_is_woken_once_for_all_the_results() {
    let mut world = World::new();
    world.settings.token_budget = Some(1_000);
    let names = [1, 2, 3, 4, 5, 6, 7, 8].map(|number| format!("CHILD-{number}"));
    let spawns = Reply::calls(names.iter().map(|name| spawn(name).in_background()));
    world.model.plan(ROOT, steps![spawns.usage(9, 1), Step::after(secs(1), "waiting")]);
    for (place, name) in names.iter().enumerate() {
        world.model.plan(name, steps![Step::after(secs(10 + place as u64), "THE-REPORT")]);
    }
    world.run().await;
    assert_eq!((world.heard("THE-REPORT"), world.model.sent(ROOT).len()), (8, 3));
}

#[tokio::test(start_paused = true)]
async fn a_root_that_polls_a_busy_child_is_stopped_and_still_gets_the_report() {
    let world = World::new();
    let poll = Step::with(|request| match request.mentions("THE-REPORT") {
        true => Reply::text("THE-ANSWER"),
        false => Reply::from(Call::raw("sub_agent_status", "{}")).pause(secs(1)),
    });
    let mut root = steps![spawn("CHILD").in_background()];
    root.extend(vec![poll; 200]);
    let work = (0..100).map(|round| act(&round.to_string()).with("ms", 1_000).into());
    world.model.plan(ROOT, root);
    world.model.plan("CHILD", work.chain(steps!["THE-REPORT"]).collect());
    let session = world.run().await;
    assert_eq!(session.last_outcome().unwrap().report, "THE-ANSWER");
    assert!(world.model.sent(ROOT).len() < 12, "{}", world.model.sent(ROOT).len());
}
