//! The main job, in each wire format.

use octo_testkit::{Call, Gate, Protocol, Reply, Stall, Step, steps};
use serde_json::json;

use crate::world::{MODEL, ROOT, World, assert_has, assert_lacks, column, finish};

/// Makes a test of each check for each wire format.
macro_rules! in_every_format {
    ($($check:ident),* $(,)?) => {$(
        mod $check {
            use super::*;

            #[tokio::test]
            async fn messages() {
                $check(World::speaking(Protocol::Messages).await).await;
            }

            #[tokio::test]
            async fn chat() {
                $check(World::speaking(Protocol::Chat).await).await;
            }

            #[tokio::test]
            async fn responses() {
                $check(World::speaking(Protocol::Responses).await).await;
            }
        }
    )*};
}

in_every_format!(
    only_the_brief_goes_down_and_only_the_report_comes_up,
    children_over_the_cap_queue_and_report_in_call_order,
    a_child_cannot_delegate,
    bad_calls_and_failed_children_cost_no_sibling,
    history_only_grows_across_runs,
    a_reader_starts_before_its_reply_ends_and_a_crash_then_leaves_no_trace,
);

async fn a_reader_starts_before_its_reply_ends_and_a_crash_then_leaves_no_trace(world: World) {
    let endless = Reply::calls(["EARLY", "NEXT"].map(|task| Call::spawn("explore", task)));
    let attempts = steps![endless.stall_after(2, Stall::Silent), Call::spawn("explore", "LATER")];
    world.model.plan(ROOT, steps![Step::attempts(attempts), "ANSWER"]);
    world.model.plan("EARLY", steps![Call::read("notes.txt"), Step::hang()]);

    let mut octo = world.start(&[ROOT]);
    world.model.has_sent("EARLY", 2).await;
    assert_has(world.model.last("EARLY").last_result(), &["first"]);
    octo.kill().await.unwrap();

    let summary = world.ok(&["--continue", "--output-format", "json"]).await.json();
    assert_eq!(column(&summary["agents"], "label"), ["LATER"]);
    assert_eq!(column(&summary["agents"], "id"), ["agent_1"]);
}

async fn only_the_brief_goes_down_and_only_the_report_comes_up(world: World) {
    let edit = json!({"path": "notes.txt", "old_string": "first", "new_string": "opening"});
    let spawns = Reply::text("ASIDE").call(Call::spawn("explore", "FIND"));
    world.model.plan(ROOT, steps![spawns.call(Call::spawn("general", "MEND")), "ANSWER"]);
    world.model.plan("FIND", steps![Call::new("grep", json!({"pattern": "pass"})), "FOUND"]);
    let calls = [Call::new("edit_file", edit), Call::shell("cp notes.txt copy.md")];
    world.model.plan("MEND", steps![Call::read("notes.txt"), calls, "MENDED"]);

    assert_eq!(world.ok(&[ROOT]).await.out, "ANSWER\n");

    let (root, finder) = (world.model.last(ROOT), world.model.last("FIND"));
    assert_lacks(&finder.body.to_string(), &[ROOT, "ASIDE", "MEND"]);
    assert_has(finder.last_result(), &["notes.txt", "SWORDFISH"]);
    assert_has(root.results()[0], &["agent_1", "completed", "FOUND"]);
    assert_has(root.results()[1], &["agent_2", "MENDED", "notes.txt"]);
    assert!(!root.mentions("SWORDFISH"));
    assert_eq!(finder.model, MODEL);
    assert!(world.scratch.read("copy.md").unwrap().starts_with("opening line"));
}

async fn children_over_the_cap_queue_and_report_in_call_order(world: World) {
    let (gate, tasks) = (Gate::new(), (1..=25).map(|number| format!("PART-{number}")));
    let spawns: Vec<_> = tasks.clone().map(|task| Call::spawn("explore", &task)).collect();
    world.model.plan(ROOT, steps![spawns]);
    for task in tasks {
        world.model.plan(&task, steps![Step::behind(&gate, format!("{task} is done"))]);
    }

    let octo = world.start(&[ROOT]);
    world.model.has_sent("PART-", 16).await;
    let id = world.latest_session().await;
    let shown = world.ok(&["sessions", "show", &id, "--json"]).await.json();
    assert!(!column(&shown["agents"], "status").iter().skip(17).any(|it| *it != "queued"));
    assert_eq!(world.model.sent("PART-").len(), 16);
    gate.open();
    finish(octo).await.expect(0);

    let root = world.model.last(ROOT);
    assert_eq!(root.results().len(), 25);
    for (number, result) in (1..).zip(root.results()) {
        assert_has(result, &[&format!("agent_{number}"), &format!("PART-{number} is done")]);
    }
}

async fn a_child_cannot_delegate(world: World) {
    let nested = format!("{} NESTED; echo exit $?", crate::world::OCTO);
    world.child_calls("general", [Call::spawn("general", "NESTED"), Call::shell(&nested)]);
    world.ok(&["--permission-mode", "auto", ROOT]).await;

    let child = world.model.last("CHILD");
    assert!(!child.tools.iter().any(|tool| tool.starts_with("sub_agent") || tool == "remember"));
    assert_has(child.results()[0], &["sub_agent"]);
    assert_has(child.results()[1], &["can't run agents", "exit 2"]);
    assert!(world.model.sent("NESTED").is_empty());
}

async fn bad_calls_and_failed_children_cost_no_sibling(world: World) {
    let calls = [
        Call::new("sub_agent", json!({"prompt": "UNTYPED"})),
        Call::spawn("explorer", "MISTYPED"),
        Call::raw("read_file", "{\"path\": "),
        Call::spawn("explore", "DOOMED"),
        Call::spawn("explore", "SOUND"),
    ];
    world.model.plan(ROOT, steps![calls]);
    world.model.plan("DOOMED", steps![Reply::error(400, "THE-CAUSE")]);
    world.model.plan("SOUND", steps!["THE-REPORT"]);
    let summary = world.ok(&["--output-format", "json", ROOT]).await.json();

    let root = world.model.last(ROOT);
    let [untyped, mistyped, broken, doomed, sound] = root.results()[..] else { panic!() };
    assert_has(untyped, &["explore", "general", "code-review"]);
    assert_has(mistyped, &["explore", "general", "code-review"]);
    assert_has(broken, &["JSON"]);
    assert_has(doomed, &["failed", "THE-CAUSE"]);
    assert_has(sound, &["THE-REPORT"]);
    assert_eq!(column(&summary["agents"], "status"), ["failed", "completed"]);
}

async fn history_only_grows_across_runs(world: World) {
    let twins = [Call::spawn("explore", "LEFT"), Call::spawn("explore", "RIGHT")];
    world.model.plan(ROOT, steps![twins]);
    world.ok(&[ROOT]).await;
    world.scratch.write("AGENTS.md", "A LATE RULE");
    world.agent_file(".octo/agents/newcomer.md", "description: Came late");
    world.ok(&["--continue", "once more"]).await;

    let prefix = |request: &octo_testkit::Request| {
        (request.system.clone(), request.body["tools"].to_string())
    };
    assert_eq!(prefix(&world.model.last("LEFT")), prefix(&world.model.last("RIGHT")));
    let requests = world.model.sent(ROOT);
    assert_eq!(requests.len(), 3);
    for pair in requests.windows(2) {
        assert_eq!(prefix(&pair[0]), prefix(&pair[1]));
        assert!(pair[1].messages.starts_with(&pair[0].messages));
    }
    assert_has(&requests[2].news(), &["once more", "newcomer"]);
}

#[tokio::test]
async fn project_rules_reach_all_but_explore_gets_no_skills_or_memory() {
    let world = World::new().await;
    world.scratch.write("AGENTS.md", "THE-RULE");
    world.scratch.write(world.octo_home().join("memories/MEMORY.md"), "THE-MEMORY");
    world.agent_file(".claude/skills/deploy/SKILL.md", "description: THE-SKILL");
    world
        .model
        .plan(ROOT, steps![[Call::spawn("explore", "LEAN"), Call::spawn("general", "FULL")]]);
    world.ok(&[ROOT]).await;

    for marker in [ROOT, "FULL"] {
        assert_has(&world.model.last(marker).system, &["THE-RULE", "THE-MEMORY", "THE-SKILL"]);
    }
    let lean = world.model.last("LEAN");
    assert_has(&lean.system, &["THE-RULE"]);
    assert_lacks(&lean.system, &["THE-MEMORY", "THE-SKILL"]);
    assert!(!lean.offers("write_file"));
}

#[tokio::test]
async fn a_run_waits_for_a_background_child_and_hides_no_earlier_answer() {
    let (world, gate) = (World::new().await, Gate::new());
    let spawn = Call::spawn("explore", "SLOW").in_background();
    world.model.plan(ROOT, steps![spawn, "EARLY-ANSWER", "LAST-ANSWER"]);
    world.model.plan("SLOW", steps![Step::behind(&gate, "SLOW-REPORT")]);
    let octo = world.start(&[ROOT]);
    world.until_stored("turn_ended", 1).await;
    gate.open();

    let run = finish(octo).await.expect(0);
    assert_eq!(run.out, "LAST-ANSWER\n");
    assert_has(&run.err, &["EARLY-ANSWER"]);
    assert_has(&world.model.last(ROOT).news(), &["SLOW-REPORT"]);
}

#[tokio::test]
async fn a_run_waits_for_an_overdue_command_and_names_the_one_it_ends() {
    let world = World::new().await;
    let slow = Call::shell("until [ -e go ]; do sleep 0.1; done; echo LATE-$((6*7))");
    let calls = [Call::shell("sleep 7001").in_background(), slow.with("timeout", 1)];
    world.model.plan(ROOT, steps![calls, "WAITING", "SAW-IT"]);
    let octo = world.start(&[ROOT]);
    world.until_stored("turn_ended", 1).await;
    world.scratch.write("go", "");

    let run = finish(octo).await.expect(0);
    assert_eq!(run.out, "SAW-IT\n");
    assert_has(&world.model.last(ROOT).news(), &["LATE-42"]);
    assert_has(&run.err, &["waiting up to ten minutes", "ended cmd_1: sleep 7001"]);
    world.until_running("sleep 7001", 0).await;
}
