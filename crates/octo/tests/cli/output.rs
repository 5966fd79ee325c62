//! What a piped run prints, and its exit code.

use octo_testkit::{Call, Reply, Step, steps};
use serde_json::json;

use crate::world::{MODEL, ROOT, World, assert_has, assert_lacks, column, finish, run};

/// A root and two children, of which the first ends last.
fn plan_fan_out(world: &World) {
    let spawns = [
        Call::spawn("general", "LONG").with("description", "long\x1b[2J job"),
        Call::spawn("explore", "SHORT"),
    ];
    let answer = Reply::text("ANSWER").usage(2000, 20);
    world.model.plan(ROOT, steps![Reply::calls(spawns).usage(1000, 10), answer]);
    let write = Reply::from(Call::write("made.txt", "x")).usage(100, 1);
    world.model.plan("LONG", steps![write, Reply::text("report").usage(200, 2)]);
    world.model.plan("SHORT", steps![Reply::text("report").usage(400, 4)]);
}

#[tokio::test]
async fn piped_progress_is_plain_lines() {
    let world = World::new().await;
    plan_fan_out(&world);
    let run = world.ok(&[ROOT]).await;

    assert_eq!(run.out, "ANSWER\n");
    assert_has(&run.err, &["agent_1   started: general", "agent_1   changed made.txt"]);
    assert_has(&run.err, &["agent_2   completed: explore"]);
    assert_lacks(&run.err, &["\x1b", "\r", "ANSWER"]);
    let closing = run.err.lines().last().unwrap();
    assert_has(closing, &["completed · 2 agents · 3.7k tokens · $", &world.latest_session().await]);
}

#[tokio::test]
async fn a_pipe_gets_the_answer_unchanged() {
    let (world, answer) = (World::new().await, "\x1b[1mbold\x1b[0m\r\n\ttabbed \u{202e}end\n");
    world.model.otherwise(answer);
    assert_eq!(world.ok(&[ROOT]).await.out, answer);
}

#[tokio::test]
async fn json_sums_up_this_run_with_agents_in_spawn_order() {
    let world = World::new().await;
    plan_fan_out(&world);
    let summary = world.ok(&["--output-format", "json", ROOT]).await.json();

    assert_eq!(summary["session_id"], world.latest_session().await);
    assert_eq!([&summary["status"], &summary["result"]], ["completed", "ANSWER"]);
    assert_eq!([&summary["usage"]["input_tokens"], &summary["usage"]["output_tokens"]], [3700, 37]);
    let agents = &summary["agents"];
    assert_eq!(column(agents, "id"), ["agent_1", "agent_2"]);
    assert_eq!(column(agents, "type"), ["general", "explore"]);
    assert_eq!(column(agents, "model"), [MODEL; 2]);
    assert_eq!(agents[0]["usage"]["input_tokens"], 300);

    world.model.otherwise(Reply::text("MORE").usage(50, 5));
    let next = world.ok(&["--output-format", "json", "--continue", "more"]).await.json();
    assert_eq!(next["usage"]["input_tokens"], 50);
}

#[tokio::test]
async fn stream_json_names_the_session_then_every_entry_then_the_summary() {
    let world = World::new().await;
    plan_fan_out(&world);
    let lines = world.ok(&["--output-format", "stream-json", ROOT]).await.json_lines();

    let id = world.latest_session().await;
    let [first, events @ .., last] = &lines[..] else { panic!("{lines:?}") };
    assert_eq!(*first, json!({"type": "session", "session_id": id}));
    assert_eq!([&last["type"], &last["session_id"], &last["result"]], ["result", &id, "ANSWER"]);
    let stored = world.ok(&["sessions", "export", &id, "--format", "jsonl"]).await.json_lines();
    let entries: Vec<_> = events.iter().filter(|event| event["seq"].is_u64()).cloned().collect();
    assert_eq!(entries, stored[1..]);
    assert!(events.iter().any(|event| event["type"] == "text_delta"));
}

#[tokio::test]
async fn a_spent_budget_exits_3_with_what_there_is() {
    let world = World::new().await;
    let costly = Reply::from(Call::read("notes.txt")).usage(5000, 10);
    world.model.plan(ROOT, steps![costly, "SO-FAR"]);
    let run = world.run(&["--token-budget", "1000", ROOT]).await.expect(3);
    assert_eq!(run.out, "SO-FAR\n");
    assert_has(&run.err, &["token_budget", "octo --resume"]);
}

#[tokio::test]
async fn a_reader_that_has_left_is_no_failure() {
    let world = World::new().await;
    world.model.plan("ENDLESS", steps![Step::hang()]);
    let streaming = ["--output-format", "stream-json", "ENDLESS"];
    for arguments in [&[ROOT][..], &streaming, &["agents", "list"], &["sessions", "list"]] {
        let (_, without_reader) = std::io::pipe().unwrap();
        let run = run(world.octo(arguments).stdout(without_reader)).await.expect(0);
        assert_lacks(&run.err, &["panic", "Broken pipe"]);
    }
    let (_, without_reader) = std::io::pipe().unwrap();
    let octo = world.octo(&[ROOT]).stderr(without_reader).spawn().unwrap();
    assert_eq!(finish(octo).await.expect(0).out, "finished\n");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_answer_that_cannot_be_written_is_a_failure() {
    let world = World::new().await;
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    run(world.octo(&[ROOT]).stdout(full)).await.expect_error(1, &["cannot write to stdout"]);
}
