//! A restriction that can't be read makes the file unusable.

use octo_catalog::ToolGrant;

use crate::{World, file, load_text};

#[test]
fn the_error_names_the_file_and_the_field() {
    for (fields, named) in [
        ("read_only: ture", "`read_only` on line 3"),
        ("read_only:", "read_only"),
        ("read_onyl: true", "read_only"),
        ("is_read_only: true", "read_only"),
        ("toosl: Read", "tools"),
        ("disalowedTools: Bash", "disallowed_tools"),
        ("disallowed_tools: Bsah", "terminal"),
        ("disallowed_tools: Bash and so on", "disallowed_tools"),
        ("disallowed_tools:\nBash: true", "Bash"),
        ("tools:\n  write: false\nbash: false", "bash"),
        ("read_only: true\nread_only: false", "line 3"),
        ("tools: Read\nallowed-tools: Bash", "allowed-tools"),
        ("tools: [Read, Grep", "tools"),
        ("tools: Bash(git diff", "tools"),
        ("tools: all except Write, Bash", "disallowed_tools"),
        ("tools: ['*', '-Bash']", "-Bash"),
        ("tools: '*, Bash(ls)'", "Bash(ls)"),
        ("tools:\n  bash: maybe", "bash"),
        ("max_turns: 0", "max_turns"),
        ("token_budget: lots", "token_budget"),
        ("isolation: container", "isolation"),
        ("permissionMode: plna", "permissionMode"),
        ("permission:\n  edit: never", "permission"),
        ("hooks:\n  PreToolUse:\n    - matcher: Bash", "PreToolUse"),
        ("disable: true", "disable"),
        ("base: &b {a: 1}\n<<: *b", "<<"),
        ("x: &b [Bash]\ndisallowed_tools: *b", "disallowed_tools"),
        ("  read_only: true", "`read_only` on line 3"),
        ("read_only = true", "read_only"),
        ("read_only true", "read_only"),
        ("tools：Read", "tools"),
        ("color: red tools: Read, Grep", "tools"),
        ("notes: |\n  text\n  tools: Read", "tools"),
        ("metadata:\n  allowed_tools: [Read]", "allowed_tools"),
        ("metadata: {read_only: true}", "read_only"),
        ("---\nmodel: m\ntools: Read", "`tools` on line 5"),
    ] {
        let error = load_text(file(fields)).expect_err(fields).to_string();
        assert!(error.contains("x.md") && error.contains(named), "{fields}\n{error}");
    }
}

#[test]
fn a_file_without_sound_frontmatter_says_so() {
    let oversized = file(&format!("notes: {}", "x".repeat(70_000)));
    for (text, named) in [
        (&b"Just a persona"[..], "no frontmatter"),
        (b"", "no frontmatter"),
        (b"---\ndescription: d\nread_only: true\nPersona", "never closed"),
        (b"---\nread_only: true\n---\n", "`description` is missing"),
        (b"---\ndescription: ''\n---\n", "`description` is empty"),
        (b"---\ndescription: d\n---\nread_only: true\n", "read_only"),
        (b"---\ndescription: caf\xe9\n---\n", "UTF-8"),
        (oversized.as_bytes(), "64 KB"),
        (&[b' '; 300_000], "256 KB"),
    ] {
        let error = load_text(text).unwrap_err().to_string();
        assert!(error.contains(named), "{error}");
    }
}

#[test]
fn yaml_bombs_stay_small() {
    let mut fields = "a0: &a0 [x, x]\n".to_owned();
    for level in 1..60 {
        fields += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    }
    fields += &format!("deep: {}\nread_only: true", "[".repeat(30_000));
    let agent = load_text(file(&fields)).unwrap();
    assert!(agent.read_only);
    assert_eq!(agent.warnings.len(), 61);
}

/// Every way to add, drop or swap one character in a restricted file.
#[test]
fn no_single_slip_grants_more() {
    let clean = b"---\ndescription: d e\nread_only: true\nmodel: m\ntools: Read, Grep\n\
                  disallowed_tools: Bash\n---\nP\n";
    let mut slips = Vec::new();
    for at in 0..clean.len() - 1 {
        let (before, after) = clean.split_at(at);
        slips.extend(b" \t:\"'[{-|>x".iter().map(|&typed| [before, &[typed], after].concat()));
        slips.push([before, &after[1..]].concat());
        slips.push([before, &[after[1], after[0]], &after[2..]].concat());
    }
    let world = World::new();
    let grants_more = |text: &&Vec<u8>| {
        world.write("home/.octo/agents/x.md", text);
        world.catalog.find("x").is_ok_and(|agent| {
            let reads = |grant: &ToolGrant| ["read_file", "grep"].contains(&&*grant.tool);
            !(agent.read_only
                && agent.tools.is_some_and(|tools| tools.iter().all(reads))
                && agent.disallowed_tools.iter().any(|denial| denial.tool == "terminal"))
        })
    };
    let escaped: Vec<_> =
        slips.iter().filter(grants_more).map(|text| String::from_utf8_lossy(text)).collect();
    assert!(escaped.is_empty(), "{escaped:#?}");
}
