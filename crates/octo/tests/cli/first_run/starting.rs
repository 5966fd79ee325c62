//! `local` with an Ollama that octo has to start, or to install first.

use octo_testkit::{Call, Gate, Step, steps};
use rustix::process::Signal;

use super::fake::{Fake, octo_among, program};
use crate::world::{KEY, ROOT, World, assert_has, assert_lacks, finish, run, signal};

const RUNNER: &str = "sleep 987";

#[tokio::test]
async fn a_local_agent_type_starts_one_server_when_first_used() {
    let world = World::new().await;
    world.agent_file(world.octo_home().join("agents/cheap.md"), "description: d\nprovider: local");
    let ollama = Fake::ollama(&world, 32768, &["coder:7b"]).await;
    let installed = ollama.program(&world, "ollama");
    run(world.octo(&["NO-CHILDREN"]).env("OCTO_OLLAMA", &installed)).await.expect(0);
    assert_eq!(world.scratch.read("../served"), None);

    world.model.plan(ROOT, steps![vec![Call::spawn("cheap", "ONE"), Call::spawn("cheap", "TWO")]]);
    let mut octo = world.octo(&[ROOT]);
    run(octo.env("OCTO_OLLAMA", &installed).env("OLLAMA_NUM_PARALLEL", "7")).await.expect(0);
    assert_eq!(["ONE", "TWO"].map(|child| world.model.last(child).model.clone()), ["coder:7b"; 2]);
    let served = world.scratch.read("../served").unwrap();
    assert_eq!(served.matches("OLLAMA_HOST=127.0.0.1:0").count(), 1);
    assert_has(&served, &["OLLAMA_CONTEXT_LENGTH=32768", "OLLAMA_NUM_PARALLEL=7"]);
    assert_lacks(&served, &[KEY]);
    world.until_running(RUNNER, 0).await;
}

#[tokio::test]
async fn a_started_server_ends_when_octo_is_killed() {
    let world = World::new().await;
    world.model.plan(ROOT, steps![Step::hang()]);
    let ollama = Fake::ollama(&world, 32768, &["coder:7b"]).await;
    let mut octo = octo_among(&world, &[], &[ROOT]);
    let octo = octo.env("OCTO_OLLAMA", ollama.program(&world, "ollama")).spawn().unwrap();
    world.model.has_sent(ROOT, 1).await;
    world.until_running(RUNNER, 1).await;
    signal(&octo, Signal::KILL);
    world.until_running(RUNNER, 0).await;
}

#[tokio::test]
async fn a_server_that_dies_is_replaced() {
    let (world, gate) = (World::new().await, Gate::new());
    world.model.plan(ROOT, steps![Step::behind(&gate, Call::read("notes.txt")), "the answer"]);
    let first = Fake::ollama(&world, 32768, &["coder:7b"]).await;
    let second = Fake::ollama(&world, 32768, &["coder:7b"]).await;
    let mut octo = octo_among(&world, &[], &[ROOT]);
    let octo = octo.env("OCTO_OLLAMA", first.program(&world, "ollama")).spawn().unwrap();
    world.model.has_sent(ROOT, 1).await;
    second.program(&world, "ollama");
    first.die();
    gate.open();
    assert_eq!(finish(octo).await.expect(0).out, "the answer\n");
    assert_eq!(second.asked("/v1/chat/completions").len(), 1);
}

#[tokio::test]
async fn a_server_that_fails_to_start_is_quoted() {
    let world = World::new().await;
    let broken = program(&world, "ollama", "echo 'Error: no room for models' >&2; exit 1");
    let failed = run(octo_among(&world, &[], &[ROOT]).env("OCTO_OLLAMA", broken)).await;
    failed.expect_error(2, &["did not start", "no room for models"]);
}

#[tokio::test]
async fn ollama_is_installed_only_with_consent_and_then_found_again() {
    let world = World::new().await;
    let ollama = Fake::ollama(&world, 32768, &[]).await;
    let octo = |arguments| {
        let mut octo = octo_among(&world, &[], arguments);
        // Nothing that this machine really has is in reach.
        octo.env_remove("OCTO_OLLAMA").env("PATH", world.scratch.root.join("bin"));
        octo
    };
    let local = ["--provider", "local", ROOT];
    run(&mut octo(&local)).await.expect_error(2, &["https://ollama.com/download"]);

    program(&world, "micromamba", "echo 'nothing provides ollama'; exit 1");
    run(octo(&local).arg("--yes")).await.expect_error(2, &["nothing provides ollama"]);

    let package = ollama.program(&world, "package").display().to_string();
    let install = format!("PATH=/bin; mkdir -p \"$4/bin\" && cp {package} \"$4/bin/ollama\"");
    program(&world, "micromamba", &install);
    run(&mut octo(&local)).await.expect_error(2, &["micromamba create", "--yes"]);
    assert!(!world.octo_home().join("ollama").exists());

    run(&mut octo(&["setup", "--provider", "local", "--yes"])).await.expect(0);
    assert!(world.model.requests().is_empty());
    assert_has(&run(&mut octo(&[ROOT])).await.expect(0).err, &["using qwen3.5:"]);
}
