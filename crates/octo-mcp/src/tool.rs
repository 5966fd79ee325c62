//! A server's tool, as a model is shown it.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Map, Value};

use crate::{names, schema, server_prefix};

pub struct RemoteTool {
    /// `mcp__SERVER__TOOL`, made portable.
    pub name: String,
    /// The server's name for it.
    pub original: String,
    pub description: String,
    pub parameters: Value,
    pub read_only: bool,
    /// The server says outright that the tool reaches an open world, such as the web.
    pub open_world: bool,
    /// The server's name for each argument, by the portable one.
    arguments: HashMap<String, String>,
}

impl RemoteTool {
    /// Sorted by name, since a server's order may change from run to run.
    pub(crate) fn all(server: &str, tools: Vec<rmcp::model::Tool>) -> Vec<Self> {
        let tools: BTreeMap<_, _> = tools.iter().map(|tool| (&*tool.name, tool)).collect();
        let originals: Vec<_> = tools.keys().copied().collect();
        let names = names::portable(&format!("{}__", server_prefix(server)), &originals);
        names.into_iter().zip(tools.values()).map(|(name, tool)| Self::new(name, tool)).collect()
    }

    fn new(name: String, tool: &rmcp::model::Tool) -> Self {
        let mut parameters = schema::portable(&tool.input_schema);
        let hints = tool.annotations.as_ref();
        let description = tool.description.as_deref().or(tool.title.as_deref());
        let description = description.filter(|text| !text.trim().is_empty());
        Self {
            name,
            original: tool.name.to_string(),
            description: schema::shortened(description.unwrap_or(&tool.name)),
            read_only: hints.is_some_and(|hints| hints.read_only_hint == Some(true)),
            open_world: hints.is_some_and(|hints| hints.open_world_hint == Some(true)),
            arguments: rename_arguments(&mut parameters),
            parameters,
        }
    }

    /// A call's arguments under the server's names.
    pub(crate) fn restore(&self, arguments: Map<String, Value>) -> Map<String, Value> {
        let restore = |(name, value)| (self.arguments.get(&name).cloned().unwrap_or(name), value);
        arguments.into_iter().map(restore).collect()
    }
}

/// Some providers refuse a request with an argument such as `$filter` or `ids[]`.
fn rename_arguments(schema: &mut Value) -> HashMap<String, String> {
    let Value::Object(properties) = schema["properties"].take() else { return HashMap::new() };
    let originals: Vec<_> = properties.keys().map(String::as_str).collect();
    let names = names::portable("", &originals);
    let portable: HashMap<_, _> = properties.keys().cloned().zip(names.clone()).collect();
    schema["properties"] = Map::from_iter(names.into_iter().zip(properties.into_values())).into();
    for name in schema.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
        *name = name.as_str().and_then(|name| portable.get(name)).cloned().into();
    }
    portable.into_iter().filter(|(old, new)| old != new).map(|(old, new)| (new, old)).collect()
}
