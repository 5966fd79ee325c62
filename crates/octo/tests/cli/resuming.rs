//! `--continue` and `--resume`.

use std::fs;
use std::process::Stdio;

use octo_testkit::{Call, Protocol, Reply, ScriptedModel, Step, steps};

use crate::world::{ROOT, World, assert_has, run};

#[tokio::test]
async fn a_session_keeps_its_model_until_a_flag_names_another() {
    let world = World::new().await;
    let used = || {
        let request = world.model.last(ROOT);
        (request.protocol, request.model.clone(), request.round)
    };
    world.ok(&["--provider", "openai", "--model", "first", ROOT]).await;
    world.ok(&["--continue", "again"]).await;
    assert_eq!(used(), (Protocol::Responses, "first".into(), 1));
    world.ok(&["--continue", "--model", "second", "again"]).await;
    assert_eq!(used(), (Protocol::Responses, "second".into(), 2));
    world.ok(&["--continue", "--provider", "openai-compatible", "--model", "third", "again"]).await;
    world.ok(&["--continue", "again"]).await;
    assert_eq!(used(), (Protocol::Chat, "third".into(), 4));
}

#[tokio::test]
async fn a_session_stays_with_the_server_that_base_url_named() {
    let (world, local) = (World::new().await, ScriptedModel::new());
    let server = local.serve().await;
    world.ok(&["--base-url", server.url(), ROOT]).await;
    world.ok(&["--continue", "again"]).await;
    assert_eq!((local.requests().len(), world.model.requests().len()), (2, 0));
}

#[tokio::test]
async fn resume_works_in_the_sessions_own_directory() {
    let world = World::new().await;
    world.model.plan(ROOT, steps!["first", Call::shell("touch here")]);
    world.ok(&[ROOT]).await;
    let (id, elsewhere) = (world.latest_session().await, world.scratch.root.join("elsewhere"));
    fs::create_dir(&elsewhere).unwrap();
    let from_elsewhere =
        async |arguments: &[&str]| run(world.octo(arguments).current_dir(&elsewhere)).await;

    from_elsewhere(&["--continue", "go"]).await.expect_error(2, &["no session", "--resume"]);
    let resumed = from_elsewhere(&["--resume", &id[..4], "go"]).await.expect(0);
    assert_has(&resumed.err, &[world.scratch.project.to_str().unwrap()]);
    assert!(world.scratch.read("here").is_some());

    fs::remove_dir_all(&world.scratch.project).unwrap();
    from_elsewhere(&["--resume", &id, "go"]).await.expect_error(2, &["can't be used"]);
    from_elsewhere(&["--resume", "0", "go"]).await.expect_error(2, &["no session has the id"]);
}

#[tokio::test]
async fn with_nothing_unfinished_continue_repeats_the_answer_for_free() {
    let world = World::new().await;
    world.model.plan(ROOT, steps!["ANSWER"]);
    world.ok(&[ROOT]).await;

    let mut octo = world.octo(&["--continue"]).stdin(Stdio::piped()).spawn().unwrap();
    let _idle_pipe = octo.stdin.take();
    let again = crate::world::finish(octo).await.expect(0);
    assert_eq!(again.out, "ANSWER\n");
    assert_has(&again.err, &["nothing was left to finish"]);
    assert_eq!(world.model.requests().len(), 1);
}

#[tokio::test]
async fn a_failed_run_exits_1_and_can_be_tried_again() {
    let world = World::new().await;
    world.model.plan(ROOT, steps![Step::attempts(steps![Reply::error(401, "bad key"), "ANSWER"])]);
    world.run(&[ROOT]).await.expect_error(1, &["failed", "ANTHROPIC_API_KEY", "octo --resume"]);
    assert_eq!(world.ok(&["--continue"]).await.out, "ANSWER\n");
}
