use octo_catalog::{Scope, parse_denial, parse_grant};

use crate::shown;

#[test]
fn scopes() {
    for (entry, tool, scope) in [
        ("Read", "read_file", None),
        ("Bash(*)", "terminal", None),
        ("Bash(git diff:*)", "terminal", Some(Scope::CommandPrefix("git diff".into()))),
        ("terminal(cargo test *)", "terminal", Some(Scope::CommandPrefix("cargo test".into()))),
        ("Bash(npm run a:b)", "terminal", Some(Scope::Command("npm run a:b".into()))),
        ("Edit(./src/**)", "edit_file", Some(Scope::Path("src/**".into()))),
        ("Edit(/src/**)", "edit_file", Some(Scope::Path("src/**".into()))),
        ("Edit(//tmp/**)", "edit_file", Some(Scope::Path("/tmp/**".into()))),
        ("edit_file(/tmp/**)", "edit_file", Some(Scope::Path("/tmp/**".into()))),
        ("WebFetch(domain:X.org)", "web_fetch", Some(Scope::Host("x.org".into()))),
    ] {
        let grant = parse_grant(entry).unwrap();
        assert_eq!((&*grant.tool, &grant.scope), (tool, &scope));
        assert_eq!(parse_grant(&grant.to_string()).unwrap(), grant);
    }
}

#[test]
fn what_cannot_be_enforced_is_an_error() {
    for entry in
        ["", "Nope", "!Bash", "Bash(", "Bash()", "Bash(* x)", "Skill(a)", "WebFetch(https://x/y)"]
    {
        assert!(parse_grant(entry).is_err(), "{entry}");
    }
}

#[test]
fn a_denied_path_is_closed_under_both_readings() {
    assert_eq!(
        shown(&parse_denial("Read(/etc/**)").unwrap()),
        "read_file(etc/**), read_file(/etc/**), grep(etc/**), grep(/etc/**)"
    );
}

#[test]
fn mcp_entries_name_a_tool_or_a_server() {
    let names = |entry| parse_grant(entry).unwrap().names("mcp__db__query");
    assert!(["mcp__db__query", "mcp__db", "mcp__db__*", "mcp__*"].into_iter().all(names));
    assert!(!["mcp__d", "mcp__db__q", "mcp__web__*", "Read"].into_iter().any(names));
}
