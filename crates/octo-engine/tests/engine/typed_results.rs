//! Children with a schema.

use octo_testkit::{Call, Step, steps};
use serde_json::{Value, json};

use crate::world::*;

fn submit(arguments: Value) -> Call {
    Call::new("submit_result", arguments)
}

fn count() -> Value {
    json!({"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}}, "required": ["n"]})
}

fn offered(world: &World) -> Value {
    let request = world.model.last("CHILD");
    request.body["tools"].as_array().unwrap().last().unwrap()["input_schema"].clone()
}

async fn run(schema: Value, child: Vec<Step>) -> (World, String) {
    let world = World::new();
    world.model.plan(ROOT, steps![spawn("CHILD").with("schema", schema)]);
    world.model.plan("CHILD", child);
    world.run().await;
    let result = world.model.last(ROOT).last_result().to_owned();
    (world, result)
}

#[tokio::test(start_paused = true)]
async fn an_invalid_result_gets_the_validators_errors_and_a_valid_one_ends_the_turn() {
    let (world, result) =
        run(count(), steps![submit(json!({"n": 0})), submit(json!({"n": 7})), "never asked"]).await;
    let request = world.model.last("CHILD");
    assert_holds(request.last_result(), &["/n", "minimum"]);
    assert_eq!((request.round, request.body.get("tool_choice")), (1, None));
    assert!(result.contains("completed") && result.ends_with(r#"{"n":7}"#), "{result}");
}

#[tokio::test(start_paused = true)]
async fn a_schema_that_is_not_an_objects_is_wrapped_with_its_definitions() {
    let schema = json!({"type": "array", "items": {"$ref": "#/$defs/word"}, "$defs": {"word": {"type": "string"}}});
    let (world, result) =
        run(schema, steps![submit(json!({"value": [1]})), submit(json!({"value": ["a"]}))]).await;
    let offered = offered(&world);
    assert_eq!(
        (&offered["properties"]["value"]["type"], &offered["$defs"]["word"]["type"]),
        (&json!("array"), &json!("string"))
    );
    assert!(result.ends_with(r#"["a"]"#), "{result}");
}

#[tokio::test(start_paused = true)]
async fn references_in_a_wrapped_schema_still_mean_what_they_did() {
    let list_of = |target| json!({"type": "array", "items": {"$ref": target}});
    let (id, word) = ("https://example.com/tree", json!({"type": "string"}));
    let trees = [
        json!({"anyOf": [word, list_of("#")]}),
        json!({"anyOf": [word, {"type": "array", "items": list_of("#/anyOf/0")}]}),
        json!({"anyOf": [word, {"$ref": "#/$defs/enum"}], "$defs": {"enum": list_of("#")}}),
        json!({"$anchor": "tree", "anyOf": [word, list_of("#tree")]}),
        json!({"$id": id, "anyOf": [word, {"$ref": "#/$defs/l"}], "$defs": {"l": list_of(id)}}),
        json!({"type": "array", "items": {"$id": id, "anyOf": [word, list_of("#")]}}),
    ];
    let trees = trees.map(|schema| (schema, json!([["a"]]), json!([{"value": "a"}])));
    let data = (json!({"const": {"$ref": "#"}}), json!({"$ref": "#"}), json!({}));
    for (schema, good, bad) in trees.into_iter().chain([data]) {
        let (good, bad) = (json!({"value": good}), json!({"value": bad}));
        let (world, result) = run(schema, steps![submit(good.clone())]).await;
        let offered = offered(&world);
        assert!(jsonschema::is_valid(&offered, &good), "{offered}");
        assert!(!jsonschema::is_valid(&offered, &bad), "{offered}");
        assert!(result.ends_with(&good["value"].to_string()), "{result}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_child_that_never_submits_is_reminded_once_then_is_incomplete() {
    let (world, result) = run(count(), steps!["IT-IS-SEVEN", "as I said"]).await;
    assert_holds(&world.model.last("CHILD").news(), &["submit_result"]);
    assert_eq!(world.model.sent("CHILD").len(), 2);
    assert_holds(&result, &["incomplete", "no result", "IT-IS-SEVEN"]);
}

#[tokio::test(start_paused = true)]
async fn a_bad_schema_or_one_that_points_elsewhere_starts_no_child() {
    for schema in [json!({"type": "wordy"}), json!({"$ref": "file:///nowhere/schema.json"})] {
        let (world, result) = run(schema, Vec::new()).await;
        assert_holds(&result, &["not a usable JSON Schema"]);
        assert_eq!(world.model.sent("CHILD").len(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_is_kept_when_a_late_message_makes_the_turn_end_badly() {
    let world = World::new();
    world.model.plan(ROOT, steps![spawn("CHILD").with("schema", count())]);
    let slow = Step::after(secs(10), submit(json!({"n": 7})));
    world.model.plan("CHILD", steps![slow, "I did submit it", "as I said"]);
    let session = world.start().await;
    wait(5).await;
    say(&session, 1, "one more thing").await;
    world.settle(&session).await;
    assert_holds(world.model.last(ROOT).last_result(), &[r#"{"n":7}"#]);
}
