//! The frontmatter fields of an agent file, under all their spellings.

use crate::text::{fold, resembles};

#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    Description,
    Model,
    Provider,
    ReadOnly,
    Tools,
    DisallowedTools,
    MaxTurns,
    TokenBudget,
    Isolation,
    /// Another agent's mode, one of which means read-only.
    PermissionMode,
    /// opencode's map from tools to `allow`, `ask` or `deny`.
    Permission,
    Hooks,
    Disable,
    /// Common, and of no consequence here.
    Cosmetic,
}

/// Folded spellings, after the one to suggest.
const KEYS: &[(Key, &str, &[&str])] = &[
    (Key::Description, "description", &["description"]),
    (Key::Model, "model", &["model"]),
    (Key::Provider, "provider", &["provider"]),
    (Key::ReadOnly, "read_only", &["readonly"]),
    (Key::Tools, "tools", &["tools", "tool", "allowedtools", "allowtools"]),
    (
        Key::DisallowedTools,
        "disallowed_tools",
        &["disallowedtools", "deniedtools", "denytools", "blockedtools", "excludetools"],
    ),
    (Key::MaxTurns, "max_turns", &["maxturns", "maxsteps"]),
    (Key::TokenBudget, "token_budget", &["tokenbudget"]),
    (Key::Isolation, "isolation", &["isolation"]),
    (Key::PermissionMode, "permissionMode", &["permissionmode", "approvalmode", "sandboxmode"]),
    (Key::Permission, "permission", &["permission", "permissions"]),
    (Key::Hooks, "hooks", &["hooks"]),
    (Key::Disable, "disable", &["disable", "disabled"]),
    (Key::Cosmetic, "name", &["name", "color", "colour"]),
];

impl Key {
    pub fn of(name: &str) -> Option<Self> {
        let name = fold(name);
        KEYS.iter().find(|(.., spellings)| spellings.contains(&name.as_str())).map(|row| row.0)
    }

    /// Whether losing this field would give the agent more than its author meant it to have.
    pub fn restricts(self) -> bool {
        use Key::{Cosmetic, Description, Disable, Hooks, Model, Provider};
        !matches!(self, Description | Model | Provider | Hooks | Disable | Cosmetic)
    }
}

/// The restriction that an unknown field may have been meant as.
pub fn intended_restriction(name: &str) -> Option<&'static str> {
    const HINTS: [(&str, &str); 9] = [
        ("readonly", "read_only"),
        ("sandbox", "read_only"),
        ("disallow", "disallowed_tools"),
        ("deny", "disallowed_tools"),
        ("denied", "disallowed_tools"),
        ("forbid", "disallowed_tools"),
        ("allow", "tools"),
        ("tools", "tools"),
        ("permission", "permission"),
    ];
    let name = fold(name);
    let mut restrictions = KEYS.iter().filter(|(key, ..)| key.restricts());
    // `tool` is itself a slip; a second one would reach words such as `cool`.
    let is_near = |known: &&str| *known != "tool" && resembles(&name, known);
    let misspelt = restrictions.find(|(.., spellings)| spellings.iter().any(is_near));
    let hinted = || HINTS.iter().find(|(part, _)| name.contains(part)).map(|hint| hint.1);
    misspelt.map(|row| row.1).or_else(hinted)
}

/// Like [`Key::of`], for restrictions alone, misspelt ones included.
pub fn restriction(name: &str) -> Option<Key> {
    Key::of(name).or_else(|| Key::of(intended_restriction(name)?)).filter(|key| key.restricts())
}
