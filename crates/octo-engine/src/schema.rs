//! Typed results: the `submit_result` tool of a child that was given a JSON Schema.

use jsonschema::Validator;
use octo_model::ToolSpec;
use octo_protocol::{Call, Facts, text};
use octo_tools::Output;
use serde_json::{Value, json};

pub const TOOL: &str = "submit_result";
const SCHEMA_BYTES: usize = 64 * 1024;
const ERRORS_SHOWN: usize = 10;
/// Providers look for these at the root of a tool's schema.
const ROOT_KEYWORDS: [&str; 3] = ["$schema", "$defs", "definitions"];

/// Fails for a schema that could not be checked against.
pub fn tool(schema: &Value) -> Result<ToolSpec, String> {
    if schema.to_string().len() > SCHEMA_BYTES {
        return Err("`schema` is over 64 KB. Ask for less, or for a file.".into());
    }
    validator(schema)?;
    let parameters = if is_wrapped(schema) { wrap(schema.clone()) } else { schema.clone() };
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

/// The schema of an object whose `value` fits `schema`.
fn wrap(mut schema: Value) -> Value {
    let mut wrapper = json!({"type": "object", "properties": {}, "required": ["value"]});
    // Under an id of its own, references would not reach the definitions at the root.
    let id = schema.as_object_mut().and_then(|schema| schema.shift_remove("$id"));
    let id = id.as_ref().and_then(Value::as_str).unwrap_or_default();
    redirect_references(&mut schema, id.trim_end_matches('#'));
    for keyword in ROOT_KEYWORDS {
        if let Some(value) = schema.as_object_mut().and_then(|it| it.shift_remove(keyword)) {
            wrapper[keyword] = value;
        }
    }
    wrapper["properties"]["value"] = schema;
    wrapper
}

/// Makes the references into the schema called `id` follow it to its place in the wrapper.
fn redirect_references(schema: &mut Value, id: &str) {
    let keywords = match schema {
        Value::Array(all) => return all.iter_mut().for_each(|it| redirect_references(it, id)),
        // References under another id start there.
        _ if schema["$id"].as_str().is_some_and(|other| !other.starts_with('#')) => return,
        Value::Object(keywords) => keywords,
        _ => return,
    };
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("$ref", Value::String(target)) => {
                if let Some(moved) = redirected(target, id) {
                    *target = moved;
                }
            }
            // These hold data.
            ("const" | "default" | "enum" | "examples", _) => {}
            // These hold names, which may look like keywords.
            (
                "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs"
                | "definitions",
                Value::Object(named),
            ) => named.values_mut().for_each(|it| redirect_references(it, id)),
            (_, inner) => redirect_references(inner, id),
        }
    }
}

fn redirected(target: &str, id: &str) -> Option<String> {
    let (document, fragment) = target.split_once('#').unwrap_or((target, ""));
    let stays = match fragment.split('/').nth(1) {
        Some(keyword) => ROOT_KEYWORDS.contains(&keyword),
        // An anchor is found wherever it is.
        None => !fragment.is_empty(),
    };
    let start = if stays { "#" } else { "#/properties/value" };
    (document.is_empty() || document == id).then(|| format!("{start}{fragment}"))
}
