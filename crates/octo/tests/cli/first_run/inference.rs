//! Parent, child, tool and back, with a real Ollama and a real model. See `docs/local-models.md`.

use std::env;
use std::time::{Duration, Instant};

use octo_sandbox::{Process, Sandbox};
use octo_testkit::until;
use serde_json::Value;
use tokio::process::Command;
use tokio::time::timeout;

use crate::world::{OCTO, World, assert_has, column, run};

const MODEL: &str = "tiny";
const TASK: &str = r#"Call sub_agent with the arguments {"subagent_type": "keeper", "prompt": "Call read_file with the path notes.txt. What password is in it?"}. Then tell me the password."#;
const WINDOW: &str = "8192";
const PATIENCE: Duration = Duration::from_secs(600);

/// An Ollama that ends with its handle, and its address.
async fn serve(world: &World) -> (Process, String) {
    let environment = world.scratch.command("ollama");
    let inherited =
        environment.get_envs().map(|(name, value)| (name.into(), value.unwrap().into()));
    let command = octo_sandbox::Command {
        script: format!(
            "OLLAMA_HOST=127.0.0.1:0 OLLAMA_CONTEXT_LENGTH={WINDOW} OLLAMA_NUM_PARALLEL=2 \
             ollama serve >log 2>&1"
        ),
        cwd: world.scratch.root.clone(),
        env: inherited.collect(),
        ..Default::default()
    };
    let server = Sandbox::with_helper(OCTO.into()).spawn(command).await.unwrap();
    let address = || {
        let log = world.scratch.read("../log")?;
        Some(log.split_once("Listening on ")?.1.split_once(' ')?.0.to_owned())
    };
    until("Ollama listens", || address().is_some()).await;
    (server, format!("http://{}", address().unwrap()))
}

async fn delegate(world: &World, route: &str, octo: &mut Command) {
    let began = Instant::now();
    octo.args(["--token-budget", "20000", "--output-format", "json", TASK]);
    let output = timeout(PATIENCE, octo.output()).await.unwrap().unwrap();
    let progress = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{route}: {progress}");
    let outcome: Value = serde_json::from_slice(&output.stdout).unwrap();
    println!("{route}, {:.0?}:\n{progress}{}\n", began.elapsed(), outcome["result"]);

    assert_eq!(column(&outcome["agents"], "status"), ["completed"], "{route}");
    let session = outcome["session_id"].as_str().unwrap();
    let child = world.ok(&["sessions", "show", session, "agent_1"]).await.out;
    assert_has(&child, &["read_file", "the password is SWORDFISH"]);
    assert_has(outcome["result"].as_str().unwrap(), &["SWORDFISH"]);
}

#[tokio::test]
#[ignore = "needs a model: run scripts/inference/run"]
async fn a_real_model_delegates_over_each_protocol() {
    let world = World::new().await;
    let keeper = "---\ndescription: Knows the password\ntools: read_file\n---\nAnswer briefly.\n";
    world.scratch.write(".octo/agents/keeper.md", keeper);
    let (mut server, address) = serve(&world).await;
    let modelfile = env::var("OCTO_TEST_MODELFILE").unwrap();
    let mut create = world.keyless("ollama");
    run(create.env("OLLAMA_HOST", &address).args(["create", MODEL, "-f", &modelfile]))
        .await
        .expect(0);

    for provider in ["anthropic", "openai", "openai-compatible"] {
        let mut octo = world.keyless(OCTO);
        octo.args(["--provider", provider, "--base-url", &address, "--model", MODEL]);
        delegate(&world, provider, &mut octo).await;
    }
    server.kill();
    server.wait().await.unwrap();

    // With no key and no flag, octo finds the installed Ollama, starts it, and picks its one model.
    let mut octo = world.keyless(OCTO);
    octo.env_remove("OCTO_OLLAMA").env("OLLAMA_CONTEXT_LENGTH", "16384");
    delegate(&world, "local", &mut octo).await;
}
