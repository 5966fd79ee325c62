//! Input: a command line. It is never run.

#![no_main]

mod reference;
#[path = "../../../../crates/octo-tools/src/policy/shell.rs"]
mod shell;

use octo_catalog::Scope;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(script) = str::from_utf8(input) else { return };
    let prefix = |words: &str| Scope::CommandPrefix(words.to_owned());
    let scopes = [prefix("ls"), prefix("git commit"), Scope::Command("make all".to_owned())];
    let is_allowed = |words: &Vec<String>| {
        words[0] == "ls" || starts(words, ["git", "commit"]) || words == &["make", "all"]
    };
    let (line, commands) = (shell::Line::parse(script), reference::commands(script));
    if line.is_covered_by(&scopes) {
        let allowed = commands.as_ref().is_some_and(|all| all.iter().all(is_allowed));
        assert!(allowed, "{script:?} is covered, but runs {commands:?}");
    }
    let denied = line.may_run("git push");
    if commands.iter().flatten().any(|words| starts(words, ["git", "push"])) {
        assert!(denied, "{script:?} escapes a deny rule");
    }
    line.prefix_to_remember(&scopes);
});

fn starts(words: &[String], prefix: [&str; 2]) -> bool {
    words.get(..2).is_some_and(|start| start == prefix)
}
