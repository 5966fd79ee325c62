//! The host fails `begin` here, so a command that gets through shows without being run.

use octo_protocol::{Answer, PermissionMode};
use octo_sandbox::Level;
use serde_json::json;

use crate::rig::*;

async fn gets_through(rig: &Rig, agent: &Agent, command: &str, unsandboxed: bool) -> bool {
    *rig.host.begin_failure.lock() = Some("REACHED".into());
    let output =
        agent.call("terminal", json!({"command": command, "unsandboxed": unsandboxed})).await;
    assert_ne!(output.text.contains("REACHED"), output.facts.refusal.is_some(), "{}", output.text);
    output.facts.refusal.is_none()
}

#[tokio::test]
async fn an_allow_rule_must_cover_the_whole_line() {
    let rig = Rig::with(|settings| {
        settings.allow = grants(&["Bash(git commit:*)", "Bash(ls *)", "Bash(make all)"])
    });
    let covered = [
        "git commit",
        "ls my\\ file 'a\\ b' \"c\\ d\"",
        "git commit -m 'a; b $(c) > d'",
        "git commit -m \"Two\n\nlines\" 2>&1",
        "'git' commit --author=\"A B\" \\\n  -a",
        "ls -l $HOME *.rs | ls && make all; ls >/dev/null\nls",
    ];
    for command in covered {
        assert!(gets_through(&rig, &rig.root_agent, command, true).await, "{command}");
    }
    let uncovered = [
        "git commits",
        "git push",
        "./git commit",
        "make all install",
        "ls; touch x",
        "ls | sh",
        "ls & touch x",
        "ls\ntouch x",
        "ls\n\\\ntouch x",
        "ls $(ls)",
        "ls \"`ls`\"",
        "ls a``b",
        "ls <(ls)",
        "ls > x",
        "ls >> x",
        "ls >& x",
        "ls > /dev/null x",
        "make all 2>&1 install",
        "A=b ls",
        "PATH=.; ls",
        "ls ${a:=b}",
        "ls $((1))",
        "ls <<E\nx\nE",
        "ls() { ls; }; ls",
        "ls 'open",
        "ls\r#; touch x",
        "ls\\\nblk",
        "git $SUB",
        "export A=b; ls",
        "ls \"$\\\n(touch x)\"",
        "ls $\\\n'\\' ' ; touch x #'",
        "\\ ls",
        "make all \\ ",
        "\u{a0}make all",
    ];
    for command in uncovered {
        assert!(!gets_through(&rig, &rig.root_agent, command, true).await, "{command}");
    }
}

#[tokio::test]
async fn a_deny_rule_matches_any_part_in_any_mode() {
    let rig = Rig::with(|settings| {
        settings.mode = PermissionMode::Auto;
        settings.allow = grants(&["terminal"]);
        settings.deny = denials(&["terminal(git push *)", "terminal(rm -r *)"]);
    });
    let child = rig.child(1, "");
    let denied = [
        "git push",
        "ls && git push -f",
        "echo $(git push)",
        "A=b git \"push\"",
        "/usr/bin/git -C x push",
        "env A=b git push",
        "bash -c 'ls; git push'",
        "timeout 5 sh -c \"eval 'git push'\"",
        "if true; then git push; fi",
        "git push 'open",
        "rm -f -r x",
        "ls | xargs rm -r",
        "git 2>&1 push",
        "git >log push",
        "echo 'git push' | sh",
        "ls\n\\\ngit push",
        "git pu\\\nsh",
        "git 0</dev/null push",
        "ls >/dev/null\n\\\ngit push",
        "$\ngit push",
        "ls \\\t#; git push",
        "echo \"$\\\n(git push)\"",
        "sh <<E\ngit push\nE",
        "ls >/dev/null\n\\\ngit 2>&1 push",
        "sh -c 'git >> log push'",
        "sh -c 'git &>log 0<in push; ls'",
        "7\\\n>/dev/null git push",
        "git 7\\\n>/dev/null push",
        "sh -c 'echo a\\\\\ngit push'",
        "sh -c 'echo a\\\\\ngi\\\nt push'",
        "sh -c '# a\\\ngit push'",
        "sh -c \"gi\\\\\nt push\"",
    ];
    for command in denied {
        assert!(!gets_through(&rig, &child, command, false).await, "{command}");
    }
    for command in [
        "git pull",
        "git commit -m push",
        "echo 'git push'",
        "rm x",
        "git log > x",
        "grep 'git push' a > b",
    ] {
        assert!(gets_through(&rig, &child, command, false).await, "{command}");
    }
}

#[tokio::test]
async fn an_agent_keeps_to_its_own_prefixes() {
    let rig = Rig::in_mode(PermissionMode::Auto);
    let child = rig.child(1, "tools: Bash(git diff:*)");
    assert!(gets_through(&rig, &child, "git diff HEAD", false).await);
    assert!(!gets_through(&rig, &child, "git diff; ls", false).await);
}

#[tokio::test]
async fn the_prefix_offered_is_no_wider_than_the_command_suggests() {
    let rig = Rig::new();
    for (command, prefix) in [
        ("git commit -m x", Some("git commit")),
        ("npm run build -- -w", Some("npm run build")),
        ("rm -r old", Some("rm -r old")),
        ("sudo make install", Some("sudo make install")),
        ("python3 a.py", Some("python3 a.py")),
        ("ls > x", None),
    ] {
        gets_through(&rig, &rig.root_agent, command, true).await;
        let rule = rig.questions().remove(0).rule.map(|rule| rule.to_string());
        assert_eq!(rule, prefix.map(|prefix| format!("terminal({prefix} *)")));
    }
}

#[tokio::test]
async fn an_approval_for_the_sandbox_does_not_hold_outside_it() {
    let rig = Rig::in_mode(PermissionMode::Ask);
    if !rig.workspace.warnings().is_empty() {
        return;
    }
    rig.answer(Some(Answer::Always));
    assert!(gets_through(&rig, &rig.root_agent, "cargo test", false).await);
    rig.workspace.allow(rig.questions().remove(0).rule.unwrap());
    rig.answer(Some(Answer::Refuse(String::new())));
    assert!(gets_through(&rig, &rig.root_agent, "cargo test -q", false).await);
    assert!(!gets_through(&rig, &rig.root_agent, "cargo test -q", true).await);
}

#[tokio::test]
async fn with_less_than_a_full_sandbox_writing_commands_ask() {
    for (level, flag) in
        [(Level::None, "--permission-mode auto"), (Level::Reduced, "--accept-reduced-sandbox")]
    {
        let Some(rig) = Rig::at(level) else { continue };
        assert!(!gets_through(&rig, &rig.root_agent, "ls", false).await);
        assert_eq!((rig.questions()[0].flag.as_str(), rig.workspace.warnings().len()), (flag, 1));
        let reader = rig.child(1, "read_only: true");
        assert_eq!(gets_through(&rig, &reader, "ls", false).await, level == Level::Reduced);
    }
}
