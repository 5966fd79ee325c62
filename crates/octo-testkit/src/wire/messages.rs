//! Anthropic Messages.

use serde_json::{Value, json};

use super::{Answer, Block, Conversation, Events, event, items, text};
use crate::{Message, Role};

pub(super) fn read(body: &Value) -> Conversation {
    let read_message = |message: &Value| {
        let content = &message["content"];
        let blocks = |kind: &'static str| items(content).filter(move |block| block["type"] == kind);
        Message {
            role: if message["role"] == "assistant" { Role::Assistant } else { Role::User },
            text: text(content),
            call_ids: blocks("tool_use").map(|call| text(&call["id"])).collect(),
            results: blocks("tool_result")
                .map(|result| (text(&result["tool_use_id"]), text(&result["content"])))
                .collect(),
        }
    };
    (text(&body["system"]), items(&body["messages"]).map(read_message).collect())
}

pub(super) fn write(answer: &Answer) -> Events {
    let tokens = answer.tokens;
    let message = json!({
        "id": format!("msg_{}", answer.serial),
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": [],
        "usage": {
            "input_tokens": tokens.input,
            "cache_read_input_tokens": tokens.cached,
            "output_tokens": 1,
        },
    });
    let ending = json!({
        "delta": {"stop_reason": answer.stop_reason(["end_turn", "tool_use", "max_tokens"])},
        "usage": {"output_tokens": tokens.output},
    });
    Events {
        opening: event("message_start", json!({"message": message})),
        blocks: answer.blocks.iter().enumerate().map(write_block).collect(),
        ending: event("message_delta", ending) + &event("message_stop", json!({})),
        ping: event("ping", json!({})),
    }
}

fn write_block((index, block): (usize, &Block)) -> String {
    let (start, kind, field) = match block {
        Block::Text(_) => (json!({"type": "text", "text": ""}), "text_delta", "text"),
        Block::Call { id, name, .. } => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            "input_json_delta",
            "partial_json",
        ),
    };
    let delta = |piece| {
        event("content_block_delta", json!({"index": index, "delta": {"type": kind, field: piece}}))
    };
    event("content_block_start", json!({"index": index, "content_block": start}))
        + &block.deltas(delta)
        + &event("content_block_stop", json!({"index": index}))
}
