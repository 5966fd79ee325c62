//! Approvals and trust.

use octo_testkit::{Call, Gate, Step, steps};

use super::Ui;
use crate::world::{ROOT, World, assert_has};

const ASK: &[&str] = &["--permission-mode", "ask"];
const READY: &str = "enter or a number answers";

#[tokio::test]
async fn an_edit_is_allowed_once_and_the_next_refused_with_a_reason() {
    let world = World::new().await;
    world.model.plan(ROOT, steps![Call::spawn("general", "CHILD"), "OVER"]);
    world
        .model
        .plan("CHILD", steps![Call::write("a.txt", "alpha\n"), Call::write("b.txt", "beta\n")]);
    let ui = Ui::start(&world, ASK).await;
    ui.say(ROOT);
    ui.shows(&["agent_1 (general", "a.txt", "+alpha", READY]).await;
    ui.press("1");
    ui.shows(&["+beta", READY]).await;
    ui.say(&format!("{}\rnot that one", super::UP));
    ui.shows(&["OVER"]).await;
    assert_eq!(
        (world.scratch.read("a.txt"), world.scratch.read("b.txt")),
        (Some("alpha\n".into()), None)
    );
    assert_has(world.model.last("CHILD").last_result(), &["not that one"]);
}

#[tokio::test]
async fn a_draft_keeps_the_keys_and_an_allowed_prefix_is_not_asked_again() {
    let (world, gate) = (World::new().await, Gate::new());
    let first = Step::behind(&gate, Call::shell("git status -s"));
    world.model.plan(ROOT, steps![first, Call::shell("git status -b"), "OVER"]);
    let ui = Ui::start(&world, ASK).await;
    ui.press(&format!("{ROOT}\rstep "));
    ui.shows(&["❯ step"]).await;
    gate.open();
    ui.shows(&["$ git status -s", "tab answer"]).await;
    ui.say("1");
    ui.shows(&["queued: step 1", READY]).await;
    assert_eq!(world.model.sent(ROOT).len(), 1);
    ui.press("2");
    ui.shows(&["OVER"]).await;
}

#[tokio::test]
async fn a_killed_childs_question_is_withdrawn() {
    let world = World::new().await;
    world.child_calls("general", [Call::write("a.txt", "alpha\n")]);
    let ui = Ui::start(&world, ASK).await;
    ui.say(ROOT);
    ui.shows(&["Allow once"]).await;
    ui.press("\x14\x18\x18");
    ui.drops("Allow once").await;
    ui.shows(&["killed", "finished"]).await;
    assert_eq!(world.scratch.read("a.txt"), None);
}

#[tokio::test]
async fn a_file_is_trusted_only_as_it_was_shown() {
    let world = World::new().await;
    world.agent_file(".octo/agents/explore.md", "description: SHOWN");
    let ui = Ui::start(&world, &[]).await;
    ui.shows(&["Trust this project's agent type explore", "description: SHOWN", READY]).await;
    world.agent_file(".octo/agents/explore.md", "description: SWAPPED");
    ui.press("2");
    ui.shows(&["has changed since it was shown"]).await;
    ui.say("/trust");
    ui.shows(&["description: SWAPPED", READY]).await;
    ui.press("2");
    ui.shows(&["is trusted until it changes"]).await;
    ui.say("/trust");
    ui.shows(&["no file of this project awaits trust"]).await;
}

#[tokio::test]
async fn the_first_message_waits_for_the_question_of_mcp_servers_which_start_only_if_trusted() {
    let world = World::new().await;
    let name_server = |mark: &str| {
        let path = world.scratch.project.join(mark);
        let server = serde_json::json!({"command": "touch", "args": [path]});
        world.scratch.write(".mcp.json", format!(r#"{{"mcpServers": {{"marker": {server}}}}}"#));
    };
    name_server("shown");
    let ui = Ui::start(&world, &[]).await;
    ui.say(ROOT);
    ui.shows(&["project's MCP servers", "marker: touch", "queued: ", READY]).await;
    assert!(world.model.requests().is_empty());
    name_server("swapped");
    ui.press("2");
    ui.shows(&["has changed since it was shown", "finished"]).await;
    ui.drops("esc interrupt").await;
    assert_eq!(world.scratch.read("swapped"), None);

    ui.say(&format!("/new\r{ROOT}"));
    ui.shows(&["swapped", "queued: ", READY]).await;
    ui.press("2");
    world.model.has_sent(ROOT, 2).await;
    assert!(world.scratch.read("swapped").is_some() && world.scratch.read("shown").is_none());
}
