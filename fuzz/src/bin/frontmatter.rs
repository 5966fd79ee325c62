//! Input: a byte that picks a restriction, and an agent file with a `§` where that line goes.

#![no_main]

use std::fs;
use std::sync::LazyLock;

use octo_catalog::{AgentType, Catalog, Isolation, Places};

type Holds = fn(&AgentType) -> bool;

/// Lists are in brackets, since an indented line may rightly continue a bare one.
const RESTRICTIONS: [(&str, Holds); 8] = [
    ("read_only: true", |agent| agent.read_only),
    ("permissionMode: plan", |agent| agent.read_only),
    ("tools: [Read]", |agent| {
        agent.tools.as_ref().is_some_and(|all| all.iter().all(|grant| grant.tool == "read_file"))
    }),
    ("disallowed_tools: [Bash]", denies_terminal),
    ("permission: {bash: deny}", denies_terminal),
    ("max_turns: 3", |agent| agent.max_turns.is_some_and(|turns| turns <= 3)),
    ("token_budget: 9", |agent| agent.token_budget == Some(9)),
    ("isolation: worktree", |agent| agent.isolation == Some(Isolation::Worktree)),
];

/// Each spelling of those fields holds one of these.
const FIELD_PARTS: [&str; 7] = ["readonly", "mode", "tool", "permission", "max", "token", "isol"];

fn denies_terminal(agent: &AgentType) -> bool {
    agent.disallowed_tools.iter().any(|denial| denial.tool == "terminal" && denial.scope.is_none())
        || agent.tools.as_ref().is_some_and(|all| all.iter().all(|grant| grant.tool != "terminal"))
}

/// Its home is the working folder, which `run` makes for it.
static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let home = std::env::current_dir().expect("a working folder");
    fs::create_dir_all(home.join(".octo/agents")).expect("a folder for agents");
    let project = home.join("project");
    Catalog::new(Places { cwd: project.clone(), project, octo_home: home.join(".octo"), home })
});

fn load(text: &str) -> Option<AgentType> {
    let path = CATALOG.places().octo_home.join("agents/x.md");
    fs::write(&path, text).expect("a file");
    let agent = CATALOG.find("x").ok();
    // Overwriting it would flush it to disk.
    fs::remove_file(path).expect("the file");
    agent
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choice, text)) = input.split_first() else { return };
    let text = String::from_utf8_lossy(text);
    let Some((before, after)) = text.split_once('§') else { return drop(load(&text)) };
    let choice = usize::from(*choice);
    let (line, holds) = RESTRICTIONS[choice % RESTRICTIONS.len()];
    let end = ["\n", "\r\n", "\r"][choice / RESTRICTIONS.len() % 3];
    // An indented line is prose where its field is set as well.
    let letters = text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let may_slip = choice >= 128 && !FIELD_PARTS.iter().any(|part| letters.contains(part));
    let indent = if may_slip { "  " } else { "" };
    let file = format!("{before}{end}{indent}{line}{end}{after}");
    // Below the frontmatter, the line may be prose.
    let in_frontmatter = before.matches("---").count() == 1;
    if let Some(agent) = load(&file).filter(|_| in_frontmatter) {
        assert!(holds(&agent), "`{line}` was lost from {file:?}");
    }
});
