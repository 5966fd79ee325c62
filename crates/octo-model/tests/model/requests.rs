//! What is sent.

use octo_model::*;
use serde_json::{Value, json};

use crate::fake::*;
use crate::transcripts::*;

/// The request that follows a full reply, its two results and a word from the user.
async fn second_request(
    provider: &'static str,
    model: &str,
    push: fn(&mut Conversation, Reply),
) -> Sent {
    let fake = Fake::new(move |_| streamed(&full(provider, "{}", false)));
    let mut conversation = fake.conversation(provider, model);
    let stored = serde_json::to_string(&ask(&conversation).await.unwrap()).unwrap();
    push(&mut conversation, serde_json::from_str(&stored).unwrap());
    conversation.push_results(&[
        picture("a"),
        CallResult { is_error: true, text: String::new(), ..result("b") },
    ]);
    conversation.push_user("Go on");
    ask(&conversation).await.unwrap();
    fake.last()
}

fn as_it_is(conversation: &mut Conversation, reply: Reply) {
    conversation.push_reply(&reply);
}

#[tokio::test(start_paused = true)]
async fn a_messages_request() {
    let mark = json!({"type": "ephemeral"});
    let image = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD"}});
    let expected = json!({
        "stream": true, "model": "claude-opus-5-6", "max_tokens": 128_000,
        "thinking": {"type": "adaptive", "display": "summarized"},
        "tools": [{"name": "grep", "description": "Searches", "eager_input_streaming": true, "input_schema": {"type": "object"}}],
        "system": [{"type": "text", "text": "Be brief.", "cache_control": mark}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "Hmm", "signature": "SEAL"},
                {"type": "text", "text": "Look 🐙"},
                {"type": "tool_use", "id": "a", "name": "grep", "input": {"pattern": "né"}},
                {"type": "tool_use", "id": "b", "name": "grep", "input": {}},
            ]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "found"}, image]},
                {"type": "tool_result", "tool_use_id": "b", "is_error": true, "content": "(no output)"},
            ]},
            {"role": "user", "content": [{"type": "text", "text": "Go on", "cache_control": mark}]},
        ],
    });
    assert_eq!(second_request(MESSAGES, "claude-opus-5-6", as_it_is).await.json, expected);
}

#[tokio::test(start_paused = true)]
async fn a_responses_request() {
    let system = json!({"type": "input_text", "text": "Be brief.", "prompt_cache_breakpoint": {"mode": "explicit"}});
    let expected = json!({
        "stream": true, "model": "gpt-6.2-sol", "store": false, "include": ["reasoning.encrypted_content"],
        "tools": [{"type": "function", "strict": false, "name": "grep", "description": "Searches", "parameters": {"type": "object"}}],
        "input": [
            {"role": "developer", "content": [system]},
            {"role": "user", "content": "Hi"},
            reasoning_item(), message_item("Look 🐙"), call_item("a", FIRST), call_item("b", "{}"),
            {"type": "function_call_output", "call_id": "a", "output": "found"},
            {"type": "function_call_output", "call_id": "b", "output": "(no output)"},
            {"role": "user", "content": [{"type": "input_image", "detail": "auto", "image_url": "data:image/png;base64,QUJD"}]},
            {"role": "user", "content": "Go on"},
        ],
    });
    assert_eq!(second_request(RESPONSES, "gpt-6.2-sol", as_it_is).await.json, expected);
}

#[tokio::test(start_paused = true)]
async fn a_chat_request() {
    let call = |id, arguments| json!({"type": "function", "id": id, "function": {"name": "grep", "arguments": arguments}});
    let expected = json!({
        "stream": true, "model": "m", "stream_options": {"include_usage": true},
        "tools": [{"type": "function", "function": {"name": "grep", "description": "Searches", "parameters": {"type": "object"}}}],
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Hi"},
            {
                "role": "assistant", "content": "Look 🐙", "tool_calls": [call("a", FIRST), call("b", "{}")],
                "reasoning_details": [{"type": "reasoning.encrypted", "data": "SEAL"}],
            },
            {"role": "tool", "tool_call_id": "a", "content": "found"},
            {"role": "tool", "tool_call_id": "b", "content": "(no output)"},
            {"role": "user", "content": [
                {"type": "text", "text": "Image from a:"},
                {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}},
            ]},
            {"role": "user", "content": "Go on"},
        ],
    });
    assert_eq!(second_request(CHAT, "m", as_it_is).await.json, expected);
}

#[tokio::test(start_paused = true)]
async fn reasoning_goes_only_to_its_own_model_and_history() {
    let pushes: [fn(&mut Conversation, Reply); 2] = [
        |conversation, reply| conversation.push_reply_without_reasoning(&reply),
        |conversation, reply| conversation.push_reply(&Reply { by: foreign([]).by, ..reply }),
    ];
    for provider in PROTOCOLS {
        for push in pushes {
            let text = second_request(provider, "m", push).await.text;
            assert!(
                text.contains("Look")
                    && !["SEAL", "Hmm", "fc_a", "msg_1"].iter().any(|it| text.contains(it)),
                "{text}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn empty_and_redacted_thinking_is_echoed_in_order() {
    let hidden = [
        json!({"type": "thinking", "thinking": "", "signature": "S"}),
        json!({"type": "redacted_thinking", "data": "D"}),
    ];
    let blocks = [
        block(0, hidden[0].clone(), &[]),
        tool_use(1, "a", &[]),
        block(2, hidden[1].clone(), &[]),
        text_block(3, " \n"),
    ];
    let fake = Fake::new(move |_| streamed(&message(&blocks, "tool_use")));
    let mut conversation = fake.conversation(MESSAGES, "m");
    conversation.push_reply(&ask(&conversation).await.unwrap());
    ask(&conversation).await.unwrap();
    let call = json!({"type": "tool_use", "id": "a", "name": "grep", "input": {}});
    assert_eq!(fake.last().json["messages"][1]["content"], json!([hidden[0], call, hidden[1]]));
}

#[tokio::test(start_paused = true)]
async fn rounds_share_their_bytes_and_a_restart_repeats_them() {
    for provider in PROTOCOLS {
        let fake = Fake::agreeable();
        let mut conversation = fake.conversation(provider, "m");
        let untouched = conversation.clone();
        ask(&conversation).await.unwrap();
        conversation
            .push_reply(&foreign([Content::Text(" ".into()), Content::Reasoning("Hmm".into())]));
        ask(&conversation).await.unwrap();
        conversation.push_user("More");
        for other in [&untouched, &fake.conversation(provider, "m"), &conversation] {
            ask(other).await.unwrap();
        }
        let sent = fake.sent();
        assert!(sent[1..4].iter().all(|later| later.text == sent[0].text));
        assert!(
            (0..2).all(|piece| sent[4].pieces[piece].as_ptr() == sent[0].pieces[piece].as_ptr())
        );
    }
}

#[tokio::test(start_paused = true)]
async fn odd_calls_are_sent_back_in_a_form_that_any_server_takes() {
    let fake = Fake::agreeable();
    let mut conversation = fake.conversation(MESSAGES, "m");
    let long = "x".repeat(41);
    for (id, arguments) in
        [("a", "{\"pat"), ("a", "[]"), ("functions.grep:0", r#"{"a":"\ud800"}"#), (&long, "{}")]
    {
        let call = Call { id: id.into(), name: "my tool!".into(), arguments: arguments.into() };
        conversation.push_reply(&foreign([Content::Call(call)]));
        conversation.push_results(&[result(id)]);
    }
    ask(&conversation).await.unwrap();
    let (json, mut ids) = (fake.last().json, Vec::new());
    for pair in json["messages"].as_array().unwrap()[1..].chunks(2) {
        let (call, result) = (&pair[0]["content"][0], &pair[1]["content"][0]);
        assert!(
            call["input"].is_object()
                && call["name"] == "my_tool_"
                && call["id"] == result["tool_use_id"]
        );
        ids.push(call["id"].clone());
    }
    assert_eq!(ids, ["a", "octo00001", "octo00002", "octo00003"]);
    assert_eq!(json["messages"][8]["content"][0]["cache_control"], json!({"type": "ephemeral"}));
}

#[tokio::test(start_paused = true)]
async fn forbidden_tools_stay_in_the_request_and_absent_ones_do_not() {
    for (provider, none) in
        [(MESSAGES, json!({"type": "none"})), (RESPONSES, json!("none")), (CHAT, json!("none"))]
    {
        let fake = Fake::new(move |_| streamed(&full(provider, "{}", false)));
        let reply =
            fake.conversation(provider, "m").reply(ToolUse::Forbidden, &mut |_| {}).await.unwrap();
        assert_eq!((reply.text().as_str(), reply.calls().count()), ("Look 🐙", 0));
        assert!(fake.last().json["tools"].is_array() && fake.last().json["tool_choice"] == none);

        let bare = Prefix { system: String::new(), tools: Vec::new() };
        let mut conversation = Conversation::new(fake.provider(provider, json!({})), "m", &bare);
        conversation.push_user(" ");
        conversation.reply(ToolUse::Forbidden, &mut |_| {}).await.unwrap();
        let text = fake.last().text;
        assert!(
            !text.contains("tool") && !text.contains("system") && text.contains("(empty)"),
            "{text}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn limit_and_effort_go_under_each_servers_names() {
    for (provider, model, limit, effort, level) in [
        (MESSAGES, "m", "max_tokens", "/output_config/effort", "high"),
        (RESPONSES, "m", "max_output_tokens", "/reasoning/effort", "high"),
        ("deepseek", "m", "max_tokens", "/reasoning_effort", "high"),
        ("openrouter", "m", "max_tokens", "/reasoning/effort", "high"),
        (CHAT, "gpt-5.5", "max_completion_tokens", "/reasoning_effort", "high"),
        (CHAT, "gpt-6-luna", "max_completion_tokens", "/reasoning_effort", "none"),
    ] {
        let fake = Fake::agreeable();
        let config = json!({"models": {model: {"max_output": 999, "reasoning_effort": "high"}}});
        ask(&started(fake.provider(provider, config), model)).await.unwrap();
        let json = fake.last().json;
        assert_eq!(
            (&json[limit], json.pointer(effort)),
            (&json!(999), Some(&Value::from(level))),
            "{json}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn openrouter_marks_the_cache_for_claude_only() {
    for (model, marks) in [("anthropic/claude-sonnet-5.6", 2), ("qwen/qwen4-max", 0)] {
        let fake = Fake::agreeable();
        let mut conversation = fake.conversation("openrouter", model);
        conversation.push_user("More");
        ask(&conversation).await.unwrap();
        assert_eq!(fake.last().text.matches("cache_control").count(), marks);
    }
}

#[test]
fn the_estimate_follows_text_but_not_the_bytes_of_images() {
    for provider in PROTOCOLS {
        let mut conversation = Fake::agreeable().conversation(provider, "m");
        let image = Some(Image { media_type: "image/png".into(), base64: "A".repeat(1_000_000) });
        conversation.push_results(&[CallResult {
            image,
            text: "word".repeat(10_000),
            ..result("a")
        }]);
        assert!((11_000..12_000).contains(&conversation.estimated_tokens()));
    }
}
