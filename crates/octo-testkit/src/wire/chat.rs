//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::{Answer, Block, COMMENT_PING, Conversation, Events, items, merged, text};
use crate::{Message, Role};

pub(super) fn read(body: &Value) -> Conversation {
    let (mut system, mut messages) = (Vec::new(), Vec::new());
    for message in items(&body["messages"]) {
        let content = text(&message["content"]);
        match message["role"].as_str() {
            Some("system" | "developer") => system.push(content),
            Some("tool") => messages.push(Message::result(text(&message["tool_call_id"]), content)),
            Some("assistant") => messages.push(Message {
                call_ids: items(&message["tool_calls"]).map(|call| text(&call["id"])).collect(),
                ..Message::new(Role::Assistant, content)
            }),
            _ => messages.push(Message::new(Role::User, content)),
        }
    }
    (system.join("\n"), messages)
}

pub(super) fn write(answer: &Answer) -> Events {
    let chunk = |fields| {
        let id = format!("chatcmpl-{}", answer.serial);
        let head = json!({"id": id, "object": "chat.completion.chunk", "model": answer.model});
        format!("data: {}\n\n", merged(head, fields))
    };
    let choice = |delta: Value, finish: Option<&str>| {
        chunk(json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}))
    };
    let mut calls = 0..;
    let write_block = |block: &Block| match block {
        Block::Text(_) => block.deltas(|piece| choice(json!({"content": piece}), None)),
        Block::Call { id, name, .. } => {
            let index = json!({"index": calls.next()});
            let call = |part| choice(json!({"tool_calls": [merged(index.clone(), part)]}), None);
            call(json!({"id": id, "type": "function", "function": {"name": name, "arguments": ""}}))
                + &block.deltas(|piece| call(json!({"function": {"arguments": piece}})))
        }
    };
    let usage = json!({
        "prompt_tokens": answer.tokens.input + answer.tokens.cached,
        "prompt_tokens_details": {"cached_tokens": answer.tokens.cached},
        "completion_tokens": answer.tokens.output,
    });
    Events {
        opening: choice(json!({"role": "assistant", "content": ""}), None),
        blocks: answer.blocks.iter().map(write_block).collect(),
        ending: choice(json!({}), Some(answer.stop_reason(["stop", "tool_calls", "length"])))
            + &chunk(json!({"choices": [], "usage": usage}))
            + "data: [DONE]\n\n",
        ping: COMMENT_PING.into(),
    }
}
