//! Rewrites a JSON Schema with the keywords that every provider takes: `type`, `properties`,
//! `required`, `items`, `enum` and `description`. What else it says goes into descriptions, and
//! the server still checks the call against its own schema.

#[cfg(test)]
mod tests;

use std::collections::HashSet;

use serde_json::{Map, Value, json};

type Object = Map<String, Value>;

const DEEPEST: usize = 12;
/// References can make a small schema stand for a huge one.
const MOST_BYTES: usize = 60_000;
const DESCRIPTION_BYTES: usize = 2000;
const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];
const TOLD_IN_WORDS: [&str; 10] = [
    "default",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "maxLength",
    "minItems",
    "maxItems",
];

/// The result is an object's schema, with `properties`.
pub fn portable(schema: &Object) -> Value {
    let root = Value::Object(schema.clone());
    let mut rewriter = Rewriter { root: &root, bytes_left: MOST_BYTES, open: vec!["#"] };
    let mut schema = rewriter.rewrite(&root, 0);
    schema.retain(|keyword, _| matches!(keyword.as_str(), "properties" | "required"));
    schema.entry("properties").or_insert_with(|| json!({}));
    schema.shift_insert(0, "type".into(), "object".into());
    schema.into()
}

pub fn shortened(text: &str) -> String {
    match text.trim() {
        text if text.len() <= DESCRIPTION_BYTES => text.into(),
        text => format!("{}...", &text[..text.floor_char_boundary(DESCRIPTION_BYTES)]),
    }
}

struct Rewriter<'a> {
    root: &'a Value,
    /// Roughly. Once it is spent, inner schemas are given in outline.
    bytes_left: usize,
    /// The references that are being followed.
    open: Vec<&'a str>,
}

impl<'a> Rewriter<'a> {
    fn rewrite(&mut self, schema: &'a Value, depth: usize) -> Object {
        let mut result = outline(schema);
        self.bytes_left = self.bytes_left.saturating_sub(json!(result).to_string().len() + 16);
        if depth < DEEPEST && self.bytes_left > 0 {
            self.descend(schema, depth + 1, &mut result);
        }
        let mut notes = Vec::from_iter(TOLD_IN_WORDS.iter().filter_map(|&keyword| {
            // Generators give an integer without bounds those of JavaScript's.
            let is_real = |value: &&Value| {
                !value.is_null() && value.as_f64().is_none_or(|number| number.abs() < 9e15)
            };
            Some(format!("{keyword}: {}", schema.get(keyword).filter(is_real)?))
        }));
        if let Some(values) = choices(schema).filter(|_| !result.contains_key("enum")) {
            notes.push(format!("one of {}", json!(values)));
        }
        if schema["type"]
            .as_array()
            .is_some_and(|types| types.iter().filter(|t| *t != "null").count() > 1)
        {
            notes.push(format!("types: {}", schema["type"]));
        }
        if !notes.is_empty() {
            note(&mut result, &format!("({})", notes.join(", ")));
        }
        if result.get("type").is_some_and(|kind| kind == "array") {
            result.entry("items").or_insert_with(|| json!({}));
        }
        result
    }

    fn descend(&mut self, schema: &'a Value, depth: usize, result: &mut Object) {
        if let Some(properties) = schema["properties"].as_object() {
            let rewrite =
                |(name, inner): (&String, _)| (name.clone(), self.rewrite(inner, depth).into());
            result.insert(
                "properties".into(),
                Value::Object(properties.iter().map(rewrite).collect()),
            );
        }
        if schema["items"].is_object() {
            result.insert("items".into(), self.rewrite(&schema["items"], depth).into());
        } else if let Some(tuple) = schema["prefixItems"].as_array().or(schema["items"].as_array())
        {
            let tuple: Vec<_> = tuple.iter().map(|item| self.rewrite(item, depth)).collect();
            note(result, &format!("In order: {}", json!(tuple)));
        }
        if schema["additionalProperties"].as_object().is_some_and(|values| !values.is_empty()) {
            let values = self.rewrite(&schema["additionalProperties"], depth);
            note(result, &format!("Any keys, with values of {}", json!(values)));
        }
        if let Some(reference) = schema["$ref"].as_str() {
            let target = self.follow(reference, depth);
            merge(result, target);
        }
        for part in schema["allOf"].as_array().into_iter().flatten() {
            merge(result, self.rewrite(part, depth));
        }
        let variants = ["anyOf", "oneOf"].iter().flat_map(|key| schema[key].as_array()).flatten();
        let variants = variants.filter(|variant| variant["type"] != "null");
        let variants: Vec<_> = variants.map(|variant| self.rewrite(variant, depth)).collect();
        merge(result, union(variants));
        let required = schema["required"].as_array().into_iter().flatten();
        let properties = result.get("properties").unwrap_or(&Value::Null);
        let exists =
            |name: &&Value| name.as_str().is_some_and(|name| properties.get(name).is_some());
        let required: Vec<_> = required.filter(exists).collect();
        if !required.is_empty() {
            merge(result, Object::from_iter([("required".into(), json!(required))]));
        }
    }

    /// A reference is never fetched, and one that leads back gives only its type.
    fn follow(&mut self, reference: &'a str, depth: usize) -> Object {
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let Some(target) = target else { return Object::new() };
        if self.open.contains(&reference) {
            let mut again = outline(target);
            note(&mut again, "(nests like the one around it)");
            return again;
        }
        self.open.push(reference);
        let rewritten = self.rewrite(target, depth);
        self.open.pop();
        rewritten
    }
}

/// A schema's own type, description and choices.
fn outline(schema: &Value) -> Object {
    let choices = choices(schema).unwrap_or_default();
    let are_strings = !choices.is_empty() && choices.iter().all(|choice| choice.is_string());
    let stated = schema["type"].as_array().into_iter().flatten().chain([&schema["type"]]);
    let kind = stated.filter_map(Value::as_str).find(|kind| TYPES.contains(kind));
    let kind = kind
        .or(schema.get("properties").and(Some("object")))
        .or(schema.get("items").and(Some("array")))
        .or(are_strings.then_some("string"));
    let mut result = Object::from_iter(kind.map(|kind| ("type".into(), kind.into())));
    if let Some(description) = schema["description"].as_str() {
        note(&mut result, description);
    }
    if are_strings && kind == Some("string") {
        result.insert("enum".into(), json!(choices));
    }
    result
}

fn choices(schema: &Value) -> Option<Vec<&Value>> {
    let listed = schema["enum"].as_array().map(Vec::as_slice);
    let values = listed.or(schema.get("const").map(std::slice::from_ref))?;
    Some(values.iter().filter(|value| !value.is_null()).collect())
}

fn note(schema: &mut Object, text: &str) {
    let before = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    let description = shortened(&format!("{before} {text}"));
    schema.insert("description".into(), description.into());
}

/// Adds what `other` says to `schema`, which wins where they differ.
fn merge(schema: &mut Object, other: Object) {
    for (keyword, value) in other {
        match (schema.get_mut(&keyword), value) {
            (None, value) => _ = schema.insert(keyword, value),
            (Some(Value::Array(ours)), Value::Array(theirs)) => {
                let known: HashSet<_> = ours.iter().cloned().collect();
                ours.extend(theirs.into_iter().filter(|value| !known.contains(value)));
            }
            (Some(Value::Object(ours)), Value::Object(theirs)) => merge(ours, theirs),
            (Some(ours), Value::String(theirs)) if keyword == "description" && *ours != theirs => {
                note(schema, &theirs);
            }
            _ => {}
        }
    }
}

/// One schema that takes whatever any variant does.
fn union(mut variants: Vec<Object>) -> Object {
    if variants.len() <= 1 {
        return variants.pop().unwrap_or_default();
    }
    let mut result = Object::new();
    let kinds: Vec<_> = variants.iter().map(|variant| variant.get("type")).collect();
    if kinds.iter().any(|kind| *kind != kinds[0]) {
        note(&mut result, &format!("One of {}", json!(variants)));
        return result;
    }
    let required = |variant: &Object| variant.get("required").cloned().unwrap_or(json!([]));
    let each: Vec<_> = variants.iter().map(required).collect();
    let all_list_choices = variants.iter().all(|variant| variant.contains_key("enum"));
    variants.into_iter().for_each(|variant| merge(&mut result, variant));
    if !all_list_choices {
        result.shift_remove("enum");
    }
    if each.iter().any(|required| *required != each[0]) {
        result.shift_remove("required");
        note(&mut result, &format!("Give one of these sets of fields: {}", json!(each)));
    }
    result
}
