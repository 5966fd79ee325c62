//! Typed results: the `submit_result` tool of a child that was given a JSON Schema.

use jsonschema::Validator;
use octo_model::ToolSpec;
use octo_protocol::{Call, Facts, text};
use octo_tools::Output;
use serde_json::{Value, json};

pub const TOOL: &str = "submit_result";
const SCHEMA_BYTES: usize = 64 * 1024;
const ERRORS_SHOWN: usize = 10;

/// Fails for a schema that could not be checked against.
pub fn tool(schema: &Value) -> Result<ToolSpec, String> {
    if schema.to_string().len() > SCHEMA_BYTES {
        return Err("`schema` is over 64 KB. Ask for less, or for a file.".into());
    }
    validator(schema)?;
    let mut parameters = schema.clone();
    if is_wrapped(schema) {
        parameters =
            json!({"type": "object", "properties": {"value": parameters}, "required": ["value"]});
        // References to definitions start at the root.
        for key in ["$defs", "definitions"] {
            if let Some(definitions) = parameters["properties"]["value"]
                .as_object_mut()
                .and_then(|it| it.shift_remove(key))
            {
                parameters[key] = definitions;
            }
        }
    }
    let description =
        "Hand in your result, which ends your work. The parent gets this and not your messages.";
    Ok(ToolSpec { name: TOOL.into(), description: description.into(), parameters })
}

pub fn submit(schema: &Value, call: &Call) -> Output {
    match checked(schema, &call.arguments) {
        Ok(value) => Output {
            facts: Facts { submitted: Some(value.to_string()), ..Facts::default() },
            ..Output::ok("Accepted.")
        },
        Err(why) => Output::error(format!("Not accepted. Mend this and call {TOOL} again:\n{why}")),
    }
}

fn checked(schema: &Value, arguments: &str) -> Result<Value, String> {
    let mut value: Value =
        serde_json::from_str(arguments).map_err(|error| format!("not valid JSON: {error}"))?;
    if is_wrapped(schema) {
        value = value.get_mut("value").map(Value::take).ok_or("the argument `value` is missing")?;
    }
    let validator = validator(schema)?;
    let errors = validator.iter_errors(&value).take(ERRORS_SHOWN).map(|error| {
        let place = error.instance_path().to_string();
        format!(
            "{}: {}",
            if place.is_empty() { "/" } else { &place },
            text::one_line(&error.to_string(), 300)
        )
    });
    let errors: Vec<_> = errors.collect();
    if errors.is_empty() { Ok(value) } else { Err(errors.join("\n")) }
}

fn validator(schema: &Value) -> Result<Validator, String> {
    jsonschema::validator_for(schema)
        .map_err(|error| format!("`schema` is not a usable JSON Schema: {error}"))
}

/// Providers take only a plain object at the root of a tool's schema.
fn is_wrapped(schema: &Value) -> bool {
    schema["type"] != "object"
        || ["anyOf", "oneOf", "allOf"].iter().any(|key| schema.get(key).is_some())
}
