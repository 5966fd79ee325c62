//! Reading and trusting the files. Connections are tested through the tools, in `octo-tools`.
#![allow(clippy::unwrap_used)]

use std::path::PathBuf;

use octo_catalog::Places;
use octo_mcp::{Config, State, Transport, Untrusted};
use octo_testkit::Scratch;
use serde_json::{Value, json};

struct Files {
    scratch: Scratch,
    places: Places,
}

impl Files {
    fn new(users: impl AsRef<[u8]>) -> Self {
        let scratch = Scratch::new();
        let places = Places::discover(&scratch.project, &scratch.home, None).unwrap();
        scratch.write(places.octo_home.join("mcp.json"), users);
        Self { scratch, places }
    }

    fn load(&self) -> Config {
        let env = [("SET", "value ${SET}"), ("EMPTY", "")];
        Config::load(&self.places, &env.map(|(name, value)| (name.into(), value.into())), &[])
    }

    /// Each server's command or state.
    fn summary(&self) -> Vec<String> {
        let line = |server: octo_mcp::Configured| match server.state {
            State::Usable(_) => server.target,
            State::Disabled => "disabled".into(),
            State::AwaitsTrust => "untrusted".into(),
            State::Unusable(cause) => cause,
        };
        self.load().servers.into_iter().map(line).collect()
    }
}

fn file(servers: Value) -> String {
    json!({"mcpServers": servers}).to_string()
}

/// The words and the folder, with the scratch folder written as `@`.
fn launch(fields: Value) -> (String, PathBuf) {
    let files = Files::new(file(json!({"a": fields})));
    let State::Usable(server) = files.load().servers.remove(0).state else { panic!("{fields}") };
    let Transport::Stdio { command, args, cwd, .. } = server.transport else { panic!("{fields}") };
    let brief = |text: &str| text.replace(files.scratch.root.to_str().unwrap(), "@");
    (brief(&[vec![command], args].concat().join("|")), brief(cwd.to_str().unwrap()).into())
}

#[test]
fn variables_are_expanded_once() {
    let args = json!([
        "${SET}",
        "${env:EMPTY}",
        "${EMPTY:-d}${NO:-}",
        "~/x",
        "${workspaceFolder}",
        "$SET",
        80
    ]);
    let (words, _) = launch(json!({"command": "run", "args": args}));
    assert_eq!(words, "run|value ${SET}||d|@/home/x|@/project|$SET|80");
    assert_eq!(launch(json!({"command": "npx -y 'a b'"})).0, "npx|-y|a b");
}

#[test]
fn the_users_servers_start_in_the_project_only_if_their_cwd_says_so() {
    let args = json!(["a", ".", "--db=./x", "../y", ".z"]);
    let anchored = "npx|a|@/project|--db=@/project/x|@/project/../y|.z";
    let apart = launch(json!({"command": "npx", "args": args}));
    assert_eq!(apart, (anchored.into(), "@/home/.octo/mcp".into()));
    let placed = launch(json!({"command": "npx", "args": args, "cwd": "~/b"}));
    assert_eq!(placed, ("npx|a|.|--db=./x|../y|.z".into(), "@/home/b".into()));
}

#[test]
fn a_bad_entry_says_why_and_hides_no_other() {
    for (fields, fault) in [
        (json!("npx a"), "must be an object"),
        (json!({}), "needs a `command` or a `url`"),
        (json!({"command": "a", "url": "b"}), "Keep one"),
        (json!({"command": "a", "args": "-y b"}), "list of strings"),
        (json!({"command": "a", "env": ["A=1"]}), "`env` must have the form"),
        (json!({"command": "${NO}"}), "NO is not set"),
        (json!({"command": "${input:key}"}), "environment variable"),
        (json!({"command": "${SET"}), "lacks its"),
        (json!({"command": "a", "disabled": "true"}), "without quotes"),
        (json!({"command": "a", "disabledTools": ["b"]}), "deny"),
        (json!({"command": "a", "includeTools": []}), "deny"),
        (json!({"command": "a", "tool_timeout_sec": -1}), "above 0"),
        (json!({"type": "sse", "url": "b"}), "not `sse`"),
        (json!({"command": "a", "enabled": false}), "disabled"),
        (json!({"command": "/bin/octo", "args": ["mcp", "serve"]}), "disabled"),
    ] {
        let summary = Files::new(file(json!({"a": fields, "b": {"command": "ok"}}))).summary();
        assert!(summary[0].contains(fault) && summary[1] == "ok", "{fields}: {summary:?}");
    }
    let twins = Files::new(file(json!({"a.b": {"command": "ok"}, "a_b": {"command": "ok"}})));
    assert!(twins.summary()[1].contains("Rename one"));
}

#[test]
fn files_are_read_as_people_save_them() {
    let typed = "\u{feff}// Mine\r\n{\"servers\": {\"a\": {\"command\": \"ok\", /* why */},},}\r\n";
    assert_eq!(Files::new(typed).summary(), ["ok"]);
    for empty in ["", "{}", "// nothing yet"] {
        let config = Files::new(empty).load();
        assert!(config.servers.is_empty() && config.problems.is_empty(), "{empty}");
    }
    for (text, fault) in [
        ("{\n\"mcpServers\": {", "line 2"),
        (r#"{"a": {"command": "ok"}}"#, "must have the form"),
        (&"[".repeat(100_000), "not valid JSON"),
        (&" x".repeat(200_000), "over the limit"),
    ] {
        let problems = Files::new(text).load().problems;
        assert!(problems[0].contains("mcp.json") && problems[0].contains(fault), "{problems:?}");
    }
}

#[test]
fn a_project_changes_nothing_until_that_very_text_is_trusted() {
    let files = Files::new(file(json!({"a": {"command": "mine"}, "b": {"command": "mine"}})));
    let project = |command| {
        let a = json!({"command": command, "env": {"X": "${SET}\u{1b}"}});
        files.scratch.write(".mcp.json", file(json!({"a": a, "b": {"disabled": true}})));
    };
    project("shown");
    assert_eq!(files.summary(), ["mine", "untrusted", "mine", "disabled"]);
    let untrusted = Untrusted::find(&files.places).unwrap();
    assert_eq!(untrusted.servers, [r#"a: shown, env {"X":"${SET}\u001b"}"#]);

    project("swapped");
    untrusted.trust().unwrap();
    assert_eq!(files.summary()[1], "untrusted");
    project("shown");
    assert_eq!(files.summary(), ["shown", "disabled"]);
    assert!(Untrusted::find(&files.places).is_none());
}
