//! Who gets which MCP tools, what is asked about, and what comes back.

use octo_protocol::{Answer, Subject};
use octo_tools::Effect;
use serde_json::json;

use crate::mcp_rig::auto;
use crate::rig::*;

#[tokio::test]
async fn reads_go_ahead_and_all_else_asks() {
    let rig = Rig::with_server("", |_| {}).await;
    let root = &rig.root_agent;
    assert_eq!(root.call("mcp__test__echo", json!({"a": [1]})).await.text(), r#"echo {"a": [1]}"#);
    assert_eq!((rig.questions().len(), *rig.host.begun.lock()), (0, 0));

    root.call("mcp__test__save", json!({"text": "hi"})).await.is_refused();
    root.mcp("browse").await.is_refused();
    assert_eq!(rig.logged("tools/call save") + rig.logged("tools/call browse"), 0);
    let [save, browse] = &rig.questions()[..] else { panic!("not two questions") };
    assert!(matches!(&save.subject, Subject::Other(shown) if shown.contains(r#""text": "hi""#)));
    assert_eq!(browse.flag, "--allow-network");

    rig.workspace.allow(save.rule.clone().unwrap());
    assert_eq!(root.mcp("save").await.text(), "save {}");
    assert_eq!(*rig.host.begun.lock(), 1);
    root.mcp("spawn").await.is_refused();
    assert!(root.belt.may_change_files("mcp__test__save"));
    assert!(!root.belt.may_change_files("mcp__test__echo"));
}

#[tokio::test]
async fn types_choose_by_tool_or_server_and_confined_ones_get_only_reads() {
    let rig = Rig::with_server("", auto).await;
    let names = |fields| rig.mcp_names(&rig.workspace.child_power(&rig.kind(fields), None));
    assert_eq!(names("tools: [mcp__test]").len(), 12);
    assert_eq!(names("tools: [grep, 'mcp__test__ec*']"), ["mcp__test__echo"]);
    assert_eq!(names("disallowed_tools: [mcp__test]"), [""; 0]);
    assert_eq!(names("read_only: true").len(), 7);
    assert_eq!(names("isolation: worktree"), names("read_only: true"));
    for child in [rig.child(1, "read_only: true"), rig.isolated_child(2)] {
        child.mcp("save").await.is_refused();
        child.call("mcp_call", json!({"name": "mcp__test__save"})).await.is_refused();
        assert_eq!(child.belt.effect("mcp_call"), Some(Effect::Network));
        child.mcp("echo").await.text();
    }
    assert_eq!(rig.logged("tools/call save"), 0);
}

#[tokio::test]
async fn odd_names_are_made_portable_and_rules_take_either_spelling() {
    let rig = Rig::with_server("", auto).await;
    let called = rig.root_agent.call("mcp__test__admin_wipe", json!({"_filter": "all"})).await;
    assert_eq!(called.text(), r#"admin.wipe {"$filter": "all"}"#);

    for rule in ["mcp__my.db", "mcp__my_db", "mcp__my.db__admin.*", "mcp__my_db__admin.wipe"] {
        let mut rig = Rig::with(|settings| settings.deny = denials(&[rule]));
        rig.name_servers(json!({"my.db": rig.server("")}));
        rig.connect().await;
        rig.answer(Some(Answer::Once));
        rig.root_agent.call("mcp__my_db__admin_wipe", json!({})).await.is_refused();
    }
}

#[tokio::test]
async fn results_are_checked_and_bounded() {
    let rig = Rig::with_server("", auto).await;
    let pictures = rig.root_agent.mcp("pictures").await;
    assert_eq!(pictures.image.as_ref().unwrap().media_type, "image/png");
    holds(
        &pictures.text(),
        "{\"count\":2}\n[An image that can't be shown]\n[Image: image/png, 1x1",
    );
    rig.root_agent.mcp("fault").await.fails_with("no can do");
    rig.root_agent.mcp("huge").await.fails_with("over 32 MB");
    rig.root_agent.call("mcp__test__echo", json!([1])).await.fails_with("one JSON object");
    let echoed = rig.root_agent.call("mcp__test__echo", json!({"key": KEY})).await.text();
    holds(&echoed, "[key hidden by octo]");
    assert_eq!(rig.logged("started"), 1);
}

#[tokio::test]
async fn many_tools_load_on_demand() {
    for count in [400, 4000] {
        let mut rig = Rig::with(|settings| settings.deny = denials(&["mcp__test__tool_7"]));
        rig.name_servers(
            json!({"test": rig.server(&format!("many{count}")), "small": rig.server("")}),
        );
        rig.connect().await;
        let power = rig.workspace.child_power(&rig.kind("tools: ['mcp__*']"), None);
        let (names, specs) = (rig.mcp_names(&power), json!(rig.workspace.specs(&power, false)));
        assert!(names.len() == 14 && names.ends_with(&["mcp_tools".into(), "mcp_call".into()]));
        assert!(specs.to_string().len() < 6000, "{specs}");
        holds(&specs.to_string(), &format!("mcp__test__* ({} tools): admin_wipe, b", count + 11));

        let child = rig.child_with(1, power);
        let find = async |query| child.call("mcp_tools", json!({"query": query})).await;
        holds(find("something on TOPIC33X").await.text().lines().next().unwrap(), "tool_33\"");
        assert_eq!(find("tool_3, mcp__test__tool_4").await.text().lines().count(), 2);
        holds(&find("mcp__test__*").await.text(), "more, to look up by name");
        find("topic7x").await.fails_with("None of your");

        let call = async |name: &str| {
            child.call("mcp_call", json!({"name": name, "arguments": r#"{"n": 1}"#})).await
        };
        assert_eq!(call("mcp__test__tool_33").await.text(), r#"tool_33 {"n": 1}"#);
        call("mcp__test__tool_7").await.is_refused();
        call("mcp__test__save").await.is_refused();
        assert_eq!(rig.questions()[0].wish, "use mcp__test__save");
        call("read_file").await.fails_with("full name");
        assert!(call("mcp__test__nope").await.fails_with("mcp_tools").len() < 1000);
        assert_eq!(child.belt.effect("mcp_call"), Some(Effect::Write));

        let few = rig.workspace.child_power(&rig.kind("tools: [mcp__test__tool_5]"), None);
        assert_eq!(rig.mcp_names(&few), ["mcp__test__tool_5"]);
    }
}
