//! Instructions, skills and memory.

use std::{fs, thread};

use octo_catalog::MemoryScope;

use crate::{World, file, mode};

#[test]
fn agents_md_comes_before_claude_md() {
    let world = World::new();
    assert_eq!(world.catalog.instructions(), (None, vec![]));
    world.write("project/CLAUDE.md", "second");
    assert_eq!(world.catalog.instructions().0.unwrap().text, "second");
    world.write("project/AGENTS.md", "\u{feff}first\r\nrule\r\n");
    assert_eq!(world.catalog.instructions().0.unwrap().text, "first\nrule");
}

#[test]
fn instructions_that_leave_the_project_or_are_huge_are_skipped_aloud() {
    let world = World::new();
    world.write("home/key", "secret");
    world.link("project/AGENTS.md", "home/key");
    world.write("project/CLAUDE.md", "x".repeat(300_000));
    let (found, problems) = world.catalog.instructions();
    assert_eq!(found, None);
    assert!(problems[0].message.contains("outside") && problems[1].message.contains("256 KB"));
}

#[test]
fn skills_are_listed_and_read() {
    let world = World::new();
    world.write("home/.claude/skills/ship/SKILL.md", file(""));
    let text = "---\r\nname: other\r\ndescription: Use when: shipping\r\n---\r\nRun it.\r\n";
    let path = world.write("project/.octo/skills/ship/SKILL.md", text);
    world.write("home/.claude/skills/manual/SKILL.md", file("disable-model-invocation: true"));
    world.write("home/.claude/skills/mute/SKILL.md", "No frontmatter");
    world.link("project/.octo/skills/stolen", "home/.claude/skills/ship");

    let (skills, problems) = world.catalog.skills();
    let listed: Vec<_> = skills.iter().map(|s| (&*s.name, &*s.description, &s.path)).collect();
    assert_eq!(listed, [("ship", "Use when: shipping", &path)]);
    assert_eq!(problems.len(), 2);
    let body = world.catalog.skill("ship").unwrap();
    assert!(body.contains(path.parent().unwrap().to_str().unwrap()) && body.ends_with("\nRun it."));
    for (name, cause) in [
        ("manual", "disable-model-invocation"),
        ("stolen", "outside"),
        ("../skills/ship", "Available: ship"),
    ] {
        assert!(world.catalog.skill(name).unwrap_err().to_string().contains(cause), "{name}");
    }
}

#[test]
fn notes_are_appended_once_and_kept_private() {
    let world = World::new();
    assert_eq!(world.catalog.memory(), (String::new(), vec![]));
    world.write("home/.octo/memories/MEMORY.md", "typed in");
    world.catalog.remember("likes\ntabs", MemoryScope::User).unwrap();
    world.catalog.remember("uses make", MemoryScope::Project).unwrap();
    let path = world.catalog.remember("uses make", MemoryScope::Project).unwrap();
    assert_eq!(
        world.catalog.memory().0,
        "For every project:\ntyped in\n- likes tabs\n\nFor this project:\n- uses make"
    );
    assert_eq!((mode(&path), mode(path.parent().unwrap())), (0o600, 0o700));
}

#[test]
fn notes_written_at_once_all_land() {
    let world = World::new();
    thread::scope(|scope| {
        for index in 0..8 {
            let catalog = &world.catalog;
            scope.spawn(move || catalog.remember(&index.to_string(), MemoryScope::User).unwrap());
        }
    });
    assert_eq!(world.catalog.memory().0.lines().filter(|line| line.starts_with("- ")).count(), 8);
}

#[test]
fn a_note_that_does_not_fit_is_refused_and_nothing_is_lost() {
    let world = World::new();
    let old = "x".repeat(64 * 1024 - 4);
    let path = world.write("home/.octo/memories/MEMORY.md", &old);
    for note in [" ", &"long ".repeat(1000), "one more"] {
        assert!(world.catalog.remember(note, MemoryScope::User).is_err());
    }
    assert_eq!(fs::read_to_string(path).unwrap(), old);
}

#[test]
fn instructions_take_in_the_projects_markdown_files_that_they_name() {
    let world = World::new();
    world.write("project/docs/rules.md", "Use tabs.\n");
    world.write("project/.env", "secret");
    world.write("home/private.md", "secret");
    world.link("project/env.md", "project/.env");
    let rest = "@docs/rules.md\n@.env\n@env.md\n@../home/private.md\n@missing.md";
    world.write("project/CLAUDE.md", format!("Rules:\n@docs/rules.md\n{rest}"));
    let (found, problems) = world.catalog.instructions();
    assert_eq!(found.unwrap().text, format!("Rules:\nUse tabs.\n{rest}"));
    assert!(problems.len() == 1 && problems[0].message.contains("outside"));
}
