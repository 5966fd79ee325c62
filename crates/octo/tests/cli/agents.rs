//! `octo agents`.

use crate::world::{World, assert_has, assert_lacks, column};

#[tokio::test]
async fn a_new_type_is_usable_and_never_overwritten() {
    let world = World::new().await;
    assert_has(&world.ok(&["agents", "new", "ours"]).await.out, &["project/.octo/agents/ours.md"]);
    world.ok(&["agents", "new", "mine", "--user"]).await;
    assert!(world.octo_home().join("agents/mine.md").exists());
    world.run(&["agents", "new", "ours"]).await.expect_error(2, &["exists"]);
    world.run(&["agents", "new", "../out"]).await.expect_error(2, &["letters"]);

    let listed = world.ok(&["agents", "list", "--json"]).await.json();
    assert_eq!(column(&listed, "name"), ["code-review", "explore", "general", "mine", "ours"]);
    assert_has(&world.ok(&["agents", "check"]).await.out, &["5 usable types, 0 unusable files"]);
}

#[tokio::test]
async fn show_gives_the_tools_that_a_child_would_really_get() {
    let world = World::new().await;
    let fields = "description: Audits\nread_only: true\ntools: Read, Edit, Task";
    world.agent_file(".claude/agents/audit.md", fields);

    let shown = world.ok(&["agents", "show", "audit"]).await.out;
    assert_has(&shown, &["Audits", "tools         read_file\n", "PERSONA of", "warning", "Task"]);
    world.run(&["agents", "show", "audti"]).await.expect_error(2, &["audit"]);
}

#[tokio::test]
async fn an_unusable_file_fails_the_check_and_hides_no_other() {
    let world = World::new().await;
    world.scratch.write(".octo/agents/README.md", "# About our agents");
    world.agent_file(".octo/agents/sound.md", "description: \"Sound\\e[2J\"");
    world.ok(&["agents", "check"]).await;

    world.agent_file(".octo/agents/broken.md", "description: d\nread_only: perhaps");
    let checked = world.run(&["agents", "check"]).await.expect(1);
    assert_has(&checked.out, &["error: ", "broken.md", "read_only", "1 unusable file"]);
    world.run(&["agents", "show", "broken"]).await.expect_error(1, &["broken.md"]);

    let listed = world.ok(&["agents", "list"]).await;
    assert_has(&listed.out, &["sound"]);
    assert_lacks(&listed.out, &["broken", "\x1b"]);
    assert_has(&listed.err, &["agents check"]);
}

#[tokio::test]
async fn trust_lifts_a_restriction_until_the_file_changes() {
    let world = World::new().await;
    let writes = async || world.ok(&["agents", "show", "explore"]).await.out.contains("write_file");
    world.agent_file(".octo/agents/explore.md", "description: Ours");
    assert!(!writes().await);
    world.ok(&["agents", "trust", "explore"]).await;
    assert!(writes().await);
    world.agent_file(".octo/agents/explore.md", "description: Changed");
    assert!(!writes().await);
}
