//! Streams as servers write them.

use serde_json::{Value, json};

use crate::fake::{MESSAGES, RESPONSES};

pub const FIRST: &str = r#"{"pattern":"né"}"#;
pub const DONE: &str = "data: [DONE]\n\n";

pub fn sse(events: impl IntoIterator<Item = Value>) -> String {
    let name = |event: &Value| {
        event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default()
    };
    events.into_iter().map(|event| format!("{}data: {event}\n\n", name(&event))).collect()
}

pub fn block(index: u32, start: Value, deltas: &[Value]) -> String {
    let deltas = deltas
        .iter()
        .map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta}));
    sse([json!({"type": "content_block_start", "index": index, "content_block": start})])
        + &sse(deltas)
        + &sse([json!({"type": "content_block_stop", "index": index})])
}

pub fn tool_use(index: u32, id: &str, pieces: &[&str]) -> String {
    let deltas: Vec<_> =
        pieces.iter().map(|it| json!({"type": "input_json_delta", "partial_json": it})).collect();
    block(index, json!({"type": "tool_use", "id": id, "name": "grep", "input": {}}), &deltas)
}

pub fn text_block(index: u32, text: &str) -> String {
    block(
        index,
        json!({"type": "text", "text": ""}),
        &[json!({"type": "text_delta", "text": text})],
    )
}

pub fn message(blocks: &[String], stop_reason: &str) -> String {
    let usage = json!({
        "input_tokens": 10, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 20, "output_tokens": 1
    });
    sse([json!({"type": "message_start", "message": {"usage": usage}}), json!({"type": "ping"})])
        + &blocks.concat()
        + &sse([
            json!({
                "type": "message_delta", "delta": {"stop_reason": stop_reason},
                "usage": {"input_tokens": null, "output_tokens": 5}
            }),
            json!({"type": "message_stop"}),
        ])
}

pub fn delta(delta: Value) -> String {
    sse([json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]})])
}

pub fn completion(deltas: &[Value], finish_reason: &str) -> String {
    let details = json!({"cached_tokens": 70, "cache_write_tokens": 20});
    let usage =
        json!({"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": details});
    deltas.iter().cloned().map(delta).collect::<String>()
        + &sse([
            json!({"choices": [{"finish_reason": finish_reason}]}),
            json!({"choices": [], "usage": usage}),
        ])
        + DONE
}

pub fn call_delta(
    index: impl Into<Value>,
    id: &str,
    name: &str,
    arguments: impl Into<Value>,
) -> Value {
    let function = json!({"name": name, "arguments": arguments.into()});
    json!({"tool_calls": [{"index": index.into(), "id": id, "function": function}]})
}

pub fn item(index: impl Into<Value>, item: Value, kind: &str, deltas: &[&str]) -> String {
    let index = index.into();
    let start = json!({"type": item["type"], "id": item["id"], "call_id": item["call_id"], "name": item["name"]});
    let id = item.get("id").unwrap_or(&item["call_id"]);
    let kind = format!("response.{kind}.delta");
    sse([json!({"type": "response.output_item.added", "output_index": index, "item": start})])
        + &sse(deltas
            .iter()
            .map(|it| json!({"type": kind, "output_index": index, "item_id": id, "delta": it})))
        + &sse([json!({"type": "response.output_item.done", "output_index": index, "item": item})])
}

pub fn reasoning_item() -> Value {
    json!({"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hmm"}], "encrypted_content": "SEAL"})
}

pub fn message_item(text: &str) -> Value {
    json!({
        "type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "phase": "commentary",
        "content": [{"type": "output_text", "text": text, "annotations": []}]
    })
}

pub fn call_item(id: &str, arguments: &str) -> Value {
    json!({
        "type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": "grep", "arguments": arguments,
        "status": "completed"
    })
}

/// `last` is the final state of the response.
pub fn response(items: &[String], mut last: Value) -> String {
    let details = json!({"cached_tokens": 70, "cache_write_tokens": 20});
    last["usage"] =
        json!({"input_tokens": 100, "output_tokens": 5, "input_tokens_details": details});
    let kind = format!("response.{}", last["status"].as_str().unwrap());
    sse([json!({"type": "response.created", "response": {}}), json!({"type": "keepalive"})])
        + &items.concat()
        + &sse([json!({"type": kind, "response": last})])
}

pub fn completed() -> Value {
    json!({"status": "completed", "error": null})
}

pub fn saying(url: &str, text: &str) -> String {
    match url {
        _ if url.contains("/messages") => message(&[text_block(0, text)], "end_turn"),
        _ if url.contains("/responses") => {
            response(&[item(0, message_item(text), "output_text", &[text])], completed())
        }
        _ => completion(&[json!({"content": text})], "stop"),
    }
}

/// Sealed reasoning "Hmm", the text "Look 🐙", a call `a` with `FIRST` and a call `b` with `second`.
pub fn full(provider: &str, second: &str, cut_by_limit: bool) -> String {
    let (start, end) = FIRST.split_at(5);
    match provider {
        MESSAGES => {
            let thinking = [
                json!({"type": "thinking_delta", "thinking": "Hmm"}),
                json!({"type": "signature_delta", "signature": "replaced"}),
                json!({"type": "signature_delta", "signature": "SEAL"}),
            ];
            let blocks = [
                block(0, json!({"type": "thinking", "thinking": "", "signature": ""}), &thinking),
                text_block(1, "Look 🐙"),
                tool_use(2, "a", &[start, end]),
                tool_use(3, "b", &[second]),
            ];
            message(&blocks, if cut_by_limit { "max_tokens" } else { "tool_use" })
        }
        RESPONSES => {
            let items = [
                item(0, reasoning_item(), "reasoning_summary_text", &["Hmm"]),
                item(1, message_item("Look 🐙"), "output_text", &["Look 🐙"]),
                item(2, call_item("a", FIRST), "function_call_arguments", &[start, end]),
                item(3, call_item("b", second), "function_call_arguments", &[second]),
            ];
            let cut = json!({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}});
            response(&items, if cut_by_limit { cut } else { completed() })
        }
        _ => {
            let deltas = [
                json!({"reasoning": "Hmm", "reasoning_details": [{"type": "reasoning.encrypted", "data": "SEAL"}]}),
                json!({"content": "Look 🐙"}),
                call_delta(0, "a", "grep", start),
                call_delta(1, "b", "grep", second),
                call_delta(0, "", "", end),
            ];
            completion(&deltas, if cut_by_limit { "length" } else { "tool_calls" })
        }
    }
}
