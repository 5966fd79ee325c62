//! What models are shown.

use octo_protocol::PermissionMode;
use octo_testkit::{Call, Request, steps};

use crate::world::*;

fn shown(world: &World, request: &Request) -> String {
    let tools = request.body["tools"].as_array().unwrap().iter();
    let tools = tools.map(|tool| {
        format!("{}: {}\n{}\n", tool["name"], tool["description"], tool["input_schema"])
    });
    let text = format!("{}\n\n{}", request.system, tools.collect::<Vec<_>>().join("\n"));
    let today = jiff::Timestamp::now().strftime("%F").to_string();
    let text = text.replace(world.settings.places.project.to_str().unwrap(), "PROJECT");
    text.replace(&today, "TODAY").replace(&format!("({})", std::env::consts::OS), "(OS)")
}

#[tokio::test(start_paused = true)]
async fn by_default_an_agent_is_told_the_bounds_of_its_sandbox() {
    let mut world = World::new();
    world.settings.tools.accept_reduced_sandbox = true;
    world.run().await;
    assert_holds(&world.model.last(ROOT).system, &["sandbox", "$TMPDIR", ".git"]);
}

#[tokio::test(start_paused = true)]
async fn each_built_in_agent_is_shown_what_the_snapshots_hold() {
    let mut world = World::new();
    // In this mode no wording depends on the host's sandbox level.
    world.settings.tools.mode = PermissionMode::Auto;
    world.settings.tools.extra_tools.clear();
    world.write("AGENTS.md", "Indent with tabs.\n");
    world.write(".octo/skills/ship/SKILL.md", "---\ndescription: Cuts a release.\n---\nSteps.\n");
    world.write("../home/.octo/memories/MEMORY.md", "- The user likes short answers.\n");
    let kinds = ["explore", "general", "code-review"];
    world.model.plan(ROOT, steps![kinds.map(|kind| Call::spawn(kind, &format!("TASK-{kind}")))]);
    world.run().await;
    insta::assert_snapshot!("root", shown(&world, &world.model.last(ROOT)));
    for kind in kinds {
        insta::assert_snapshot!(kind, shown(&world, &world.model.last(&format!("TASK-{kind}"))));
    }
    assert!(world.model.last("TASK-explore").size <= 4_096);
}
