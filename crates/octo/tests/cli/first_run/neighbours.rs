//! octo-agent, another program, keeps its files in `~/.octo` too.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use octo_testkit::{Call, steps};
use serde_json::json;

use crate::world::{ROOT, World, assert_has, assert_lacks};

const THEIRS: [(&str, &str); 15] = [
    ("config.yml", "models:\n  - name: THEIRS\naccess_key: THEIRS\n"),
    ("permissions.yml", "terminal:\n  - allow: {pattern: THEIRS}\n"),
    ("channels.yml", "channels: {}\n"),
    ("mcp.json", r#"{"mcpServers": {"off": {"command": "THEIRS", "disabled": true}}}"#),
    ("soul.md", "THEIRS"),
    ("sessions/20260101-abc.jsonl", "{\"role\": \"THEIRS\"}\n"),
    ("tasks/daily.json", "{}"),
    ("memories/project-1a2b3c4d/MEMORY.md", "THEIRS"),
    (
        "agents/auditor.md",
        "---\nname: auditor\ndescription: Audits\nread_only: true\n---\nAudit.\n",
    ),
    ("skills/notes/SKILL.md", "---\nname: notes\ndescription: Notes\n---\nNote.\n"),
    ("skills-default/web/SKILL.md", "THEIRS"),
    ("bin/rg", "THEIRS"),
    ("tmp/old", "THEIRS"),
    ("logs/serve.log", "THEIRS"),
    ("history/input", "THEIRS"),
];

#[tokio::test]
async fn their_files_are_left_as_they_are_and_their_agents_load() {
    let world = World::new().await;
    let home = world.octo_home();
    for (path, content) in THEIRS {
        world.scratch.write(home.join(path), content);
    }
    fs::set_permissions(&home, Permissions::from_mode(0o755)).unwrap();
    let note = Call::new("remember", json!({"text": "a note"}));
    let write = Call::write("new.txt", "x");
    world.model.plan(ROOT, steps![vec![note, write, Call::spawn("auditor", "CHILD")]]);

    assert_lacks(&world.ok(&[ROOT]).await.err, &["THEIRS", "mcp.json"]);
    assert_has(&world.model.last("CHILD").system, &["Audit."]);
    assert_lacks(&world.model.last(ROOT).body.to_string(), &["THEIRS"]);
    assert_has(&world.ok(&["doctor"]).await.out, &["config.yml belongs to octo-agent"]);
    world.ok(&["sessions", "delete", &world.latest_session().await]).await;

    for (path, content) in THEIRS {
        assert_eq!(world.scratch.read(home.join(path)).as_deref(), Some(content), "{path}");
    }
    assert_eq!(fs::metadata(&home).unwrap().permissions().mode() & 0o777, 0o755);
}
