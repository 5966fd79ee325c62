//! How the delegation tools are described to the model.

use std::sync::LazyLock;

use octo_model::ToolSpec;

#[derive(Clone, Copy)]
pub enum Verb {
    Spawn,
    Send,
    Status,
    Kill,
}

/// In the order of the file.
const VERBS: [Verb; 4] = [Verb::Spawn, Verb::Send, Verb::Status, Verb::Kill];

static SPECS: LazyLock<[ToolSpec; VERBS.len()]> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../prompts/delegation-tools.json"))
        .expect("the snapshot tests parse this file")
});

impl Verb {
    pub fn named(name: &str) -> Option<Self> {
        VERBS.into_iter().find(|verb| verb.spec().name == name)
    }

    pub fn spec(self) -> &'static ToolSpec {
        &SPECS[self as usize]
    }
}

pub fn specs() -> &'static [ToolSpec] {
    &*SPECS
}

pub fn offers(name: &str) -> bool {
    Verb::named(name).is_some()
}
