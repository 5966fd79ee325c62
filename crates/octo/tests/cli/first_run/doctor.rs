//! `octo doctor`, completions and the man page.

use tokio::process::Command;

use super::fake::{Fake, octo_among};
use crate::world::{KEY, World, assert_has, assert_lacks, column, run};

#[tokio::test]
async fn a_sound_set_up_passes_without_a_request() {
    let world = World::new().await;
    let report = world.ok(&["doctor"]).await.out;
    assert_has(
        &report,
        &["anthropic: root-model", "ANTHROPIC_API_KEY", "sandbox", "3 usable types"],
    );
    assert_lacks(&report, &[KEY]);
    assert!(world.model.requests().is_empty());
    let json = world.ok(&["doctor", "--output-format", "json"]).await.json();
    assert!(column(&json, "topic").contains(&"provider"));
}

#[tokio::test]
async fn every_problem_is_reported_and_nothing_is_downloaded() {
    let world = World::new().await;
    world.agent_file(".octo/agents/bad.md", "description: d\nread_only: perhaps");
    world.agent_file(world.octo_home().join("agents/far.md"), "description: d\nprovider: kimi");
    let ollama = Fake::ollama(&world, 32768, &[]).await;
    let report = run(&mut octo_among(&world, &[&ollama], &["doctor", "--yes"])).await.expect(1).out;
    assert_has(&report, &["Ollama has no model", "bad.md", "far: ", "MOONSHOT_API_KEY"]);
    assert!(ollama.asked("/api/pull").is_empty());

    world.configure("modle = \"m\"");
    assert_has(&world.run(&["doctor"]).await.expect(1).out, &["line 1", "`model`", "bad.md"]);
}

#[tokio::test]
async fn a_missing_folder_is_reported_once_and_hides_no_provider() {
    let world = World::new().await;
    world.configure("add_dirs = [\"~/absent\"]");
    let report = world.run(&["doctor"]).await.expect(1).out;
    assert_eq!(report.matches("~/absent").count(), 1, "{report}");
    assert_has(&report, &["anthropic: root-model"]);
}

#[tokio::test]
async fn bash_completes_commands_and_flags() {
    let world = World::new().await;
    let script = world.ok(&["completions", "bash"]).await.out;
    let file = world.scratch.write("octo.bash", script);
    for (word, completed) in [("doc", "doctor\n"), ("--permis", "--permission-mode\n")] {
        let typing = format!(
            "source $0; COMP_WORDS=(octo {word}); COMP_CWORD=1; _octo octo {word} octo; echo $COMPREPLY"
        );
        let bash = Command::new("bash").args(["-c", &typing]).arg(&file).output().await.unwrap();
        assert_eq!(String::from_utf8_lossy(&bash.stdout), completed);
    }
    world.run(&["completions", "cmd"]).await.expect_error(2, &["zsh", "fish"]);
}

#[tokio::test]
async fn the_man_page_holds_nested_commands_flags_and_examples() {
    let page = World::new().await.ok(&["man"]).await.out.replace("\\-", "-");
    assert_has(&page, &[".TH octo 1", "octo sessions export", "--token-budget", "Exit codes"]);
}
