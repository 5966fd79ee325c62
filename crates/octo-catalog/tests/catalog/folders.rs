//! Which file defines a name.

use std::fs;
use std::process::Command;

use octo_catalog::{Catalog, Places};

use crate::{World, file, mode};

#[test]
fn the_strongest_folder_wins_and_changes_hold_at_once() {
    let world = World::new();
    for base in ["home/.claude", "home/.octo", "project/.claude", "project/.octo"] {
        let path = world.write(&format!("{base}/agents/general.md"), file(""));
        assert_eq!(world.catalog.find("general").unwrap().source, Some(path));
    }
}

#[test]
fn a_name_twice_in_a_tree_is_reported_and_documents_are_passed_over() {
    let world = World::new();
    let paths = ["b/x.md", "c/x.md", "a/deep/x.md", "readme-writer.md"]
        .map(|path| world.write(&format!("project/.claude/agents/{path}"), file("")));
    for other in ["README.md", "a/readme.zh.md", "._x.md", "x.txt"] {
        world.write(&format!("project/.claude/agents/{other}"), "# Our agents");
    }
    assert_eq!(world.catalog.find("x").unwrap().source.as_ref(), Some(&paths[0]));
    assert_eq!(world.catalog.names(), ["code-review", "explore", "general", "readme-writer", "x"]);
    let problems = world.catalog.list().problems;
    let reported: Vec<_> = problems.iter().map(|p| (&p.path, p.unusable)).collect();
    assert_eq!(reported, [(&paths[1], false), (&paths[2], false)]);
}

#[test]
fn a_bad_file_holds_its_name_and_hides_no_other() {
    let world = World::new();
    world.write("secret.md", file(""));
    world.write("project/.octo/agents/plain.md", "No frontmatter");
    world.link("project/.octo/agents/outside.md", "secret.md");
    world.link("project/.octo/agents/dangling.md", "project/gone.md");
    world.link("project/.octo/agents/cycle.md", "project/.octo/agents/cycle.md");
    let fifo = world.prepare("project/.octo/agents/fifo.md");
    assert!(Command::new("mkfifo").arg(fifo).status().unwrap().success());
    for (name, cause) in [
        ("plain", "no frontmatter"),
        ("outside", "outside the project"),
        ("dangling", "does not exist"),
        ("cycle", "can't be read"),
        ("fifo", "not a regular file"),
    ] {
        world.write(&format!("home/.octo/agents/{name}.md"), file(""));
        assert!(world.error(name).contains(cause), "{}", world.error(name));
    }
    let listing = world.catalog.list();
    assert_eq!(listing.types.len(), 3);
    assert_eq!(listing.problems.iter().filter(|problem| problem.unusable).count(), 5);
}

#[test]
fn only_the_users_links_may_leave_their_folder() {
    let world = World::new();
    world.write("dotfiles/mine.md", file(""));
    world.write("project/shared/ours.md", file(""));
    world.link("project/.octo/agents/shared", "project/shared");
    world.link("project/shared/loop", "project/.octo/agents");
    world.link("project/.claude/agents", "dotfiles");
    assert_eq!(world.catalog.names(), ["code-review", "explore", "general", "ours"]);
    assert!(world.catalog.list().problems[0].message.contains("outside the project"));
    world.link("home/.claude/agents", "dotfiles");
    assert_eq!(world.catalog.find("mine").unwrap().persona, "PERSONA");
}

#[test]
fn an_unknown_name_lists_the_nearest_types() {
    let world = World::new();
    assert!(world.error("../x").ends_with("Available: code-review, explore, general"));
    for index in 0..100 {
        world.write(&format!("home/.octo/agents/agent-{index}.md"), "");
    }
    let error = world.error("explorer");
    assert!(error.contains("Available: explore, ") && error.ends_with("and 63 more"), "{error}");
}

#[test]
fn the_template_loads_cleanly_and_overwrites_nothing() {
    let world = World::new();
    let path = world.catalog.create("mine", false).unwrap();
    assert_eq!((mode(&path), mode(&world.root.join("home/.octo"))), (0o600, 0o700));
    let agent = world.catalog.find("mine").unwrap();
    assert!(agent.read_only && agent.warnings.is_empty());
    world.write("project/.octo/agents/team/ours.md", "kept");
    for name in ["ours", "../x", "README", ""] {
        assert!(world.catalog.create(name, true).is_err(), "{name}");
    }
    assert!(world.catalog.create("mine", false).is_err());
    let path = world.catalog.create("mine", true).unwrap();
    assert_eq!(path, world.root.join("project/.octo/agents/mine.md"));
}

#[test]
fn the_template_is_not_written_through_a_link_out_of_the_project() {
    let world = World::new();
    world.link("project/.octo", "home");
    assert!(world.catalog.create("x", true).is_err());
    assert_eq!(fs::read_dir(world.root.join("home")).unwrap().count(), 0);
}

#[test]
fn places() {
    let world = World::new();
    let home = world.root.join("home");
    let discover = |cwd: &str| {
        fs::create_dir_all(world.root.join(cwd)).unwrap();
        Places::discover(&world.root.join(cwd), &home, None).unwrap()
    };
    let inner = discover("project/src/deep");
    assert_eq!(inner.project, world.root.join("project"));
    assert_eq!(inner.project_key(), discover("project").project_key());
    assert_eq!(inner.project_key().strip_prefix("project-").map(str::len), Some(16));
    world.write("other/project/.git", "gitdir: elsewhere");
    assert_ne!(inner.project_key(), discover("other/project").project_key());
    assert!(!inner.project_covers_home());

    world.write("home/.git", "gitdir: elsewhere");
    world.write("home/.octo/agents/x.md", file("provider: ollama"));
    let at_home = discover("home");
    assert!(at_home.project_covers_home());
    assert!(!Catalog::new(at_home).find("x").unwrap().awaits_trust);
}
