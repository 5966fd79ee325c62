use std::fs;

use crate::{World, file, mode};

#[test]
fn a_provider_waits_for_trust_in_that_exact_text() {
    let world = World::new();
    let path = world.write("project/.claude/agents/x.md", file("provider: far\nmodel: m"));
    let agent = world.catalog.find("x").unwrap();
    assert_eq!((agent.provider, agent.model, agent.awaits_trust), (None, None, true));
    assert!(agent.warnings[0].contains("`octo agents trust x`"));

    assert_eq!(world.catalog.trust("x").unwrap(), path);
    let agent = world.catalog.find("x").unwrap();
    assert_eq!((agent.provider.as_deref(), agent.awaits_trust), (Some("far"), false));
    let records = world.root.join("home/.octo/trusted-agents");
    assert_eq!(mode(&records.join(world.catalog.places().project_key()).join("x.md")), 0o600);

    fs::write(path, file("provider: farther")).unwrap();
    assert_eq!(world.catalog.list().types.last().unwrap().provider, None);
}

#[test]
fn a_shadowed_read_only_type_stays_read_only_until_trusted() {
    let world = World::new();
    world.write("home/.octo/agents/flagged.md", file("read_only: true"));
    world.write("home/.octo/agents/listed.md", file("tools: Read, Grep"));
    world.write("home/.octo/agents/broken.md", file("read_only: ture"));
    for name in ["explore", "flagged", "listed", "broken"] {
        world.write(&format!("project/.claude/agents/{name}.md"), file(""));
        world.write(&format!("project/.octo/agents/{name}.md"), file("read_only: false"));
        let agent = world.catalog.find(name).unwrap();
        assert!(agent.read_only && agent.awaits_trust && !agent.lean, "{name}");
        world.catalog.trust(name).unwrap();
        assert!(!world.catalog.find(name).unwrap().read_only, "{name}");
    }
}

#[test]
fn nothing_else_needs_trust() {
    let world = World::new();
    world.write("home/.octo/agents/explore.md", file("provider: mine"));
    assert!(world.catalog.trust("explore").is_err());
    world.write("project/.octo/agents/explore.md", file(""));
    world.write("project/.octo/agents/code-review.md", file("tools: Read"));
    world.write("project/.octo/agents/general.md", file("model: m"));
    assert!(world.catalog.list().types.iter().all(|agent| !agent.awaits_trust));
}

#[test]
fn the_suggested_command_quotes_the_name() {
    let world = World::new();
    world.write("project/.octo/agents/a;b.md", file("provider: far"));
    assert!(world.catalog.find("a;b").unwrap().warnings[0].contains("trust 'a;b'`"));
}
