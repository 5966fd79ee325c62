use serde_json::{Map, Value, json};

fn portable(schema: Value) -> Value {
    super::portable(schema.as_object().expect("an object"))
}

fn property(schema: Value) -> Value {
    portable(json!({"properties": {"a": schema}}))["properties"]["a"].take()
}

#[test]
fn the_root_is_always_a_plain_object() {
    let empty = json!({"type": "object", "properties": {}});
    assert_eq!(portable(json!({"$schema": "x", "required": ["gone"], "properties": 3})), empty);
    let variant =
        |name: &str| json!({"properties": {name: {"type": "string"}}, "required": [name]});
    let either = portable(json!({"oneOf": [variant("id"), variant("url")]}));
    assert_eq!(either["properties"], json!({"id": {"type": "string"}, "url": {"type": "string"}}));
    assert_eq!(either.get("required"), None);
    assert_eq!(
        portable(json!({"allOf": [variant("a"), variant("b")]}))["required"],
        json!(["a", "b"])
    );
}

#[test]
fn what_is_dropped_is_told_in_words() {
    let cases = json!([
        [
            {"type": "integer", "description": "Size", "minimum": 1, "maximum": 9007199254740991_u64},
            {"type": "integer", "description": "Size (minimum: 1)"}
        ],
        [{"anyOf": [{"type": "string"}, {"type": "null"}], "default": null}, {"type": "string"}],
        [{"type": ["null", "array"]}, {"type": "array", "items": {}}],
        [{"oneOf": [{"const": "a"}, {"const": "b"}]}, {"type": "string", "enum": ["a", "b"]}],
        [{"anyOf": [{"const": "a"}, {"type": "string"}]}, {"type": "string"}],
        [{"type": "number", "enum": [1, 2]}, {"type": "number", "description": "(one of [1,2])"}],
        [
            {"anyOf": [{"type": "string"}, {"type": "number"}]},
            {"description": r#"One of [{"type":"string"},{"type":"number"}]"#}
        ],
        [{"$ref": "https://example.org/schema"}, {}],
        [true, {}]
    ]);
    for case in cases.as_array().into_iter().flatten() {
        assert_eq!(property(case[0].clone()), case[1]);
    }
}

#[test]
fn references_are_inlined_within_bounds() {
    let node = json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}});
    let list = portable(json!({"$ref": "#/$defs/node", "$defs": {"node": node}}));
    assert_eq!(list["properties"]["next"]["type"], "object");

    let level = |level: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        let properties = Map::from_iter((0..200).map(|name| (name.to_string(), next.clone())));
        (level.to_string(), json!({"properties": properties}))
    };
    let wide = portable(json!({"$ref": "#/$defs/0", "$defs": Map::from_iter((0..20).map(level))}));
    assert!(wide.to_string().len() < 100_000);
}
