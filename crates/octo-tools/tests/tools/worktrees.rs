use std::path::PathBuf;

use octo_protocol::{Answer, PermissionMode};
use octo_sandbox::Level;
use octo_tools::Settings;
use serde_json::json;

use crate::rig::*;

fn with_worktree(adjust: impl FnOnce(&mut Settings)) -> Option<Rig> {
    Rig::at(Level::Full)?;
    let rig = Rig::with(adjust);
    rig.write(rig.worktree().join(".git"), "gitdir: elsewhere\n");
    Some(rig)
}

#[tokio::test]
async fn only_the_worktree_is_writable_whatever_the_mode_rule_or_answer() {
    for mode in [PermissionMode::Workspace, PermissionMode::Ask, PermissionMode::Auto] {
        let Some(rig) = with_worktree(|settings| {
            settings.mode = mode;
            settings.add_dirs = vec!["../added".into()];
            settings.allow = grants(&["terminal", "write_file(//**)"]);
        }) else {
            return;
        };
        rig.write("../added/keep", "");
        rig.answer(Some(Answer::Always));
        let child = rig.isolated_child(1);
        child.write("a.txt", "a").await.text();
        child.write("$TMPDIR/a.txt", "a").await.text();
        child.shell("cat a.txt $TMPDIR/a.txt > b.txt").await.text();
        assert_eq!(rig.read(rig.worktree().join("b.txt")).unwrap(), "aa");

        let (theirs, added) = (rig.project.join("a.txt"), rig.project.join("../added/a.txt"));
        let refused = child.write(theirs.to_str().unwrap(), "x").await;
        refused.is_refused();
        holds(&refused.text, rig.worktree().join("a.txt").to_str().unwrap());
        child.write(added.to_str().unwrap(), "x").await.is_refused();
        child.edit(".git", "elsewhere", "x").await.is_refused();
        for path in [&theirs, &added] {
            let call = json!({"command": format!("touch {}", path.display()), "unsandboxed": true});
            child.call("terminal", call).await.fails_with("can't be lifted");
            assert!(!path.exists());
        }
    }
}

#[tokio::test]
async fn of_octos_own_files_only_what_git_needs_is_readable() {
    let Some(rig) = with_worktree(|_| {}) else { return };
    rig.write(rig.octo("snapshots/HEAD"), "for git");
    rig.write(rig.octo("worktrees/2/a.txt"), "a sibling's");
    let child = rig.isolated_child(1);
    holds(&child.shell("cat ../../snapshots/HEAD").await.text(), "for git");
    child.shell("cat ../2/a.txt").await.fails_with("No such file");
    child.read("../2/a.txt").await.is_refused();
}

#[tokio::test]
async fn deny_rules_hold_in_the_worktree_and_in_the_checkout() {
    let rules = ["read_file(.env)", "edit_file(docs/**)"];
    let Some(rig) = with_worktree(|settings| settings.deny = denials(&rules)) else { return };
    for folder in [&rig.project, &rig.worktree()] {
        rig.write(folder.join("sub/.env"), "hush");
        rig.write(folder.join("docs/a.md"), "old");
    }
    let child = rig.isolated_child(1);
    for path in [PathBuf::from("sub/.env"), rig.project.join("sub/.env")] {
        child.read(path.to_str().unwrap()).await.is_refused();
        assert!(!child.shell(&format!("cat {}", path.display())).await.text.contains("hush"));
    }
    child.edit("docs/a.md", "old", "new").await.is_refused();
    child.shell("echo new > docs/a.md").await.fails_with("sandbox");
}

#[tokio::test]
async fn approvals_and_shutdown_are_the_sessions() {
    let Some(rig) = with_worktree(|settings| settings.mode = PermissionMode::Ask) else { return };
    let child = rig.isolated_child(1);
    child.shell("echo hi").await.is_refused();
    let shown = rig.questions().remove(0).rule.unwrap().to_string();
    rig.workspace.allow(grants(&[&shown]).remove(0));
    assert_eq!(child.shell("echo hi").await.text(), "hi\n");
    rig.workspace.shutdown().await;
    child.shell("echo hi").await.fails_with("Interrupted");
    assert_eq!(denials(&[&shown])[0].tool, "terminal");
}

#[tokio::test]
async fn an_isolated_power_offers_no_way_out() {
    let Some(rig) = with_worktree(|_| {}) else { return };
    let power = rig.workspace.child_power(&rig.kind("isolation: worktree"), None);
    assert!(!json!(rig.workspace.specs(&power, false)).to_string().contains("unsandboxed"));
    holds(&rig.workspace.describe(&power), "only to your worktree");
    rig.child_with(1, power).write("a.txt", "x").await.is_refused();
    assert_eq!(Rig::at(Level::None).unwrap().isolated_child(1).belt.effect("terminal"), None);
}

#[test]
fn applying_is_judged_like_the_roots_own_writes() {
    let judge = |rig: &Rig, path: &str| rig.workspace.may_apply(&["a.txt".into(), path.into()]);
    let rig = Rig::with(|settings| settings.deny = denials(&["edit_file(docs/**)"]));
    assert_eq!(judge(&rig, "src/b.rs"), Ok(false));
    assert_eq!(judge(&rig, ".mcp.json"), Ok(true));
    holds(&judge(&rig, "docs/a.md").unwrap_err(), "edit_file(docs/**)");
    let asking = Rig::in_mode(PermissionMode::Ask);
    asking.workspace.allow(grants(&["remember"]).remove(0));
    assert_eq!(judge(&asking, "b.txt"), Ok(true));
    let rig = Rig::with(|settings| settings.deny = denials(&["Edit"]));
    holds(&judge(&rig, "b.txt").unwrap_err(), "write_file");
}

#[test]
fn only_calls_that_reach_the_checkout_may_change_its_files() {
    let Some(rig) = with_worktree(|_| {}) else { return };
    let changing = |agent: &Agent| {
        let tools = rig.workspace.root_power().allowed.into_iter().map(|grant| grant.tool);
        Vec::from_iter(tools.filter(|tool| agent.belt.may_change_files(tool))).join(" ")
    };
    assert_eq!(changing(&rig.root_agent), "write_file edit_file terminal");
    assert_eq!(changing(&rig.child(1, "read_only: true")), "");
    assert_eq!(changing(&rig.isolated_child(2)), "");
}
