//! The checks that other tests trust the scripted model to make.
#![allow(clippy::unwrap_used)]

use std::time::Duration;

use futures_util::StreamExt;
use octo_model::{HttpRequest, HttpResponse};
use octo_testkit::{Call, Reply, Scratch, ScriptedModel, Stall, Step, steps};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

async fn post(model: &ScriptedModel, path: &str, body: Value) -> HttpResponse {
    let url = format!("http://scripted/v1/{path}");
    let request = HttpRequest { url, headers: Vec::new(), body: vec![body.to_string().into()] };
    model.transport().post(request).await.unwrap()
}

async fn ask(model: &ScriptedModel, prompt: &str) -> HttpResponse {
    post(model, "messages", json!({"messages": [{"role": "user", "content": prompt}]})).await
}

/// A prompt, a call `a`, and a result for the call `answered`, in each format.
fn histories(answered: &str) -> [(&'static str, Value); 3] {
    let prompt = json!({"role": "user", "content": "hello"});
    let result = json!({"type": "tool_result", "tool_use_id": answered, "content": "seen"});
    let messages = json!([
        prompt,
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a"}]},
        {"role": "user", "content": [result]},
    ]);
    let chat = json!([
        prompt,
        {"role": "assistant", "tool_calls": [{"id": "a"}]},
        {"role": "tool", "tool_call_id": answered, "content": "seen"},
    ]);
    let responses = json!([
        prompt,
        {"type": "function_call", "call_id": "a"},
        {"type": "function_call_output", "call_id": answered, "output": "seen"},
    ]);
    [
        ("messages", json!({"messages": messages})),
        ("chat/completions", json!({"messages": chat})),
        ("responses", json!({"input": responses})),
    ]
}

#[tokio::test]
async fn every_format_reads_into_the_same_form() {
    let model = ScriptedModel::new();
    for (path, body) in histories("a") {
        assert_eq!(post(&model, path, body).await.status, 200);
        let request = model.last("hello");
        assert_eq!((request.round, request.said()), (1, "hello".into()), "{path}");
        assert_eq!(request.results(), ["seen"], "{path}");
    }
    model.assert_no_violations();
}

#[tokio::test]
async fn unpaired_calls_and_results_are_refused() {
    let model = ScriptedModel::new();
    for (path, body) in histories("another") {
        assert_eq!(post(&model, path, body).await.status, 400, "{path}");
    }
    let (path, mut unanswered) = histories("a")[0].clone();
    unanswered["messages"][2]["content"] = "go on".into();
    assert_eq!(post(&model, path, unanswered).await.status, 400);
    assert_eq!(model.violations().len(), 4);
}

#[tokio::test]
async fn a_marker_does_not_claim_a_longer_one() {
    let model = ScriptedModel::new();
    model.plan("CHILD-1", steps![Reply::error(500, "one")]);
    model.plan("CHILD-12", steps![Step::attempts(steps![Reply::error(429, "twelve"), "done"])]);
    assert_eq!(ask(&model, "CHILD-12").await.status, 429);
    assert_eq!(ask(&model, "CHILD-12").await.status, 200);
    assert!(model.sent("CHILD-1").is_empty());
}

#[tokio::test(start_paused = true)]
async fn pauses_cuts_and_stalls_follow_tokios_clock() {
    let (model, hour) = (ScriptedModel::new(), Duration::from_secs(3600));
    let reply = Reply::text("first").call(Call::read("second"));
    model.plan("CUT", steps![reply.clone().pause(hour).cut_after(1)]);
    model.plan("STALL", steps![reply.stall_after(0, Stall::Pings(hour))]);

    let start = Instant::now();
    let chunks: Vec<_> = ask(&model, "CUT").await.body.collect().await;
    assert!(matches!(chunks[..], [Ok(_), Ok(_), Err(_)]), "{chunks:?}");
    assert_eq!(start.elapsed(), 2 * hour);

    let mut pings = ask(&model, "STALL").await.body.skip(1);
    assert!(pings.next().await.unwrap().unwrap().starts_with(b"event: ping"));
    assert!(timeout(100 * hour, pings.count()).await.is_err());
}

#[test]
fn only_live_processes_in_the_scratch_folder_are_found() {
    let (scratch, other) = (Scratch::new(), Scratch::new());
    let mut sleeper = scratch.command("sh");
    let sleeper = sleeper.args(["-c", "echo; read line"]).stdin(std::process::Stdio::piped());
    let mut sleeper = sleeper.stdout(std::process::Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(sleeper.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    assert_eq!(scratch.processes("sh -c echo"), [sleeper.id()]);
    assert!(other.processes("sh -c echo").is_empty());
    sleeper.wait().unwrap();
    assert!(scratch.processes("").is_empty());
}
