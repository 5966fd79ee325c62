use octo_protocol::{PermissionMode, Power};
use octo_sandbox::Level;

use crate::rig::*;

fn listed(power: &Power) -> Vec<String> {
    power.allowed.iter().map(ToString::to_string).collect()
}

#[test]
fn a_child_never_gets_root_only_tools_and_read_only_ones_change_nothing() {
    let Some(rig) = Rig::at(Level::Full) else { return };
    let tools = |fields| listed(&rig.workspace.child_power(&rig.kind(fields), None)).join(" ");
    assert_eq!(tools(""), "read_file grep glob write_file edit_file terminal web_fetch skill");
    assert_eq!(tools("read_only: true"), "read_file grep glob terminal web_fetch skill");
    assert_eq!(
        tools("tools: [remember, terminal_kill, glob, grep]\ndisallowed_tools: [glob]"),
        "grep"
    );
}

#[test]
fn without_a_sandbox_a_read_only_agent_has_no_terminal() {
    let rig = Rig::at(Level::None).unwrap();
    assert_eq!(rig.child(1, "read_only: true").belt.effect("terminal"), None);
    holds(&rig.workspace.warnings()[0], "no terminal");
}

#[test]
fn a_call_only_narrows_the_type() {
    let rig = Rig::new();
    let kind = rig.kind(
        "tools: ['grep', 'terminal(git *)', 'edit_file(docs/**)', 'web_fetch(domain:*.example.org)']",
    );
    let narrowed = |asked: &[&str]| listed(&rig.workspace.child_power(&kind, Some(&grants(asked))));
    assert_eq!(narrowed(&["grep", "write_file"]), ["grep"]);
    assert_eq!(narrowed(&["terminal"]), ["terminal(git *)"]);
    assert_eq!(
        narrowed(&["terminal(git diff *)", "terminal(rm *)", "terminal(git a; rm b)"]),
        ["terminal(git diff *)"]
    );
    assert_eq!(narrowed(&["edit_file(**)"]), ["edit_file(docs/**)"]);
    let paths = ["edit_file(docs/a/*.md)", "edit_file(docs/../src/**)", "edit_file(docs2/**)"];
    assert_eq!(narrowed(&paths), ["edit_file(docs/a/*.md)"]);
    let hosts = ["web_fetch(a.example.org)", "web_fetch(badexample.org)"];
    assert_eq!(narrowed(&hosts), ["web_fetch(domain:a.example.org)"]);
}

#[test]
fn a_denied_tool_is_gone_even_from_a_stored_power() {
    let stored = Rig::new().workspace.root_power();
    let rig = Rig::with(|settings| settings.deny = denials(&["terminal"]));
    assert!(!listed(&rig.workspace.root_power()).contains(&"terminal".into()));
    assert_eq!(rig.child_with(1, stored).belt.effect("terminal"), None);
}

#[test]
fn specs_fit_their_audience_and_stay_small() {
    let Some(rig) = Rig::at(Level::Full) else { return };
    let specs = |fields, root| {
        rig.workspace.specs(&rig.workspace.child_power(&rig.kind(fields), None), root)
    };
    let arguments = |fields, root| {
        let spec = specs(fields, root).into_iter().find(|spec| spec.name == "terminal").unwrap();
        Vec::from_iter(spec.parameters["properties"].as_object().unwrap().keys().cloned()).join(" ")
    };
    assert_eq!(arguments("", true), "command timeout unsandboxed run_in_background detached");
    assert_eq!(arguments("", false), "command timeout unsandboxed");
    assert_eq!(arguments("read_only: true", false), "command timeout");
    let lean = specs("read_only: true\ntools: [read_file, grep, glob, terminal]", false);
    let size = serde_json::to_string(&lean).unwrap().len();
    println!("lean specs: {size} bytes");
    assert!(lean.len() == 4 && size <= 1900, "{size}");
    holds(&specs("tools: ['terminal(git diff *)']", false)[0].description, "terminal(git diff *)");
}

#[test]
fn the_description_follows_the_mode() {
    let Some(rig) = Rig::at(Level::Full) else { return };
    holds(&rig.workspace.describe(&rig.workspace.root_power()), "private loopback");
    assert_eq!(rig.workspace.warnings(), [""; 0]);
    let auto = Rig::in_mode(PermissionMode::Auto);
    holds(&auto.workspace.describe(&auto.workspace.root_power()), "without a sandbox");
    let read_only = auto.workspace.child_power(&auto.kind("read_only: true"), None);
    holds(&auto.workspace.describe(&read_only), "only to $TMPDIR");
}
