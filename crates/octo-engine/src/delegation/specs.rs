//! How the delegation tools are described to the model.

use std::borrow::Cow;
use std::sync::LazyLock;

use octo_model::ToolSpec;
use serde_json::json;

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Spawn,
    Send,
    Status,
    Kill,
    Apply,
    Workflow,
}

/// In the order of the file.
const VERBS: [Verb; 6] =
    [Verb::Spawn, Verb::Send, Verb::Status, Verb::Kill, Verb::Apply, Verb::Workflow];

static SPECS: LazyLock<[ToolSpec; VERBS.len()]> = LazyLock::new(|| {
    let file = include_str!("../../prompts/delegation-tools.json");
    let mut specs: [ToolSpec; VERBS.len()] =
        serde_json::from_str(file).expect("the snapshot tests parse this file");
    specs[Verb::Workflow as usize].description = octo_workflow::GUIDE.into();
    specs
});

impl Verb {
    pub fn named(name: &str) -> Option<Self> {
        VERBS.into_iter().find(|verb| SPECS[*verb as usize].name == name)
    }

    /// The spec to parse calls by. A missing type passes, to get the list of types in its error.
    pub fn lenient_spec(self) -> Cow<'static, ToolSpec> {
        let mut spec = Cow::Borrowed(&SPECS[self as usize]);
        if self == Self::Spawn {
            spec.to_mut().parameters["required"] = json!(["prompt"]);
        }
        spec
    }
}

pub fn specs() -> &'static [ToolSpec] {
    &*SPECS
}

/// For a caller that has neither octo's system prompt nor its notices.
pub fn outside_specs(types: &str) -> Vec<ToolSpec> {
    let mut specs = SPECS[..Verb::Workflow as usize].to_vec();
    let spawn = &mut specs[Verb::Spawn as usize];
    spawn.description = format!("{}\n{types}", include_str!("../../prompts/outside.md"));
    let properties = &mut spawn.parameters["properties"];
    properties["subagent_type"]["description"] = json!("One of the types listed above");
    properties["run_in_background"]["description"] = json!("Return its id at once");
    let status = &mut specs[Verb::Status as usize];
    status.description =
        "What one sub-agent, or each, is doing now, and the reports of background \
        ones that have ended. With the agent_id of a finished one, its last report again."
            .into();
    status.parameters["properties"]["wait"] = json!({
        "type": "number",
        "description": "Seconds to wait for that sub-agent, or any background one, to end. \
            Stay below your limit for a tool call; 50 is usually safe",
    });
    specs
}

pub fn offers(name: &str) -> bool {
    Verb::named(name).is_some()
}

/// Whether a call only looks at the children, whose reports come unasked.
pub fn polls(name: &str) -> bool {
    Verb::named(name) == Some(Verb::Status)
}

/// Whether a call changes the project's files itself.
pub fn writes(name: &str) -> bool {
    Verb::named(name) == Some(Verb::Apply)
}
