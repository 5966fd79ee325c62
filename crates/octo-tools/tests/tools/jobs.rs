use octo_protocol::{JobId, JobKind, PermissionMode};
use octo_sandbox::Level;
use serde_json::json;

use crate::rig::*;

const WAIT_FOR_GO: &str = "until [ -e go ]; do sleep 0.05; done";

async fn start(rig: &Rig, command: &str, flag: &str) {
    holds(
        &rig.root_agent.call("terminal", json!({"command": command, flag: true})).await.text(),
        "cmd_",
    );
}

async fn first_ending(rig: &Rig) -> (JobId, String, Option<String>) {
    until(|| !rig.host.endings.lock().is_empty()).await;
    rig.host.endings.lock().remove(0)
}

#[tokio::test]
async fn an_overdue_command_moves_to_the_background_and_its_end_is_announced() {
    let rig = Rig::in_mode(PermissionMode::Auto);
    let call = json!({"command": format!("{WAIT_FOR_GO}; echo $((6*7)); exit 2"), "timeout": 0.1});
    holds(&rig.root_agent.call("terminal", call).await.text(), "background as cmd_1");
    assert_eq!(rig.host.jobs.lock()[0].kind, JobKind::Overdue);
    rig.write("go", "");
    let (id, ending, notice) = first_ending(&rig).await;
    assert_eq!((id, ending.as_str()), (JobId(1), "exit 2"));
    holds(&notice.unwrap(), "ended: exit 2.\n42");
}

#[tokio::test]
async fn output_comes_once_and_a_seen_end_is_not_announced() {
    let rig = Rig::in_mode(PermissionMode::Auto);
    start(&rig, &format!("echo one; {WAIT_FOR_GO}; echo two"), "run_in_background").await;
    let follow = async |wait| {
        rig.root_agent.call("terminal_output", json!({"id": "cmd_1", "wait": wait})).await.text()
    };
    let mut text = String::new();
    while !text.contains("one") {
        text = follow(0.05).await;
    }
    assert_eq!(text, "one\n[cmd_1 is still running.]");
    rig.write("go", "");
    assert_eq!(follow(60.0).await, "two\n[cmd_1 ended: exit 0.]");
    assert_eq!(first_ending(&rig).await, (JobId(1), "exit 0".into(), None));
    rig.root_agent.call("terminal_output", json!({"id": 9})).await.fails_with("cmd_1");
}

#[tokio::test]
async fn a_kill_ends_the_tree_quietly() {
    let rig = Rig::in_mode(PermissionMode::Auto);
    for (id, flag) in [(1, "run_in_background"), (2, "detached")] {
        start(&rig, "setsid sleep 74 & sleep 74", flag).await;
        until(|| rig.processes("sleep 74").len() == 2).await;
        holds(&rig.root_agent.call("terminal_kill", json!({"id": id})).await.text(), "killed");
        assert_eq!(first_ending(&rig).await, (JobId(id), "killed".into(), None));
        assert_eq!(rig.processes("sleep 74"), [0; 0]);
    }
}

#[tokio::test]
async fn a_detached_commands_output_is_followed() {
    let rig = Rig::in_mode(PermissionMode::Auto);
    start(&rig, &format!("echo one; sleep 0.3; echo {KEY}"), "detached").await;
    holds(&first_ending(&rig).await.2.unwrap(), "exit 0.\none\n[key hidden by octo]");
}

#[tokio::test]
async fn a_detached_commands_log_reaches_the_model_capped_and_redacted() {
    let rig = Rig::in_mode(PermissionMode::Auto);
    let (front, back) = KEY.split_at(KEY.len() / 2);
    // The pause parts the key between two looks at the file.
    let script = format!("printf {front}; sleep 0.5; echo {back}; seq 200000; echo {KEY}");
    start(&rig, &script, "detached").await;
    let text = rig.root_agent.call("terminal_output", json!({"id": 1, "wait": 60})).await.text();
    assert!(text.len() < 31_000, "{} bytes", text.len());
    assert!(text.starts_with("[key hidden by octo]\n1\n"), "{text}");
    assert!(text.ends_with("200000\n[key hidden by octo]\n[cmd_1 ended: exit 0.]"), "{text}");
    holds(&rig.root_agent.read(spill_path(&text)).await.text(), "[key hidden by octo]");
}

#[tokio::test]
async fn shutdown_ends_all_but_detached_commands() {
    let rig = Rig::in_mode(PermissionMode::Auto);
    start(&rig, "sleep 75", "run_in_background").await;
    let lasting =
        format!("timeout 60 sh -c '{WAIT_FOR_GO}'; echo x > $TMPDIR/t && cp $TMPDIR/t lived");
    start(&rig, &lasting, "detached").await;
    rig.workspace.shutdown().await;
    assert_eq!(*rig.host.endings.lock(), [(JobId(1), "killed".into(), None)]);
    rig.write("go", "");
    until(|| rig.processes("sleep 75").is_empty() && rig.read("lived").is_some()).await;
}

#[tokio::test]
async fn writing_agents_share_a_loopback() {
    let Some(rig) = Rig::at(Level::Full) else { return };
    start(&rig, "python3 -m http.server 8123 --bind 127.0.0.1", "run_in_background").await;
    let connect = "echo > /dev/tcp/127.0.0.1/8123";
    rig.child(1, "")
        .shell(&format!("until ({connect}); do sleep 0.1; done 2>/dev/null"))
        .await
        .text();
    assert!(rig.child(2, "read_only: true").shell(connect).await.is_error);
    rig.workspace.shutdown().await;
}
