//! `local` with servers that are running already.

use octo_testkit::{Call, steps};
use serde_json::json;

use super::fake::{Fake, octo_among};
use crate::world::{ROOT, World, assert_has, run};

#[tokio::test]
async fn with_no_key_a_running_ollama_serves_a_local_model_that_has_tools() {
    let world = World::new().await;
    world.child_calls("explore", [Call::read("notes.txt")]);
    let ollama = Fake::ollama(&world, 32768, &["a:cloud", "b-plain:1b", "coder:7b"]).await;
    let done = run(&mut octo_among(&world, &[&ollama], &[ROOT])).await.expect(0);
    assert_has(&done.err, &["using coder:7b on Ollama at", &ollama.address, "32768", "$0.000"]);
    assert!(world.model.last("CHILD").last_result().contains("SWORDFISH"));
    assert!(world.model.requests().iter().all(|request| request.model == "coder:7b"));

    // The session keeps its model when a better one arrives.
    let later = Fake::ollama(&world, 32768, &["coder:7b", "qwen3.5:4b"]).await;
    run(&mut octo_among(&world, &[&later], &["--continue", "more"])).await.expect(0);
    run(&mut octo_among(&world, &[&later], &["NEW"])).await.expect(0);
    assert_eq!(world.model.last(ROOT).model, "coder:7b");
    assert_eq!(world.model.last("NEW").model, "qwen3.5:4b");
}

#[tokio::test]
async fn an_unfit_model_that_the_user_did_not_name_is_no_dead_end() {
    let world = World::new().await;
    let ollama = Fake::ollama(&world, 32768, &["a-short:1b", "coder:7b"]).await;
    run(&mut octo_among(&world, &[&ollama], &[ROOT])).await.expect(0);
    assert_eq!(world.model.last(ROOT).model, "coder:7b");

    let ollama = Fake::ollama(&world, 32768, &["a-huge:70b", "coder:7b"]).await;
    let failed = run(&mut octo_among(&world, &[&ollama], &["--provider", "local", ROOT])).await;
    failed.expect_error(2, &["could not load a-huge:70b", "--model"]);
}

#[tokio::test]
async fn a_key_wins_and_no_server_is_probed() {
    let world = World::new().await;
    let ollama = Fake::ollama(&world, 32768, &["coder:7b"]).await;
    run(octo_among(&world, &[&ollama], &[ROOT]).env("ANTHROPIC_API_KEY", "k")).await.expect(0);
    assert!(ollama.asked("/props").is_empty());
}

#[tokio::test]
async fn a_window_that_would_cut_the_prompt_is_widened_only_with_consent() {
    let world = World::new().await;
    let ollama = Fake::ollama(&world, 4096, &["coder:7b"]).await;
    let refused = run(&mut octo_among(&world, &[&ollama], &[ROOT])).await;
    refused.expect_error(2, &["4096", "cut prompts", "OLLAMA_CONTEXT_LENGTH", "--yes"]);
    assert!(ollama.asked("/api/create").is_empty() && world.model.requests().is_empty());

    for arguments in [&["--yes", ROOT][..], &[ROOT]] {
        let done = run(&mut octo_among(&world, &[&ollama], arguments)).await.expect(0);
        assert_has(&done.err, &["window of 32768"]);
        assert_eq!(world.model.last(ROOT).model, "coder:7b-octo");
    }
    assert_eq!(ollama.asked("/api/create")[0]["from"], "coder:7b");
}

#[tokio::test]
async fn a_model_is_downloaded_only_with_consent_and_shows_its_size_and_progress() {
    let world = World::new().await;
    let ollama = Fake::ollama(&world, 32768, &["plain:1b"]).await;
    let octo = |arguments| octo_among(&world, &[&ollama], arguments);
    run(&mut octo(&[ROOT])).await.expect_error(2, &["qwen3.5:", " GB", "--yes"]);
    assert!(ollama.asked("/api/pull").is_empty());

    let done = run(&mut octo(&["--yes", ROOT])).await.expect(0);
    assert_has(&done.err, &["Download the model qwen3.5:", "50% 1.00 of 2.00 GB", "100%"]);
    assert_eq!(ollama.asked("/api/pull")[0]["model"], world.model.last(ROOT).model);

    let broken = run(&mut octo(&["--yes", "--model", "broken:1b", ROOT])).await;
    broken.expect_error(2, &["could not download broken:1b: file does not exist"]);
}

#[tokio::test]
async fn a_named_model_is_never_swapped_for_another() {
    let world = World::new().await;
    let ollama = Fake::ollama(&world, 32768, &["big:cloud", "coder:latest", "plain:1b"]).await;
    let llama = Fake::llama_cpp(&world, 32768, true).await;
    let with = |model| octo_among(&world, &[&ollama, &llama], &["--model", model, ROOT]);
    run(&mut with("plain:1b")).await.expect_error(2, &["can't call tools", "not plain:1b"]);
    run(&mut with("big:cloud")).await.expect_error(2, &["not on this machine"]);
    run(&mut with("absent")).await.expect_error(2, &["--model absent --yes"]);
    assert!(world.model.requests().is_empty());
    for (asked, served) in [("Coder", "coder:latest"), ("coder.gguf", "coder.gguf")] {
        run(&mut with(asked)).await.expect(0);
        assert_eq!(world.model.last(ROOT).model, served);
    }
}

#[tokio::test]
async fn a_server_that_would_drop_the_tools_or_is_no_model_server_is_passed_over() {
    let world = World::new().await;
    let website = Fake::answering(&world, "/props", json!({"title": "shop"})).await;
    let toolless = Fake::llama_cpp(&world, 32768, false).await;
    let narrow = Fake::llama_cpp(&world, 2048, true).await;
    let unfit = run(&mut octo_among(&world, &[&website, &toolless, &narrow], &[ROOT])).await;
    unfit.expect_error(2, &["would drop the tools", "--ctx-size", "ANTHROPIC_API_KEY"]);

    let fit = Fake::llama_cpp(&world, 16384, true).await;
    let done = run(&mut octo_among(&world, &[&website, &toolless, &fit], &[ROOT])).await.expect(0);
    assert_has(&done.err, &["passed over", "using coder.gguf on llama.cpp", &fit.address]);
    assert!(website.asked("/v1/chat/completions").is_empty());
}

#[tokio::test]
async fn lm_studio_serves_a_loaded_model_and_says_how_to_load_one() {
    let world = World::new().await;
    let idle = json!({"id": "idle", "state": "not-loaded", "capabilities": ["tool_use"]});
    let loaded = json!({"id": "busy", "state": "loaded", "capabilities": ["tool_use"], "loaded_context_length": 20000});
    let studio = Fake::answering(&world, "/api/v0/models", json!({"data": [loaded, idle]})).await;
    run(&mut octo_among(&world, &[&studio], &[ROOT])).await.expect(0);
    assert_eq!(world.model.last(ROOT).model, "busy");
    let unloaded = run(&mut octo_among(&world, &[&studio], &["--model", "idle", ROOT])).await;
    unloaded.expect_error(2, &["lms load idle --context-length"]);
}

#[tokio::test]
async fn a_prompt_larger_than_the_window_is_not_sent() {
    let world = World::new().await;
    let llama = Fake::llama_cpp(&world, 8192, true).await;
    let failed = run(&mut octo_among(&world, &[&llama], &[&"word ".repeat(9000)])).await;
    assert_has(&failed.expect(1).err, &["window of 8192"]);
    assert!(world.model.requests().is_empty());
}

#[tokio::test]
async fn a_base_url_is_the_only_server_tried_and_a_session_keeps_it() {
    let world = World::new().await;
    let other = Fake::ollama(&world, 32768, &["other:1b"]).await;
    let given = Fake::llama_cpp(&world, 32768, true).await;
    let url = format!("http://{}/v1/", given.address);
    for arguments in [&["--provider", "local", "--base-url", &url, ROOT][..], &["-c", "more"]] {
        run(&mut octo_among(&world, &[&other], arguments)).await.expect(0);
    }
    assert_eq!(given.asked("/v1/chat/completions").len(), 2);
    assert!(other.asked("/props").is_empty());
}

#[tokio::test]
async fn a_child_never_downloads_even_with_yes() {
    let world = World::new().await;
    world.agent_file(world.octo_home().join("agents/cheap.md"), "description: d\nprovider: local");
    world.model.plan(ROOT, steps![Call::spawn("cheap", "CHILD")]);
    let ollama = Fake::ollama(&world, 32768, &[]).await;
    run(world.octo(&["--yes", ROOT]).env("OCTO_LOCAL_SERVERS", &ollama.address)).await.expect(0);
    assert_has(world.model.last(ROOT).last_result(), &["failed", "octo setup --provider local"]);
    assert!(ollama.asked("/api/pull").is_empty());
}
