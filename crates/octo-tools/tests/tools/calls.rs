//! Dispatch, arguments, and tools from outside the crate.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use octo_model::ToolSpec;
use octo_tools::{Audience, Context, Effect, Failure, Output, Tool, parse_arguments, tool_spec};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::rig::*;

/// Repeats `text`, or hangs without any.
struct Echo;

impl Tool for Echo {
    fn name(&self) -> &str {
        "mcp__test__echo"
    }

    fn spec(&self, _: Audience) -> ToolSpec {
        tool_spec(
            self.name(),
            "",
            &[("text?", "string", ""), ("list?", "array", ""), ("on?", "boolean", "")],
        )
    }

    fn effect(&self) -> Effect {
        Effect::Write
    }

    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        Box::pin(async {
            context.begin().await?;
            match context.arguments::<Value>()?["text"].as_str() {
                Some(text) => Ok(Output::ok(text)),
                None => std::future::pending().await,
            }
        })
    }
}

fn with_echo() -> Rig {
    Rig::with(|settings| settings.extra_tools.push(Arc::new(Echo)))
}

#[tokio::test]
async fn bad_arguments_say_how_to_mend_them() {
    let rig = Rig::new();
    for (arguments, fault) in [
        ("{}", "`path` is missing"),
        (r#"{"file": 3}"#, "no argument `file`"),
        (r#"{"path": "a", "limit": "many"}"#, "`limit` must be of type integer"),
        (r#"{"path": "a", "limit": -1}"#, "-1"),
        (r#"{"path": "a"#, "not valid JSON"),
        ("[1]", "one JSON object"),
    ] {
        let output = rig.root_agent.raw("read_file", arguments, &CancellationToken::new()).await;
        holds(&output.fails_with(fault), "path (string, required), offset (integer)");
    }
}

#[tokio::test]
async fn plain_slips_are_understood() {
    let rig = Rig::new();
    let arguments = json!({"path": "notes.txt", "offset": "3", "limit": null, "description": "x"});
    assert_eq!(rig.root_agent.call("read_file", arguments).await.text(), "3\tlast line\n");
    for list in [json!("a, b"), json!(r#"["a","b"]"#)] {
        let arguments = json!({"text": 7, "list": list, "on": "True"}).to_string();
        let call = octo_model::Call { id: "1".into(), name: "x".into(), arguments };
        let parsed: Value = parse_arguments(&call, &Echo.spec(Audience::Root)).unwrap();
        assert_eq!(parsed, json!({"text": "7", "list": ["a", "b"], "on": true}));
    }
}

#[tokio::test]
async fn what_was_not_offered_does_not_run() {
    let rig = Rig::new();
    let narrow = rig.child(1, "tools: [grep, glob]");
    narrow.write("a.txt", "x").await.fails_with("Your tools: grep, glob.");
    narrow.call("nope", json!({})).await.fails_with("Your tools: grep, glob.");
    assert_eq!(
        (narrow.belt.effect("grep"), narrow.belt.effect("write_file")),
        (Some(Effect::Read), None)
    );
    assert_eq!(rig.read("a.txt"), None);

    let greedy = rig.child_with(2, rig.workspace.root_power());
    greedy.call("remember", json!({"text": "x"})).await.fails_with("Only the parent");
}

#[tokio::test]
async fn any_tools_result_is_redacted_and_capped() {
    let rig = with_echo();
    let text = format!("{}{KEY} ollama{}END", "a".repeat(50_000), "b".repeat(50_000));
    let result = rig.root_agent.call(Echo.name(), json!({"text": text})).await.text();
    assert!(result.len() < 31_000 && result.ends_with("END"));
    assert_eq!(rig.read(spill_path(&result)).unwrap(), text.replace(KEY, "[key hidden by octo]"));
}

#[tokio::test]
async fn a_tool_that_ignores_a_cancel_is_dropped() {
    let rig = with_echo();
    let output =
        rig.root_agent.interrupt(Echo.name(), json!({}), || *rig.host.begun.lock() > 0).await;
    output.fails_with("outcome is unknown");
    assert_eq!(rig.child(1, "read_only: true").belt.effect(Echo.name()), None);
    assert!(rig.child(2, "tools: [mcp__test]").belt.effect(Echo.name()).is_some());
}

#[tokio::test]
async fn nothing_changes_until_the_host_has_recorded_it() {
    let rig = Rig::with(|settings| settings.mode = octo_protocol::PermissionMode::Auto);
    *rig.host.begin_failure.lock() = Some("disk full".into());
    rig.root_agent.write("new/a.txt", "x").await.fails_with("disk full");
    rig.root_agent.shell("mkdir new").await.fails_with("disk full");
    rig.root_agent.call("remember", json!({"text": "x"})).await.fails_with("disk full");
    assert!(!rig.project.join("new").exists() && !rig.home.join(".octo").exists());
}

#[tokio::test]
async fn skills_load_and_notes_are_saved_without_keys() {
    let rig = Rig::new();
    rig.write(".octo/skills/ship/SKILL.md", "---\ndescription: d\n---\nTag, then push.");
    holds(&rig.root_agent.call("skill", json!({"name": "ship"})).await.text(), "Tag, then push.");
    rig.root_agent.call("skill", json!({"name": "sink"})).await.fails_with("ship");
    let note = json!({"text": format!("Uses {KEY}"), "scope": "user"});
    rig.root_agent.call("remember", note).await.text();
    assert_eq!(
        rig.read(rig.home.join(".octo/memories/MEMORY.md")).unwrap(),
        "- Uses [key hidden by octo]\n"
    );
    assert_eq!(rig.questions(), []);
}

#[tokio::test]
async fn a_root_that_misnames_a_tool_is_told_of_sub_agent() {
    Rig::new().root_agent.call("Task", json!({})).await.fails_with("such as sub_agent");
}
