//! Agent files, as the model meets them.

use octo_testkit::{Call, Step, steps};
use serde_json::json;

use crate::world::{MODEL, ROOT, World, assert_has, assert_lacks};

#[tokio::test]
async fn the_strongest_folders_file_sets_persona_and_tools() {
    let world = World::new().await;
    world.agent_file(world.octo_home().join("agents/scout.md"), "description: From home");
    world.agent_file(".claude/agents/scout.md", "description: From .claude");
    let fields = "name: other\ndescription: USE-FOR-SCOUTING\nread_only: true\n\
                  tools: Read, Glob, Grep, Write\ndisallowedTools: Glob";
    world.agent_file(".octo/agents/team/scout.md", fields);
    world.child_calls("scout", [Call::write("made.txt", "x"), Call::shell("touch made.txt")]);
    world.ok(&["--permission-mode", "auto", ROOT]).await;

    let child = world.model.last("CHILD");
    assert_has(&world.model.sent(ROOT)[0].body.to_string(), &["USE-FOR-SCOUTING"]);
    assert_eq!(child.system.matches("PERSONA of").count(), 1);
    assert_has(&child.system, &["PERSONA of .octo/agents/team/scout.md"]);
    assert_eq!(child.tools, ["read_file", "grep"]);
    assert_eq!(child.results().len(), 2);
    assert_eq!(world.scratch.read("made.txt"), None);
}

#[tokio::test]
async fn the_model_is_the_calls_then_the_files_then_the_parents() {
    let world = World::new().await;
    world.configure("[aliases]\nhaiku = \"aliased-model\"\n");
    world.agent_file(".octo/agents/pinned.md", "description: d\nmodel: file-model");
    world.agent_file(".octo/agents/cheap.md", "description: d\nmodel: haiku");
    let calls = [
        Call::spawn("pinned", "BY-CALL").with("model", "call-model"),
        Call::spawn("pinned", "BY-FILE"),
        Call::spawn("cheap", "BY-ALIAS"),
        Call::spawn("explore", "BY-PARENT").with("tools", json!(["glob"])),
    ];
    world.model.plan(ROOT, steps![calls]);
    world.ok(&[ROOT]).await;

    let markers = ["BY-CALL", "BY-FILE", "BY-ALIAS", "BY-PARENT"];
    let models = markers.map(|marker| world.model.last(marker).model.clone());
    assert_eq!(models, ["call-model", "file-model", "aliased-model", MODEL]);
    assert_eq!(world.model.last("BY-PARENT").tools, ["glob"]);
}

#[tokio::test]
async fn an_edit_holds_at_the_next_call() {
    let world = World::new().await;
    let file = world.scratch.write(".octo/agents/live.md", "---\ndescription: d\n---\nOLD-SELF");
    let edit_then_spawn = Step::with(move |_| {
        std::fs::write(&file, "---\ndescription: d\n---\nNEW-SELF").unwrap();
        Call::spawn("live", "AFTER")
    });
    world.model.plan(ROOT, steps![Call::spawn("live", "BEFORE"), edit_then_spawn]);
    world.ok(&[ROOT]).await;

    assert_has(&world.model.last("BEFORE").system, &["OLD-SELF"]);
    assert_has(&world.model.last("AFTER").system, &["NEW-SELF"]);
}

#[tokio::test]
async fn an_unreadable_restriction_starts_nothing_not_even_the_shadowed_type() {
    let world = World::new().await;
    world.agent_file(".octo/agents/general.md", "description: d\nread_only: perhaps");
    world.child_calls("general", []);
    world.ok(&[ROOT]).await;

    let root = world.model.last(ROOT);
    assert_has(root.last_result(), &["general.md", "read_only"]);
    assert_lacks(root.last_result(), &["agent_1"]);
    assert!(world.model.sent("CHILD").is_empty());
}
