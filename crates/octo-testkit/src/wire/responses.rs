//! OpenAI Responses.

use serde_json::{Value, json};

use super::{Answer, Block, COMMENT_PING, Conversation, Events, event, items, merged, text};
use crate::{Message, Role};

pub(super) fn read(body: &Value) -> Conversation {
    let mut system: Vec<String> = body.get("instructions").map(text).into_iter().collect();
    let mut messages: Vec<Message> = Vec::new();
    for item in items(&body["input"]) {
        let content = text(&item["content"]);
        match (item["type"].as_str(), item["role"].as_str()) {
            (Some("reasoning"), _) => {}
            (_, Some("system" | "developer")) => system.push(content),
            (Some("function_call_output"), _) => {
                messages.push(Message::result(text(&item["call_id"]), text(&item["output"])));
            }
            // One reply comes back as a run of items.
            (Some("function_call"), _) | (_, Some("assistant")) => {
                let mut reply = (messages.pop_if(|last| last.role == Role::Assistant))
                    .unwrap_or(Message::new(Role::Assistant, String::new()));
                reply.text += &content;
                reply.call_ids.extend(item.get("call_id").map(text));
                messages.push(reply);
            }
            _ => messages.push(Message::new(Role::User, content)),
        }
    }
    (system.join("\n"), messages)
}

pub(super) fn write(answer: &Answer) -> Events {
    let stage = |kind: &str, fields| {
        let id = format!("resp_{}", answer.serial);
        let head = json!({"id": id, "object": "response", "model": answer.model});
        event(&format!("response.{kind}"), json!({"response": merged(head, fields)}))
    };
    let (blocks, output): (Vec<_>, Vec<_>) = (answer.blocks.iter().enumerate())
        .map(|(index, block)| write_item(format!("item_{}_{index}", answer.serial), index, block))
        .unzip();
    let status = answer.stop_reason(["completed", "completed", "incomplete"]);
    let ending = json!({
        "status": status,
        "incomplete_details": answer.truncated.then(|| json!({"reason": "max_output_tokens"})),
        "output": output,
        "usage": {
            "input_tokens": answer.tokens.input + answer.tokens.cached,
            "input_tokens_details": {"cached_tokens": answer.tokens.cached},
            "output_tokens": answer.tokens.output,
        },
    });
    Events {
        opening: stage("created", json!({"status": "in_progress", "output": []})),
        blocks,
        ending: stage(status, ending),
        ping: COMMENT_PING.into(),
    }
}

/// A block's events, and the finished item.
fn write_item(item_id: String, index: usize, block: &Block) -> (String, Value) {
    let (empty, filling, delta_kind) = match block {
        Block::Text(text) => (
            json!({"type": "message", "role": "assistant", "content": []}),
            json!({"content": [{"type": "output_text", "text": text, "annotations": []}]}),
            "response.output_text.delta",
        ),
        Block::Call { id, name, arguments } => (
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": ""}),
            json!({"arguments": arguments}),
            "response.function_call_arguments.delta",
        ),
    };
    let empty = merged(empty, json!({"id": item_id}));
    let done = merged(merged(empty.clone(), filling), json!({"status": "completed"}));
    let delta = |piece| {
        let at = json!({"item_id": item_id, "output_index": index, "content_index": 0});
        event(delta_kind, merged(at, json!({"delta": piece})))
    };
    let events = event("response.output_item.added", json!({"output_index": index, "item": empty}))
        + &block.deltas(delta)
        + &event("response.output_item.done", json!({"output_index": index, "item": done}));
    (events, done)
}
