use std::os::unix::fs::symlink;

use octo_protocol::{Answer, PermissionMode, Subject};
use octo_sandbox::{Level, Sandbox};
use serde_json::json;

use crate::rig::*;

#[tokio::test]
async fn writes_outside_or_to_protected_paths_ask() {
    let rig = Rig::new();
    symlink(&rig.home, rig.project.join("link")).unwrap();
    symlink(rig.home.join("made"), rig.project.join("dangling")).unwrap();
    symlink("config", rig.project.join(".claude")).unwrap();
    let outside = ["~/a", "link/a", "../home/a", "new/../link/a", "dangling"];
    let protected =
        [".git/hooks/a", ".octo/a", "config/a", ".mcp.json", "sub/.git/config", ".GIT/a"];
    for path in outside.iter().chain(&protected) {
        rig.root_agent.write(path, "x").await.is_refused();
        let flag = &rig.questions()[0].flag;
        holds(flag, if outside.contains(path) { "--add-dir" } else { "auto" });
    }
    assert_eq!((rig.home.read_dir().unwrap().count(), *rig.host.begun.lock()), (1, 0));
    for path in [".github/a", ".gitignore", "$TMPDIR/a"] {
        rig.root_agent.write(path, "x").await.text();
    }
}

#[tokio::test]
async fn an_approval_shows_the_diff_and_is_remembered_narrowly() {
    let rig = Rig::in_mode(PermissionMode::Ask);
    let agent = &rig.root_agent;
    rig.answer(Some(Answer::Always));
    for path in ["a.txt", "~/[b].txt"] {
        agent.write(path, "x\n").await.text();
        let question = rig.questions().remove(0);
        assert!(matches!(&question.subject, Subject::Edit { diff, .. } if diff.contains("+x")));
        rig.workspace.allow(question.rule.unwrap());
    }
    rig.answer(Some(Answer::Refuse("Not there.".into())));
    agent.edit("notes.txt", "first", "1st").await.text();
    agent.edit("~/[b].txt", "x", "y").await.text();
    for path in ["~/b.txt", ".git/a"] {
        agent.write(path, "x").await.fails_with("Not there.");
    }
}

#[tokio::test]
async fn a_question_ends_on_cancel_and_a_change_meanwhile_is_kept() {
    let rig = Rig::in_mode(PermissionMode::Ask);
    rig.answer(None);
    let asked = || !rig.questions().is_empty();
    let write = json!({"path": "a", "content": "x"});
    rig.root_agent.interrupt("write_file", write, asked).await.fails_with("Interrupted");
    let user = async {
        until(asked).await;
        rig.write("a", "the user's");
        rig.answer(Some(Answer::Once));
    };
    tokio::join!(rig.root_agent.write("a", "x"), user).0.fails_with("not read");
    assert_eq!(rig.read("a").unwrap(), "the user's");
}

#[tokio::test]
async fn allow_rules_and_added_folders_open_only_what_they_name() {
    let rig = Rig::with(|settings| {
        settings.allow =
            grants(&["edit_file(**)", "edit_file(out/**)", "edit_file(.claude/agents/**)"]);
        settings.add_dirs = vec!["../extra".into()];
    });
    symlink(&rig.home, rig.project.join("out")).unwrap();
    for path in ["../extra/a", ".claude/agents/a.md"] {
        rig.root_agent.write(path, "x").await.text();
    }
    for path in ["out/a", ".git/a", ".claude/settings.json", "../extra/.git/a"] {
        rig.root_agent.write(path, "x").await.is_refused();
    }
}

#[tokio::test]
async fn credentials_and_octos_files_are_hidden_outside_auto() {
    for mode in [PermissionMode::Workspace, PermissionMode::Auto] {
        let (rig, open) = (Rig::in_mode(mode), mode == PermissionMode::Auto);
        for path in [".ssh/id", ".netrc", ".octo/config.toml", ".octo/work/2/out"] {
            rig.write(rig.home.join(path), "TOP-SECRET");
        }
        for path in ["plain", ".octo/skills/a/more.md", ".octo/work/1/out"] {
            rig.write(rig.home.join(path), "TOP-OPEN");
            holds(&rig.root_agent.read(&format!("~/{path}")).await.text(), "TOP-OPEN");
        }
        symlink(rig.home.join(".ssh"), rig.project.join("keys")).unwrap();
        for path in ["~/.netrc", "keys/id", "~/.octo/skills/../config.toml", "~/.octo/work/2/out"] {
            assert_eq!(rig.root_agent.read(path).await.text.contains("TOP-SECRET"), open, "{path}");
        }
        assert_eq!(rig.root_agent.read("/proc/self/environ").await.facts.refusal.is_none(), open);
        let found =
            rig.root_agent.call("grep", json!({"pattern": "TOP", "path": "~"})).await.text();
        assert_eq!((found.contains("TOP-SECRET"), found.contains("TOP-OPEN")), (open, true));
        let listed = rig.root_agent.call("glob", json!({"pattern": "~/**"})).await.text();
        assert_eq!(listed.contains(".ssh"), open);
        if Sandbox::new().level() == Level::Full {
            let shown = rig.root_agent.shell("grep -rh TOP ~").await.text;
            assert_eq!(
                (shown.contains("TOP-SECRET"), shown.matches("TOP-OPEN").count()),
                (open, 3)
            );
        }
    }
}

#[tokio::test]
async fn deny_rules_bind_every_tool_and_the_sandbox() {
    let rig = Rig::with(|settings| {
        settings.deny =
            denials(&["Read(.env)", "Read(private/**)", "Read(**/*.pem)", "Edit(notes.txt)"]);
        settings.allow = grants(&["Read", "Edit"]);
    });
    let child = rig.child(1, "");
    for path in [".env", "app/.env", "private/a", "app/tls/key.pem"] {
        rig.write(path, "TOP-SECRET");
        child.read(path).await.is_refused();
        child.edit(path, "TOP", "x").await.is_refused();
    }
    child.edit("notes.txt", "first", "x").await.is_refused();
    holds(&child.call("grep", json!({"pattern": "TOP"})).await.text(), "No matches");
    assert_eq!(child.call("glob", json!({"pattern": "*"})).await.text(), "notes.txt\n");
    if Sandbox::new().level() == Level::Full {
        let shown = child.shell("grep -r TOP .; echo x >> notes.txt; cat notes.txt").await.text;
        assert!(!shown.contains("TOP-SECRET") && shown.contains("last line"), "{shown}");
        assert_eq!(rig.git(&["diff"]), "");
    }
    assert_eq!(rig.questions(), []);
}

#[tokio::test]
async fn an_agents_own_scopes_hold_even_in_auto() {
    let rig = Rig::in_mode(PermissionMode::Auto);
    let child = rig.child(1, "tools: ['grep(docs/**)', 'write_file(docs/**)']\ndisallowed_tools: ['Write(docs/fixed/**)']");
    child.write("docs/a.md", "line\n").await.text();
    child.write("src/a.rs", "x").await.fails_with("write_file(docs/**)");
    child.write("docs/fixed/a.md", "x").await.is_refused();
    assert_eq!(child.call("grep", json!({"pattern": "line"})).await.text(), "docs/a.md:1:line\n");
}
