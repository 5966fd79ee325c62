use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use octo_protocol::{Answer, PermissionMode};
use octo_sandbox::{Level, Sandbox};
use octo_tools::CHILD_MARKER;
use serde_json::json;

use crate::rig::*;

fn auto() -> Rig {
    Rig::in_mode(PermissionMode::Auto)
}

#[tokio::test]
async fn a_result_holds_both_streams_and_a_failing_exit() {
    let rig = auto();
    let output = rig.root_agent.shell("echo out; printf 'err\\377' >&2; exit 3").await;
    assert!(output.facts.command);
    assert_eq!(output.fails_with(""), "out\nerr\u{fffd}\n[exit 3]");
    assert_eq!(rig.root_agent.shell("cat").await.text(), "[exit 0]");
}

#[tokio::test]
async fn keys_reach_no_command_and_only_children_are_marked() {
    let rig = Rig::with(|settings| {
        settings.mode = PermissionMode::Auto;
        settings.key_variables = vec!["SHORT_KEY".into()];
        let variables =
            [("SHORT_KEY", "abc".into()), ("COPY", format!("Bearer {KEY}")), ("KEPT", "1".into())];
        settings.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
    });
    let script = format!("echo \"$SHORT_KEY|$COPY|$KEPT|${CHILD_MARKER}\"");
    assert_eq!(rig.root_agent.shell(&script).await.text(), "||1|\n");
    assert_eq!(rig.child(4, "").shell(&script).await.text(), "||1|agent_4\n");
}

#[tokio::test]
async fn a_flood_keeps_head_and_tail_and_spills_ten_megabytes_without_keys() {
    let rig = auto();
    let (start, end) = KEY.split_at(9);
    let script = format!(
        "printf {start}; sleep 0.2; echo {end}; yes | head -c 30000000; printf 'END {start}'"
    );
    let text = rig.root_agent.shell(&script).await.text();
    assert!(text.len() < 31_000 && text.starts_with("[key hidden by octo]\ny\n"));
    assert!(text.ends_with(&format!("y\nEND {start}\n")));
    let spill = rig.read(spill_path(&text)).unwrap();
    assert!(spill.len() == 10_000_000 && spill.starts_with("[key hidden by octo]\ny\n"));
}

#[tokio::test]
async fn a_childs_terminal_is_synchronous() {
    let rig = auto();
    let child = rig.child(1, "");
    for flag in ["run_in_background", "detached"] {
        let text = child
            .call("terminal", json!({"command": "sleep 0.1; echo done", flag: true}))
            .await
            .text();
        assert!(text.starts_with("done\n") && text.contains("ignored"), "{text}");
    }
    let slow = json!({"command": "echo begun; setsid sleep 71 & sleep 71", "timeout": 2});
    let text = child.call("terminal", slow).await.fails_with("Timed out");
    assert!(text.starts_with("begun\n") && text.contains("parent"), "{text}");
    until(|| rig.processes("sleep 71").is_empty()).await;
    assert_eq!(*rig.host.jobs.lock(), []);
}

#[tokio::test]
async fn a_cancel_kills_the_command_and_keeps_its_output() {
    let rig = auto();
    let started = || !rig.processes("sleep 72").is_empty();
    let output = rig
        .root_agent
        .interrupt("terminal", json!({"command": "echo begun; sleep 72"}), started)
        .await;
    assert!(output.fails_with("Interrupted").starts_with("begun\n"));
    until(|| !started()).await;
}

#[tokio::test]
async fn the_cap_queues_commands_outside_their_timeout() {
    let rig = Rig::with(|settings| {
        (settings.mode, settings.max_commands) = (PermissionMode::Auto, Some(1))
    });
    rig.root_agent
        .call("terminal", json!({"command": "sleep 73", "run_in_background": true}))
        .await
        .text();
    let turn = json!({"command": "mkdir alone && sleep 0.5 && rmdir alone", "timeout": 3});
    join_all((1..=8).map(async |n| rig.child(n, "").call("terminal", turn.clone()).await.text()))
        .await;
    rig.workspace.shutdown().await;
}

#[tokio::test]
async fn commands_that_wait_for_each_other_do_not_deadlock() {
    let rig = auto();
    let meet = |n| format!("mkdir -p here/{n}; until set -- here/*; [ $# = 14 ]; do sleep 1; done");
    let meet = |n| json!({"command": meet(n), "timeout": 60});
    join_all((1..=14).map(async |n| rig.child(n, "").call("terminal", meet(n)).await.text())).await;
}

#[tokio::test]
async fn the_temp_folder_is_private_lasting_and_cleaned_up() {
    let abandoned = tempfile::Builder::new().prefix("octo-tmp-").tempdir_in("/tmp").unwrap();
    let long_ago = SystemTime::now() - Duration::from_secs(3600);
    File::open(abandoned.path()).unwrap().set_modified(long_ago).unwrap();
    let rig = auto();
    let temp = rig
        .child(1, "")
        .shell("cd $TMPDIR; mkdir -p d/e; chmod 500 d; echo kept > f; pwd")
        .await
        .text();
    assert!(temp.len() < 40, "{temp}");
    assert_eq!(rig.child(1, "").read("$TMPDIR/f").await.text(), "1\tkept\n");
    assert_eq!(rig.child(2, "").shell("ls $TMPDIR").await.text(), "[exit 0]");
    rig.workspace.shutdown().await;
    until(|| !Path::new(temp.trim()).parent().unwrap().exists() && !abandoned.path().exists())
        .await;
}

#[tokio::test]
async fn the_default_sandbox_holds_and_explains_itself() {
    let Some(rig) = Rig::at(Level::Full) else { return };
    let child = rig.child(1, "");
    child
        .shell("echo x > $TMPDIR/t && cp $TMPDIR/t inside && git status && test ! -e .mcp.json")
        .await
        .text();
    for command in
        ["touch ~/a", "touch .git/a", "mkdir -p .octo/agents", "git commit -qam x --allow-empty"]
    {
        child.shell(command).await.fails_with("`unsandboxed: true`");
    }
    assert!(!child.shell("false").await.text.contains("sandbox"));
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("echo > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    child.shell(&connect).await.fails_with("no network");
    Rig::with(|settings| settings.allow_network = true).root_agent.shell(&connect).await.text();

    assert_eq!(rig.questions(), []);
    rig.answer(Some(Answer::Once));
    child.call("terminal", json!({"command": "touch ~/a", "unsandboxed": true})).await.text();
    assert_eq!(rig.questions().len(), 1);
}

#[tokio::test]
async fn nothing_lifts_read_only() {
    if Sandbox::new().level() == Level::None {
        return;
    }
    let rig = auto();
    let reader = rig.child(1, "read_only: true");
    let output =
        reader.call("terminal", json!({"command": "echo x > a", "unsandboxed": true})).await;
    assert!(!output.facts.command);
    holds(&output.fails_with("can't be lifted"), "unsandboxed is ignored");
    reader.shell("git log > $TMPDIR/log && mkdir -p $XDG_CACHE_HOME").await.text();
    assert_eq!(rig.read("a"), None);
}

#[tokio::test]
async fn a_timeout_in_milliseconds_is_sent_back() {
    let rig = auto();
    let call = json!({"command": "touch ran", "timeout": 30_000});
    rig.child(1, "").call("terminal", call).await.fails_with("milliseconds, give 30.");
    assert_eq!(rig.read("ran"), None);
}

#[tokio::test]
async fn the_sandbox_is_blamed_through_a_pipe_but_not_for_faults_in_the_code() {
    let Some(rig) = Rig::at(Level::Full) else { return };
    for (command, blamed) in [
        ("echo 'curl: (6) Could not resolve host: example.org' | tail", true),
        ("echo 'reason: getaddrinfo EAI_AGAIN example.org' | tail", true),
        ("echo x > new && git stash -u", true),
        ("echo 'ERROR: Could not resolve \"./util\"'; false", false),
        ("echo 'ModuleNotFoundError: No module named util'; false", false),
        ("echo 'FAILED test_offline_queue'; false", false),
    ] {
        let text = rig.root_agent.shell(command).await.text;
        assert_eq!(text.contains("The sandbox probably"), blamed, "{command}: {text}");
    }
}

#[tokio::test]
async fn without_a_network_commands_get_no_logins_and_do_not_retry() {
    if Sandbox::new().level() != Level::Full {
        return;
    }
    for (allow_network, expected) in
        [(false, "[key hidden by octo]|dummy|0\n"), (true, "0123456789abcdef|dummy|\n")]
    {
        let rig = Rig::with(|settings| {
            settings.allow_network = allow_network;
            let variables = [("GITHUB_TOKEN", "0123456789abcdef"), ("TEST_TOKEN", "dummy")];
            settings.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
        });
        let script = r#"echo "$GITHUB_TOKEN|$TEST_TOKEN|$npm_config_fetch_retries""#;
        assert_eq!(rig.root_agent.shell(script).await.text(), expected);
    }
}

#[tokio::test]
async fn an_empty_project_that_looks_full_is_explained() {
    let Some(rig) = Rig::at(Level::Full) else { return };
    std::fs::remove_dir_all(rig.project.join(".git")).unwrap();
    let clone = "git init -q $TMPDIR/source && LC_ALL=C git clone $TMPDIR/source .";
    rig.root_agent.shell(clone).await.fails_with("folders guard those names");
}
