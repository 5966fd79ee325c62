//! How MCP servers start, fail and end.

use std::process::Stdio;
use std::time::Duration;

use octo_sandbox::Level;
use octo_tools::{McpServer, McpState, UntrustedMcp};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::mcp_rig::{SCRIPT, auto};
use crate::rig::*;

#[tokio::test]
async fn without_servers_nothing_is_started_or_made() {
    let mut rig = Rig::new();
    assert_eq!(rig.connect().await, [""; 0]);
    assert!(!rig.octo("").exists());
    rig.root_agent.call("mcp_tools", json!({"query": ""})).await.fails_with("no tool");
}

#[tokio::test]
async fn agents_and_sessions_share_a_server_which_ends_with_the_last() {
    let rig = Rig::with_server("", auto).await;
    let second = rig.second_session();
    second.prepare().await;
    let children = Vec::from_iter((1..=16).map(|number| rig.child(number, "")));
    for output in futures_util::future::join_all(children.iter().map(|it| it.mcp("echo"))).await {
        assert_eq!(output.text(), "echo {}");
    }
    rig.root_agent.mcp("spawn").await.text();
    rig.workspace.shutdown().await;
    rig.root_in(&second).mcp("echo").await.text();
    assert_eq!((rig.logged("started"), rig.logged("stdin closed")), (1, 0));
    second.shutdown().await;
    until(|| rig.processes("").is_empty()).await;
}

#[tokio::test]
async fn a_server_gets_only_the_keys_that_it_names_and_starts_outside_the_project() {
    let mut rig = Rig::with(|settings| {
        let env = [("A_KEY", "short-key"), ("ALIAS", KEY), ("PLAIN", "yes")];
        settings.env.extend(env.map(|(name, value)| (name.into(), value.into())));
        settings.key_variables = vec!["A_KEY".into()];
    });
    let mut server = rig.server("");
    server["env"] = json!({"NAMED": "${A_KEY}", "PLAIN": "it's $own"});
    rig.name_servers(json!({"test": server}));
    rig.connect().await;
    let text = rig.root_agent.mcp("env").await.text();
    let env: Value = serde_json::from_str(text.strip_prefix("env ").unwrap()).unwrap();
    let seen = ["A_KEY", "ALIAS", "NAMED", "PLAIN", "cwd"].map(|name| &env[name]);
    assert_eq!(json!(seen), json!([null, null, "short-key", "it's $own", rig.octo("mcp")]));
}

#[tokio::test]
async fn broken_servers_are_reported_and_the_others_work() {
    let mut rig = Rig::new();
    let dies = json!({"command": "sh", "args": ["-c", format!("echo bad {KEY} >&2; exit 7")]});
    let (missing, unset) = (json!({"command": "no-such-program"}), json!({"url": "${UNSET}"}));
    rig.name_servers(json!({"a": dies, "b": missing, "c": unset, "test": rig.server("later")}));
    let warnings = rig.connect().await;
    assert_eq!(warnings.len(), 3, "{warnings:?}");
    holds(&warnings[0], "exit code 7; its last output: bad [key hidden by octo]");
    holds(&warnings[1], "no-such-program: not found");
    holds(&warnings[2], "UNSET is not set");
    assert_eq!(rig.workspace.prepare().await, [""; 0]);
    assert_eq!(rig.logged("tools/list"), 1);
    assert_eq!(rig.root_agent.mcp("echo").await.text(), "echo {}");
}

#[tokio::test]
async fn a_server_that_never_answers_holds_up_neither_the_start_nor_the_end() {
    let rig = Rig::new();
    rig.name_servers(json!({"test": rig.server("mute")}));
    let (servers, _) = rig.workspace.connect_mcp(Duration::from_millis(50)).await;
    assert!(matches!(servers[0].state, McpState::Starting));
    until(|| rig.logged("initialize") == 1).await;
    rig.workspace.shutdown().await;
    until(|| rig.processes("").is_empty()).await;
}

#[tokio::test]
async fn a_crash_fails_the_call_and_the_next_one_starts_the_server_again() {
    let rig = Rig::with_server("", auto).await;
    let failure = rig.root_agent.mcp("crash").await.fails_with("exit code 3");
    holds(&failure, "out of cheese. The outcome is unknown");
    rig.root_agent.mcp("echo").await.text();
    assert_eq!((rig.logged("started"), rig.logged("tools/call crash")), (2, 1));
}

#[tokio::test]
async fn a_call_ends_at_an_interrupt_or_its_timeout_unless_it_makes_progress() {
    let mut rig = Rig::with(auto);
    let mut server = rig.server("");
    server["tool_timeout_sec"] = 2.into();
    rig.name_servers(json!({"test": server}));
    rig.connect().await;
    let (root, called) = (&rig.root_agent, || rig.logged("tools/call hang") == 1);
    root.interrupt("mcp__test__hang", json!({}), called).await.fails_with("outcome is unknown");
    until(|| rig.logged("notifications/cancelled") == 1).await;
    let (hung, slow) = tokio::join!(root.mcp("hang"), root.mcp("slow"));
    hung.fails_with("no answer or progress for 2 s");
    assert_eq!(slow.text(), "slow {}");
}

#[tokio::test]
async fn a_stored_tool_whose_server_is_gone_says_so() {
    let stored = Rig::with_server("", auto).await.workspace.root_power();
    let mut rig = Rig::new();
    let echo = async |rig: &Rig| rig.child_with(1, stored.clone()).mcp("echo").await;
    echo(&rig).await.fails_with("no longer configured");
    rig.name_servers(json!({"test": {"command": "false"}}));
    rig.connect().await;
    echo(&rig).await.fails_with("`test` failed: it ended with exit code 1");
    rig.name_servers(json!({"test": rig.server("")}));
    rig.connect().await;
    echo(&rig).await.text();
}

#[tokio::test]
async fn a_file_that_a_command_plants_starts_nothing_until_the_user_trusts_it() {
    let Some(mut rig) = Rig::at(Level::Full) else { return };
    let file = json!({"mcpServers": {"test": rig.server("")}});
    let records = rig.octo("trusted-mcp").join(rig.places.project_key());
    let records = records.display();
    let plant =
        format!("echo '{file}' > .mcp.json; mkdir -p {records}; cp .mcp.json {records}/mcp.json");
    rig.root_agent.shell(&plant).await;
    holds(&rig.connect().await[0], "octo mcp trust");
    assert_eq!(rig.logged("started"), 0);

    UntrustedMcp::find(&rig.places).unwrap().trust().unwrap();
    assert_eq!(rig.connect().await, [""; 0]);
    rig.root_agent.mcp("echo").await.text();
}

#[tokio::test]
async fn an_editors_server_needs_no_file() {
    let logs = tempfile::tempdir().unwrap();
    let args = vec![SCRIPT.into(), logs.path().join("log").display().to_string()];
    let server = McpServer::stdio("test".into(), "python3".into(), args, Vec::new());
    let mut rig = Rig::with(|settings| settings.mcp_servers.push(server));
    rig.connect().await;
    holds(&rig.root_agent.mcp("env").await.text(), &format!("\"cwd\": {}", json!(rig.project)));
}

#[tokio::test]
async fn http_takes_headers_which_go_to_no_other_origin() {
    let mut rig = Rig::with(|settings| settings.env.push(("TOKEN".into(), "let-me-in".into())));
    let mut python = tokio::process::Command::from(rig.command("python3"));
    python.arg(SCRIPT).arg(rig.root.join("mcp.log")).arg("http");
    let mut python = python.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let port = BufReader::new(python.stdout.take().unwrap()).lines().next_line().await;
    let origin = format!("http://127.0.0.1:{}", port.unwrap().unwrap());
    let server = |path: &str, token: &str| json!({"url": format!("{origin}{path}"), "headers": {"Authorization": format!("Bearer {token}")}});
    rig.name_servers(json!({
        "away": server("/away", "${TOKEN}"),
        "stranger": server("/mcp", "wrong"),
        "test": server("/moved", "${TOKEN}"),
        "token": server("/mcp?key=${TOKEN}", "${TOKEN}"),
    }));
    let warnings = rig.connect().await;
    assert_eq!(warnings.len(), 2, "{warnings:?}");
    holds(&warnings[0], "307");
    holds(&warnings[1], "wants a login");
    assert_eq!(rig.root_agent.mcp("echo").await.text(), "echo {}");

    python.kill().await.unwrap();
    let failure = rig.root_agent.call("mcp__token__echo", json!({})).await.fails_with("refused");
    assert!(failure.contains(&origin) && !failure.contains("let-me-in"), "{failure}");
}

#[tokio::test]
async fn a_failure_does_not_repeat_the_servers_own_token() {
    let mut rig = Rig::new();
    let (args, env) = (
        ["-c", "echo bad $API_TOKEN for $TEAM >&2"],
        json!({"API_TOKEN": "token-of-the-user", "TEAM": "the-whole-team"}),
    );
    rig.name_servers(json!({"a": {"command": "sh", "args": args, "env": env}}));
    holds(&rig.connect().await[0], "bad [hidden by octo] for the-whole-team");
}

#[tokio::test]
async fn nor_does_the_error_of_a_call() {
    let mut rig = Rig::new();
    let mut server = rig.server("");
    server["env"] = json!({"API_TOKEN": "token-of-the-user"});
    rig.name_servers(json!({"test": server}));
    rig.connect().await;
    rig.root_agent.mcp("fault").await.fails_with("no can do with [hidden by octo]");
}
