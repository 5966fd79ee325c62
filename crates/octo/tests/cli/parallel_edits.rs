//! `octo undo`, `octo worktrees` and `octo workflow`.

use octo_testkit::{Call, Reply, Scratch, Step, steps};

use crate::world::{OCTO, ROOT, World, assert_has, column, run};

#[tokio::test]
async fn undo_takes_back_what_commands_did_and_can_be_undone() {
    let world = World::new().await;
    world.run(&["undo"]).await.expect_error(1, &["nothing to undo"]);
    world.child_calls(
        "general",
        [Call::shell("rm notes.txt; echo x > junk.txt; echo x > later.txt")],
    );
    world.ok(&[ROOT]).await;
    world.scratch.write("later.txt", "the user's own");
    assert_has(
        &world.ok(&["undo"]).await.out,
        &[ROOT, "restored   notes.txt", "removed    junk.txt", "left alone later.txt"],
    );
    let files = || {
        ["notes.txt", "junk.txt", "later.txt"]
            .map(|path| world.scratch.read(path).unwrap_or_default())
    };
    assert_eq!(files(), [Scratch::NOTES, "", "the user's own"]);
    world.ok(&["undo", "--redo"]).await;
    assert_eq!(files(), ["", "x\n", "the user's own"]);
}

#[tokio::test]
async fn an_undo_that_changes_nothing_offers_no_redo() {
    let world = World::new().await;
    world.child_calls("general", [Call::write("later.txt", "x")]);
    world.ok(&[ROOT]).await;
    world.scratch.write("later.txt", "the user's own");
    let said = world.ok(&["undo"]).await.out;
    assert_has(&said, &["left alone later.txt", "No file was changed"]);
    assert!(!said.contains("--redo"), "{said}");
}

#[tokio::test]
async fn unapplied_work_is_listed_shown_applied_and_discarded_without_a_key() {
    let world = World::new().await;
    let tasks = ["ONE", "TWO", "THREE"];
    world.model.plan(
        ROOT,
        steps![tasks.map(|task| Call::spawn("general", task).with("isolation", "worktree"))],
    );
    tasks.iter().for_each(|task| {
        world.model.plan(task, steps![Call::write(&format!("{task}.txt"), "WORK\n")])
    });
    assert_has(&world.ok(&[ROOT]).await.err, &["3 worktrees not applied"]);
    let (id, index) = (world.latest_session().await, world.scratch.git(&["ls-files", "--stage"]));
    let worktrees =
        async |arguments: &[&str]| run(world.keyless(OCTO).arg("worktrees").args(arguments)).await;
    assert_has(
        &worktrees(&["list"]).await.out,
        &[&format!("{id}-agent_1"), "1 file changed, +1 -0", "THREE.txt"],
    );
    let listed = worktrees(&["list", "--output-format", "json"]).await.json();
    assert!(column(&listed, "name").contains(&format!("{id}-agent_1").as_str()), "{listed}");
    assert_has(&worktrees(&["show", "agent_1"]).await.out, &["+WORK"]);
    worktrees(&["apply", "agent_1"]).await.expect(0);
    worktrees(&["discard", &format!("{id}-agent_2")]).await.expect(0);
    worktrees(&["apply", "agent_2"]).await.expect_error(2, &["no worktree agent_2"]);
    world.ok(&["--continue", "more"]).await;
    assert_has(&world.model.last(ROOT).news(), &["Applied the changes of agent_1"]);
    world.ok(&["sessions", "delete", &id]).await;
    world.configure("[permissions]\ndeny = [\"write_file(THREE.txt)\"]");
    worktrees(&["apply", "agent_3"]).await.expect_error(1, &["THREE.txt"]);
    world.configure("");
    worktrees(&["apply", "agent_3"]).await.expect(0);
    assert_eq!(world.scratch.git(&["status", "--short"]), "?? ONE.txt\n?? THREE.txt\n");
    assert_eq!(world.scratch.git(&["ls-files", "--stage"]), index);
}

#[tokio::test]
async fn a_workflow_prints_its_value_and_resumes_after_a_crash_or_a_failure() {
    let world = World::new().await;
    world.scratch.write(
        "two.js",
        "phase('THE-PHASE'); return [args.n, await agent('ONE'), await agent('TWO')];",
    );
    world.model.plan(
        "TWO",
        steps![Step::attempts(steps![Step::hang(), Reply::error(400, "THE-CAUSE"), "two"])],
    );
    let mut first = world.start(&["workflow", "run", "two.js", "--args", r#"{"n": 7}"#]);
    world.model.has_sent("TWO", 1).await;
    first.kill().await.unwrap();
    world
        .run(&["workflow", "resume"])
        .await
        .expect_error(1, &["THE-CAUSE", "line 1", "octo workflow resume"]);
    let last = world.ok(&["workflow", "resume"]).await;
    assert_eq!(
        (last.out.as_str(), world.model.sent("ONE").len()),
        ("[7,\"finished\",\"two\"]\n", 1)
    );
    assert_has(&last.err, &["THE-PHASE"]);
    world.run(&["workflow", "resume"]).await.expect_error(2, &["unfinished workflow"]);
}

#[tokio::test]
async fn workflows_are_listed_and_mistakes_in_one_are_placed() {
    let world = World::new().await;
    world.scratch.write(".octo/workflows/mine.js", "// Does MY-THING.\nreturn (;");
    assert_has(
        &world.ok(&["workflow", "list"]).await.out,
        &["mine", "MY-THING", "review", "map", "migrate"],
    );
    let listed = world.ok(&["workflow", "list", "--output-format", "json"]).await.json();
    assert!(column(&listed, "description").contains(&"Does MY-THING."), "{listed}");
    world.run(&["workflow", "run", "mine"]).await.expect_error(2, &["line 2", "column"]);
    world.run(&["workflow", "run", "map", "--args", "{oops"]).await.expect_error(2, &["--args"]);
    assert_eq!(world.model.requests().len(), 0);
}

#[tokio::test]
async fn a_killed_workflow_is_not_offered_for_resuming() {
    let world = World::new().await;
    let script = serde_json::json!({"script": "await agent('STUCK');"});
    let kill = Call::new("sub_agent_kill", serde_json::json!({"agent_id": "agent_1"}));
    world.model.plan(ROOT, steps![Call::new("workflow", script).in_background(), kill]);
    world.model.plan("STUCK", steps![Step::hang()]);
    world.ok(&[ROOT]).await;
    let id = world.latest_session().await;
    world.run(&["workflow", "resume", &id]).await.expect_error(2, &["killed", "new one"]);
}
