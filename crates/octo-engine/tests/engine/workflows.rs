//! Scripts that run children. A script has a thread of its own, so the clock is real.

use octo_protocol::Status::{Completed, Failed, Interrupted, Killed, Queued, Running};
use octo_protocol::{AgentId, Command, Record};
use octo_testkit::{Call, Gate, Reply, Step, steps, until};
use serde_json::json;

use crate::world::*;

fn workflow(script: &str) -> Call {
    Call::new("workflow", json!({"script": script}))
}

fn real_life(work: impl Future<Output = ()>) {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work);
}

#[tokio::test]
async fn the_parent_gets_the_value_and_none_of_the_reports_and_phases_show_live() {
    let (mut world, gate) = (World::new(), Gate::new());
    world.settings.max_sub_agents = 1;
    let script = r#"phase("reading"); return (await parallel(["ONE", "TWO"], (t) => agent(t))).map((r) => r.length);"#;
    world.model.plan(ROOT, steps![workflow(script)]);
    world.model.plan("ONE", steps![Step::behind(&gate, "REPORT")]);
    let session = world.start().await;
    until("both children", || statuses(&session) == [Running, Running, Running, Queued]).await;
    let rows = roster(&session).children().to_vec();
    assert_eq!(
        (rows[0].activity(), rows[1].workflow, rows[1].phase.as_deref()),
        ("reading", Some(AgentId(1)), Some("reading"))
    );
    gate.open();
    world.settle(&session).await;
    assert!(world.model.last(ROOT).last_result().ends_with("[6,8]"));
    assert_eq!((world.heard("REPORT"), world.model.last("ONE").offers("workflow")), (0, false));
}

#[test]
fn a_resumed_run_sees_results_in_the_order_that_they_first_came() {
    let (world, gate) = (World::new(), Gate::new());
    let script = r#"const order = [];
        await parallel(["SLOW", "FAST"], async (t) => { order.push(await agent(t)); log(t); });
        return [order, await agent("LAST after " + order)];"#;
    world.model.plan(ROOT, steps![workflow(script)]);
    world.model.plan("SLOW", steps![Step::behind(&gate, "slow")]);
    world.model.plan("FAST", steps!["fast"]);
    world.model.plan("LAST", steps![Step::attempts(steps![Step::hang(), "last"])]);
    real_life(async {
        let session = world.start().await;
        until("the fast one", || statuses(&session).get(3) == Some(&Completed)).await;
        gate.open();
        world.model.has_sent("LAST", 1).await;
    });
    real_life(async {
        let session = world.reopen().await;
        session.send(Command::Resume).await.unwrap();
        world.settle(&session).await;
        assert_eq!(statuses(&session), [Completed; 5]);
    });
    assert!(world.model.last(ROOT).last_result().ends_with(r#"[["fast","slow"],"last"]"#));
    assert_eq!(["SLOW", "FAST", "LAST"].map(|name| world.model.sent(name).len()), [1, 1, 2]);
}

#[tokio::test]
async fn a_failed_run_can_run_again_and_repeats_only_what_failed() {
    let world = World::new();
    world.model.plan(
        ROOT,
        steps![
            workflow("return await parallel(['FINE', 'FLAKY'], (t) => agent(t));"),
            send(1, "again")
        ],
    );
    world
        .model
        .plan("FLAKY", steps![Step::attempts(steps![Reply::error(400, "THE-CAUSE"), "mended"])]);
    let session = world.run().await;
    let request = world.model.last(ROOT);
    assert_holds(request.results()[0], &["failed", "THE-CAUSE", "line 1"]);
    assert!(request.results()[1].ends_with(r#"["finished","mended"]"#), "{}", request.results()[1]);
    assert_eq!(statuses(&session), [Completed, Completed, Completed, Failed, Completed]);
}

#[tokio::test]
async fn a_kill_or_an_interrupt_stops_the_run_with_all_its_children() {
    for (command, status) in
        [(Command::Kill { agent: AgentId(1) }, Killed), (Command::Interrupt, Interrupted)]
    {
        let mut world = World::new();
        world.settings.max_sub_agents = 1;
        world
            .model
            .plan(ROOT, steps![workflow("await parallel([1, 2, 3], () => agent('STUCK'));")]);
        world.model.plan("STUCK", steps![Step::hang()]);
        let session = world.start().await;
        until("all children", || statuses(&session).len() == 5).await;
        session.send(command).await.unwrap();
        assert_eq!(statuses(&session)[1..], [status, Interrupted, Interrupted, Interrupted]);
        say(&session, 0, "never mind").await;
        world.settle(&session).await;
        assert_eq!(
            (statuses(&session)[..2].to_vec(), world.heard("agent_2")),
            (vec![Completed, status], 0)
        );
    }
}

#[tokio::test]
async fn a_background_script_applies_its_childs_worktree_and_is_announced_once() {
    let world = World::new();
    let script = "const { id, ok } = await agent('EDIT', { isolation: 'worktree' }).settled(); if (ok) await apply(id); return 'ALL-DONE';";
    world.model.plan(ROOT, steps![workflow(script).in_background()]);
    world.model.plan("EDIT", steps![Call::write("a.txt", "a")]);
    world.run().await;
    assert_eq!((world.read("a.txt"), world.heard("ALL-DONE")), (Some("a".into()), 1));
}

#[tokio::test]
async fn a_script_that_does_not_parse_or_an_unknown_name_starts_nothing() {
    let world = World::new();
    world.model.plan(
        ROOT,
        steps![[workflow("\nreturn (;"), Call::new("workflow", json!({"name": "nope"}))]],
    );
    let session = world.run().await;
    assert_holds(world.model.last(ROOT).results()[0], &["line 2"]);
    assert_holds(world.model.last(ROOT).results()[1], &["review", "migrate"]);
    assert_eq!(roster(&session).children(), []);
}

#[tokio::test]
async fn a_crash_while_a_run_is_being_killed_leaves_none_of_its_children_at_work() {
    let world = World::new();
    world.model.plan(ROOT, steps![workflow("await agent('STUCK');")]);
    world.model.plan("STUCK", steps![Step::attempts(steps![Step::hang(), "report"])]);
    let session = world.start().await;
    world.model.has_sent("STUCK", 1).await;
    session.send(Command::Kill { agent: AgentId(1) }).await.unwrap();
    world.settle(&session).await;
    let session = world.crashed_after(|entry| entry.record == Record::Killed).await;
    session.send(Command::Resume).await.unwrap();
    world.settle(&session).await;
    assert_eq!(statuses(&session), [Completed, Killed, Interrupted]);
}

#[tokio::test]
async fn a_second_run_repeats_no_agent_that_was_at_work_when_the_first_failed() {
    let world = World::new();
    let script = "return await Promise.all([agent('SLOW'), agent('FLAKY')]);";
    world.model.plan(ROOT, steps![workflow(script), send(1, "again")]);
    world.model.plan("SLOW", steps![Step::after(secs(1), "slow")]);
    world.model.plan("FLAKY", steps![Step::attempts(steps![Reply::error(400, "no"), "mended"])]);
    world.run().await;
    assert_eq!((world.heard(r#"["slow","mended"]"#), world.model.sent("SLOW").len()), (1, 1));
}

#[tokio::test]
async fn a_killed_run_gives_what_its_children_had_returned() {
    let world = World::new();
    world.model.plan(ROOT, steps![workflow("await agent('FIRST'); await agent('STUCK');")]);
    world.model.plan("FIRST", steps!["FIRST-REPORT"]);
    world.model.plan("STUCK", steps![Step::hang()]);
    let session = world.start().await;
    world.model.has_sent("STUCK", 1).await;
    session.send(Command::Kill { agent: AgentId(1) }).await.unwrap();
    world.settle(&session).await;
    assert_holds(world.model.last(ROOT).last_result(), &["killed", "agent_2: FIRST-REPORT"]);
}

fn fails_once(world: &World, script: &str) {
    world.model.plan(ROOT, steps![workflow(script)]);
    world.model.plan("EDIT", steps![Call::write("a.txt", "a")]);
    world.model.plan("FLAKY", steps![Step::attempts(steps![Reply::error(400, "no"), "mended"])]);
}

#[tokio::test]
async fn a_run_whose_changes_were_undone_goes_on_only_after_a_redo() {
    let world = World::new();
    fails_once(&world, "await agent('EDIT'); await agent('FLAKY');");
    let session = world.run().await;
    assert_holds(world.model.last(ROOT).last_result(), &["agent_3 (general): failed"]);
    session.undo(false).await.unwrap();
    say(&session, 1, "again").await;
    world.settle(&session).await;
    let outcome = session.outcome(AgentId(1)).await.unwrap().unwrap();
    assert_holds(&outcome.cause.unwrap(), &["undone", "octo undo --redo"]);
    session.undo(true).await.unwrap();
    say(&session, 1, "again").await;
    world.settle(&session).await;
    assert_eq!(statuses(&session), [Completed, Completed, Completed, Failed, Completed]);
}

#[tokio::test]
async fn a_second_run_does_again_what_the_user_discarded_but_not_what_the_script_did() {
    let world = World::new();
    let script = "const edit = async (n) => { const w = await agent('EDIT ' + n, { isolation: 'worktree' }).settled(); return w.ok && w.id; };
        await discard(await edit(1)); const id = await edit(2); await agent('FLAKY'); await apply(id);";
    fails_once(&world, script);
    let session = world.run().await;
    session.send(Command::Discard { agent: AgentId(3) }).await.unwrap();
    say(&session, 1, "again").await;
    world.settle(&session).await;
    assert_eq!(
        statuses(&session)[1..],
        [Completed, Completed, Completed, Failed, Completed, Completed]
    );
    assert_eq!(world.read("a.txt"), Some("a".into()));
}
