//! The forms in which people write a file that loads.

use octo_catalog::Isolation;

use crate::{World, file, load, load_text, power};

#[test]
fn every_field_is_read() {
    let agent = load(
        "name: other\nread_only: yes\nmodel: qwen3:8b\nprovider: ollama\nmaxTurns: 7\n\
         token_budget: 50_000\nisolation: worktree\ntools: [Read, Glob]\ndisallowedTools: Glob",
    );
    assert_eq!((&*agent.name, &*agent.description, &*agent.persona), ("x", "d", "PERSONA"));
    assert_eq!(agent.model.as_deref(), Some("qwen3:8b"));
    assert_eq!(agent.provider.as_deref(), Some("ollama"));
    assert_eq!((agent.max_turns, agent.token_budget), (Some(7), Some(50_000)));
    assert_eq!(agent.isolation, Some(Isolation::Worktree));
    assert_eq!(power(&agent), "read_file, glob / glob");
    assert!(agent.read_only && !agent.lean && agent.warnings.is_empty());
    assert_eq!(load("model: Inherit").model, None);
}

#[test]
fn tool_lists_in_every_form() {
    for (fields, expected) in [
        ("", "* /"),
        ("tools: *", "* /"),
        ("tools: '*' # all", "* /"),
        ("tools: [*]", "* /"),
        ("tools: []", "/"),
        ("tools: {}", "/"),
        ("tools:", "/"),
        ("tools: none", "/"),
        ("tools: Read, Grep,", "read_file, grep /"),
        ("tools: Read Grep WebSearch", "read_file, grep /"),
        ("tools:Read, Grep", "read_file, grep /"),
        ("tools: \"Read\", \"Grep\"", "read_file, grep /"),
        ("tools:\n- Read\n- Grep", "read_file, grep /"),
        ("tools:\n\t- Read\n\t- Grep", "read_file, grep /"),
        ("allowed-tools: Read", "read_file /"),
        ("tool: Read", "read_file /"),
        ("tools: Edit, MultiEdit, NotebookEdit, Task, sub_agent", "edit_file /"),
        ("tools: mcp__git-hub__list, mcp__db", "mcp__git-hub__list, mcp__db /"),
        ("tools: Bash(git diff:*) Read", "terminal(git diff *), read_file /"),
        ("tools: Bash (git diff:*)", "terminal(git diff *) /"),
        ("tools: Bash(git * main), Bash(), Bash git diff", "/"),
        ("tools: [Bash(git add:*, git commit:*), Read]", "read_file /"),
        ("tools:\n  read: true\n  bash: false", "read_file / terminal"),
        ("tools:\n  write: false\n  bash: false", "* / write_file, terminal"),
        ("tools:\n  '*': false\n  grep: true", "grep /"),
        ("tools:\n  '*': false", "/"),
        ("tools:\n  github_*: false", "* / mcp__*"),
        ("disallowed_tools: github_merge", "* / mcp__*"),
        ("disallowed_tools: WebSearch, Task", "* /"),
        ("disallowed_tools: Edit", "* / edit_file, write_file"),
        ("disallowed_tools:\n\u{a0}- Bash(git\u{a0}push:*)", "* / terminal(git push *)"),
        ("disallowed_tools: Write", "* / write_file"),
        ("disallowed_tools: Read(.env)", "* / read_file(.env), grep(.env)"),
        ("disallowed_tools: Read(.env, .key)", "* / read_file, grep"),
        ("disallowed_tools: Bash(rm -rf /*)", "* / terminal"),
    ] {
        assert_eq!(power(&load(fields)), expected, "{fields}");
    }
}

#[test]
fn opencode_permissions_only_narrow() {
    for (fields, expected) in [
        ("permission:\n  edit: deny\n  bash: ask", "* / edit_file, write_file, terminal"),
        ("permission: deny", "/"),
        ("permission:\n  bash: allow\ntools: Read", "read_file /"),
        ("permission:\n  '*': deny\n  read: allow", "read_file /"),
        ("permission:\n  '*': deny\n  bash:\n    ls *: allow", "terminal(ls *) /"),
        ("permission:\n  bash:\n    git push *: deny", "* / terminal(git push *)"),
        (
            "permission:\n  bash:\n    '*': ask\n    git log*: allow\ntools: Read, Bash",
            "read_file, terminal(git log *) /",
        ),
    ] {
        assert_eq!(power(&load(fields)), expected, "{fields}");
    }
}

#[test]
fn read_only_under_other_names() {
    for fields in [
        "readonly: true",
        "read-only: True",
        "Read Only: 'true'",
        "read_only:true",
        "permissionMode: plan\nread_only: false",
        "sandbox_mode: read-only",
    ] {
        assert!(load(fields).read_only, "{fields}");
    }
    assert!(!load("read_only: false\npermissionMode: bypassPermissions").read_only);
}

#[test]
fn what_is_dropped_is_warned_of() {
    for (fields, named) in [
        ("temperature: 0.1", "temperature"),
        ("tools: Read, Telepathy", "Telepathy"),
        ("tools: Bash(git * main)", "git * main"),
        ("tools:", "no tools"),
        ("disallowedTools: Write, Edit", "read_only: true"),
    ] {
        let warnings = load(fields).warnings;
        assert!(warnings.len() == 1 && warnings[0].contains(named), "{warnings:?}");
    }
}

#[test]
fn an_invalid_description_spoils_no_other_field() {
    let text = "---\ndescription: Use when: asked. <example>\nContext: a bug\nuser: \"fix it\"\n\
                assistant: \"I will\" (calls it)\n</example>\nuser: again\ntools: Read\n---\nP";
    let agent = load_text(text).unwrap();
    assert_eq!(
        agent.description,
        "Use when: asked. <example> Context: a bug user: fix it \
         assistant: \"I will\" (calls it) </example> user: again"
    );
    assert_eq!((power(&agent).as_str(), agent.warnings.len()), ("read_file /", 0));
}

#[test]
fn prose_about_tools_is_no_restriction() {
    let text = "---\ndescription: |\n  Knows these tools: eslint.\n  Tools: prettier too.\n---\n\
                Write files like this:\n```\n---\ntools: Read\n---\n```\n";
    assert_eq!(power(&load_text(text).unwrap()), "* /");
}

#[test]
fn files_as_editors_save_them() {
    let text = file("tools:\n  - Read");
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        format!("\n\n{}", text.replace('\n', " \n")).into_bytes(),
        utf16,
    ] {
        let agent = load_text(bytes).unwrap();
        assert_eq!((power(&agent).as_str(), &*agent.persona), ("read_file /", "PERSONA"));
    }
}

#[test]
fn built_in_types() {
    let listing = World::new().catalog.list();
    let traits: Vec<_> = listing.types.iter().map(|t| (&*t.name, t.read_only, t.lean)).collect();
    assert_eq!(
        traits,
        [("code-review", true, false), ("explore", true, true), ("general", false, false)]
    );
    assert_eq!(power(&listing.types[1]), "read_file, grep, glob, terminal /");
    assert!(listing.types[1].persona.len() <= 550);
    assert!(listing.problems.is_empty() && listing.types.iter().all(|t| t.warnings.is_empty()));
}
