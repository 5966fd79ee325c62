//! Crashes, signals and a second driver.

use octo_testkit::{Call, Gate, Step, steps};
use rustix::process::Signal;

use crate::world::{OCTO, ROOT, World, assert_has, column, finish, signal};

#[tokio::test]
async fn after_sigkill_continue_pays_for_nothing_twice() {
    let world = World::new().await;
    let spawns = ["DONE", "THINKING", "RUNNING"].map(|task| Call::spawn("general", task));
    world.model.plan(ROOT, steps![spawns, "ANSWER"]);
    world.model.plan("DONE", steps!["DONE-REPORT"]);
    let second_try = Step::attempts(steps![Step::hang(), "THINKING-REPORT"]);
    world.model.plan("THINKING", steps![Call::shell("echo x >> finished.log"), second_try]);
    let endless = Call::shell("echo x >> cut.log; setsid sleep 7003 & sleep 7003");
    world.model.plan("RUNNING", steps![endless, "RUNNING-REPORT"]);

    let mut octo = world.start(&[ROOT]);
    world.model.has_sent("THINKING", 2).await;
    world.until_running("sleep 7003", 2).await;
    world.until_stored("turn_ended", 1).await;
    octo.kill().await.unwrap();
    world.until_running("sleep 7003", 0).await;

    let id = world.latest_session().await;
    let shown = world.ok(&["sessions", "show", &id, "--json"]).await.json();
    let statuses = column(&shown["agents"], "status");
    assert_eq!(statuses, ["interrupted", "completed", "interrupted", "interrupted"]);

    assert_eq!(world.ok(&["--continue"]).await.out, "ANSWER\n");
    let requests = [ROOT, "DONE", "THINKING", "RUNNING"].map(|it| world.model.sent(it).len());
    assert_eq!(requests, [2, 1, 3, 2]);
    assert_eq!(["finished.log", "cut.log"].map(|log| world.scratch.read(log).unwrap()), ["x\n"; 2]);
    assert_has(world.model.last("RUNNING").last_result(), &["Unknown outcome"]);
    let reports = world.model.last(ROOT).results().join("\n");
    assert_has(&reports, &["DONE-REPORT", "THINKING-REPORT", "RUNNING-REPORT"]);
}

#[tokio::test]
async fn each_signal_stops_the_run_and_says_how_to_go_on() {
    for stop in [Signal::INT, Signal::TERM, Signal::HUP] {
        let world = World::new().await;
        world.child_calls("general", [Call::shell("sleep 7004")]);
        // The tests may themselves run under `nohup`, which octo would honour.
        let mut command = world.with_model("env");
        let arguments = ["--default-signal=HUP", OCTO, "--output-format", "json", ROOT];
        let octo = command.args(arguments).spawn().unwrap();
        world.until_running("sleep 7004", 1).await;
        signal(&octo, stop);

        let run = finish(octo).await.expect(130);
        let (summary, id) = (run.json(), world.latest_session().await);
        assert_eq!(summary["status"], "interrupted");
        assert_eq!(column(&summary["agents"], "status"), ["interrupted"]);
        assert_has(&run.err, &[&format!("octo --resume {id}")]);
        world.until_running("sleep 7004", 0).await;

        assert_eq!(world.ok(&["--resume", &id]).await.out, "finished\n");
        assert_has(world.model.last(ROOT).last_result(), &["agent_1", "completed"]);
    }
}

#[tokio::test]
async fn under_nohup_a_hangup_changes_nothing() {
    let (world, gate) = (World::new().await, Gate::new());
    world.model.plan(ROOT, steps![Step::behind(&gate, Call::read("notes.txt")), "ANSWER"]);
    let octo = world.with_model("nohup").args([OCTO, ROOT]).spawn().unwrap();
    world.model.has_sent(ROOT, 1).await;
    signal(&octo, Signal::HUP);
    gate.open();
    assert_eq!(finish(octo).await.expect(0).out, "ANSWER\n");
}

#[tokio::test]
async fn a_reader_that_never_reads_holds_up_neither_agents_nor_ctrl_c() {
    let world = World::new().await;
    let flood = octo_testkit::Reply::text("word ".repeat(100_000)).call(Call::read("notes.txt"));
    world.model.plan(ROOT, steps![flood.usage(10, 10), Step::hang()]);
    let mut octo = world.start(&["--output-format", "stream-json", ROOT]);
    let _unread = octo.stdout.take();
    world.model.has_sent(ROOT, 2).await;
    signal(&octo, Signal::INT);
    finish(octo).await.expect(130);
}

#[tokio::test]
async fn a_session_in_use_is_neither_driven_twice_nor_deleted() {
    let (world, gate) = (World::new().await, Gate::new());
    world.model.plan(ROOT, steps![Step::behind(&gate, "ANSWER")]);
    let first = world.start(&[ROOT]);
    world.until_stored("input", 1).await;

    let (id, process) = (world.latest_session().await, first.id().unwrap().to_string());
    for arguments in [&["--continue", "INTRUDER"][..], &["sessions", "delete", &id]] {
        world.run(arguments).await.expect_error(2, &["in use", &id, &process]);
    }
    world.ok(&["another session"]).await;

    gate.open();
    assert_eq!(finish(first).await.expect(0).out, "ANSWER\n");
    assert!(world.model.requests().iter().all(|request| !request.mentions("INTRUDER")));
}
