//! A tool's arguments: their schema, and reading what a model wrote for them.

use octo_model::{Call, ToolSpec};
use octo_protocol::text::one_line;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// Each argument is a name, which ends in `?` if it is optional, a JSON type and a description,
/// which may be empty.
pub fn tool_spec(name: &str, description: &str, arguments: &[(&str, &str, &str)]) -> ToolSpec {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for &(name, kind, about) in arguments {
        let schema = match about {
            "" => json!({"type": kind}),
            _ => json!({"type": kind, "description": about}),
        };
        properties.insert(name.trim_end_matches('?').into(), schema);
        required.extend(Some(name).filter(|name| !name.ends_with('?')));
    }
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    ToolSpec { name: name.into(), description: description.into(), parameters }
}

/// Reads a call's arguments. Null counts as absent, and a value of the wrong type is converted
/// where its meaning is plain ("5" for 5). The error says how to mend the call.
pub fn parse_arguments<T: DeserializeOwned>(call: &Call, spec: &ToolSpec) -> Result<T, String> {
    let parsed = mended(&call.arguments, &spec.parameters)
        .and_then(|arguments| serde_json::from_value(arguments).map_err(|cause| cause.to_string()));
    parsed.map_err(|fault| {
        let (name, fault) = (&spec.name, one_line(&fault, 300));
        format!("Bad arguments for {name}: {fault}. It takes {}.", usage(&spec.parameters))
    })
}

/// The error is a clause about the arguments.
pub fn parse_object(text: &str) -> Result<Map<String, Value>, String> {
    let text = if text.trim().is_empty() { "{}" } else { text };
    let value = serde_json::from_str(text).map_err(|cause| format!("not valid JSON ({cause})"))?;
    match convert(value, "object") {
        Ok(Value::Object(given)) => Ok(given),
        _ => Err("they must be one JSON object".into()),
    }
}

fn mended(text: &str, schema: &Value) -> Result<Value, String> {
    let given = parse_object(text)?;
    let mut arguments = Map::new();
    for (name, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
        match schema["properties"].get(&name) {
            Some(property) => {
                let kind = property["type"].as_str().unwrap_or_default();
                let wrong = |value| format!("`{name}` must be of type {kind}, not {value}");
                let value = convert(value, kind).map_err(wrong)?;
                arguments.insert(name, value);
            }
            // Models label calls out of habit. Any other stray argument was meant to do something.
            None if name == "description" => {}
            None => return Err(format!("there is no argument `{name}`")),
        }
    }
    match required(schema).find(|name| !arguments.contains_key(*name)) {
        Some(name) => Err(format!("`{name}` is missing")),
        None => Ok(arguments.into()),
    }
}

/// Gives the value back as the error if it can't be read as a `kind`.
fn convert(value: Value, kind: &str) -> Result<Value, Value> {
    match (kind, &value) {
        ("string", Value::String(_))
        | ("number", Value::Number(_))
        | ("boolean", Value::Bool(_))
        | ("array", Value::Array(_))
        | ("object", Value::Object(_))
        | ("", _) => Ok(value),
        ("integer", Value::Number(number)) => match number.as_f64() {
            _ if !number.is_f64() => Ok(value),
            Some(float) if float.fract() == 0.0 => Ok((float as i64).into()),
            _ => Err(value),
        },
        ("string", Value::Number(_) | Value::Bool(_)) => Ok(value.to_string().into()),
        ("boolean", Value::String(text)) => {
            text.trim().to_lowercase().parse().map(Value::Bool).map_err(|_| value)
        }
        ("array", Value::String(text)) if !text.trim_start().starts_with('[') => {
            Ok(text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect())
        }
        (_, Value::String(text)) => match serde_json::from_str(text) {
            Ok(Value::String(_)) | Err(_) => Err(value),
            Ok(inner) => convert(inner, kind),
        },
        _ => Err(value),
    }
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn usage(schema: &Value) -> String {
    let describe = |(name, property): (&String, &Value)| {
        let need = if required(schema).any(|other| other == name) { ", required" } else { "" };
        format!("{name} ({}{need})", property["type"].as_str().unwrap_or("any type"))
    };
    let all: Vec<_> =
        schema["properties"].as_object().into_iter().flatten().map(describe).collect();
    if all.is_empty() { "no arguments".into() } else { all.join(", ") }
}
