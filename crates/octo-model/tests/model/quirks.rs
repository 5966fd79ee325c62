//! What compatible servers do differently.

use octo_model::*;
use serde_json::{Value, json};

use crate::fake::*;
use crate::transcripts::*;

const ONE: &str = r#"{"n":1}"#;
const TWO: &str = r#"{"n":2}"#;

#[tokio::test(start_paused = true)]
async fn chat_calls_are_told_apart_whatever_the_ids_and_indexes() {
    let none = || Value::Null;
    let cases = [
        (
            "no index",
            vec![
                call_delta(none(), "a", "grep", "{"),
                call_delta(none(), "", "", &ONE[1..]),
                call_delta(none(), "b", "grep", TWO),
            ],
        ),
        ("one index", vec![call_delta(0, "a", "grep", ONE), call_delta(0, "b", "grep", TWO)]),
        ("no ids", vec![call_delta(0, "", "grep", ONE), call_delta(1, "", "grep", TWO)]),
        ("neither", vec![call_delta(0, "", "grep", ONE), call_delta(0, "", "grep", TWO)]),
        ("one id", vec![call_delta(0, "a", "grep", ONE), call_delta(1, "a", "grep", TWO)]),
        (
            "objects",
            vec![
                call_delta(1, "a", "grep", json!({"n": 1})),
                call_delta(2, "b", "grep", json!({"n": 2})),
            ],
        ),
        (
            "late name",
            vec![
                call_delta(0, "a", "", ONE),
                call_delta(0, "", "grep", none()),
                call_delta(1, "b", "grep", TWO),
            ],
        ),
        (
            "repeated name",
            vec![
                call_delta(0, "a", "grep", ""),
                call_delta(0, "a", "grep", ONE),
                call_delta(1, "b", "grep", TWO),
            ],
        ),
    ];
    for (quirk, deltas) in cases {
        let reply = parse(CHAT, completion(&deltas, "stop")).await.unwrap();
        let calls: Vec<_> = reply.calls().collect();
        let seen: Vec<_> =
            calls.iter().map(|call| (call.name.as_str(), call.arguments.as_str())).collect();
        assert_eq!(seen, [("grep", ONE), ("grep", TWO)], "{quirk}");
        assert!(
            calls[0].id != calls[1].id && calls.iter().all(|call| !call.id.is_empty()),
            "{quirk}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn think_tags_are_reasoning_only_at_the_start() {
    let thought = vec![Content::Reasoning("a < b".into()), Content::Text("Yes <think>".into())];
    for (content, expected) in [
        ("\n<think>a < b</think>\n\nYes <think>", thought),
        ("<thing> is a tag", vec![Content::Text("<thing> is a tag".into())]),
        ("<th", vec![Content::Text("<th".into())]),
    ] {
        for size in 1..content.len() {
            let pieces = content
                .as_bytes()
                .chunks(size)
                .map(|it| json!({"content": String::from_utf8_lossy(it)}));
            let reply = parse(CHAT, completion(&pieces.collect::<Vec<_>>(), "stop")).await.unwrap();
            assert_eq!(contents(&reply), expected);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn usage_is_found_under_every_name_or_estimated() {
    let end = |choice: Value, usage: Value| {
        delta(json!({"content": "12345678"})) + &sse([json!({"choices": [choice], "usage": usage})])
    };
    let kimi = json!({"prompt_tokens": 100, "completion_tokens": 5, "cached_tokens": 70});
    let deepseek =
        json!({"prompt_tokens": 100, "completion_tokens": 5, "prompt_cache_hit_tokens": 70});
    let stop = json!({"finish_reason": "stop"});
    for stream in [
        end(json!({"finish_reason": "stop", "usage": kimi}), Value::Null),
        end(stop.clone(), deepseek),
    ] {
        let usage = parse(CHAT, stream).await.unwrap().usage;
        assert_eq!((usage.input_tokens, usage.cache_read_tokens, usage.output_tokens), (30, 70, 5));
    }
    let usage = parse(CHAT, end(stop, Value::Null).trim_end().to_owned()).await.unwrap().usage;
    assert_eq!(
        (usage.input_tokens, usage.output_tokens),
        (Fake::agreeable().conversation(CHAT, "m").estimated_tokens(), 2)
    );
}

/// The assistant message that a stream of these deltas is sent back as.
async fn echo(provider: &str, model: &str, deltas: &[Value], with_reasoning: bool) -> Value {
    let stream = completion(deltas, "stop");
    let fake = Fake::new(move |_| streamed(&stream));
    let mut conversation = fake.conversation(provider, model);
    let reply = ask(&conversation).await.unwrap();
    if with_reasoning {
        conversation.push_reply(&reply);
    } else {
        conversation.push_reply_without_reasoning(&reply);
    }
    ask(&conversation).await.unwrap();
    fake.last().json["messages"][2].clone()
}

#[tokio::test(start_paused = true)]
async fn deepseek_and_kimi_always_get_reasoning_content() {
    let deltas =
        [json!({"reasoning_content": "Hmm", "reasoning": "Hmm"}), json!({"content": "Yes"})];
    for (provider, model) in [("deepseek", "m"), ("kimi", "m"), (CHAT, "deepseek-flash")] {
        assert_eq!(echo(provider, model, &deltas, true).await["reasoning_content"], "Hmm");
        assert_eq!(echo(provider, model, &deltas, false).await["reasoning_content"], "");
        assert_eq!(echo(provider, model, &deltas[1..], true).await["reasoning_content"], "");
    }
    assert_eq!(
        echo(CHAT, "m", &deltas, false).await,
        json!({"role": "assistant", "content": "Yes"})
    );
}

#[tokio::test(start_paused = true)]
async fn gemini_gets_its_signature_or_the_placeholder() {
    let extra = json!({"google": {"thought_signature": "SEAL"}});
    let deltas = [
        call_delta(Value::Null, "a", "grep", ONE),
        json!({"tool_calls": [{"extra_content": extra}]}),
        call_delta(Value::Null, "b", "grep", TWO),
    ];
    for (with_reasoning, signature) in [(true, "SEAL"), (false, "skip_thought_signature_validator")]
    {
        let calls = &echo("gemini", "m", &deltas, with_reasoning).await["tool_calls"];
        assert_eq!(calls[0]["extra_content"]["google"]["thought_signature"], signature);
        assert_eq!(calls[1].get("extra_content"), None);
    }
}

#[tokio::test(start_paused = true)]
async fn openrouter_gets_its_details_merged() {
    let text = |text, signature| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let sealed = |data| json!({"type": "reasoning.encrypted", "index": 0, "data": data});
    let pieces = [text("Hm", ""), text("m", "SEAL"), text("", ""), sealed("A"), sealed("B")];
    let mut deltas = pieces.map(|piece| json!({"reasoning_details": [piece]})).to_vec();
    deltas.push(json!({"content": "Yes"}));
    let details = &echo("openrouter", "m", &deltas, true).await["reasoning_details"];
    assert_eq!(*details, json!([text("Hmm", "SEAL"), sealed("A"), sealed("B")]));
}

#[tokio::test(start_paused = true)]
async fn messages_blocks_may_overlap_or_come_whole() {
    let start = |index, id| json!({"type": "content_block_start", "index": index, "content_block": {"type": "tool_use", "id": id, "name": "grep"}});
    let piece = |index, text| json!({"type": "content_block_delta", "index": index, "delta": {"partial_json": text}});
    let stop = |index| json!({"type": "content_block_stop", "index": index});
    let overlapping =
        sse([start(0, "a"), start(1, "b"), piece(1, TWO), piece(0, ONE), stop(0), stop(1)]);
    let whole =
        block(2, json!({"type": "tool_use", "id": "c", "name": "grep", "input": {"n": 1}}), &[]);
    let reply = parse(MESSAGES, message(&[overlapping, whole], "tool_use")).await.unwrap();
    assert_eq!(contents(&reply), [call("a", ONE), call("b", TWO), call("c", ONE)]);
}

#[tokio::test(start_paused = true)]
async fn llama_servers_cut_call_is_not_taken_for_completed() {
    let bare = |id, arguments| {
        let call = json!({"type": "function_call", "call_id": id, "name": "grep", "arguments": arguments, "status": "completed"});
        item(Value::Null, call, "function_call_arguments", &[arguments])
    };
    let reply = parse(RESPONSES, response(&[bare("a", ONE), bare("b", &TWO[..4])], completed()))
        .await
        .unwrap();
    assert_eq!(
        (contents(&reply), reply.stop),
        (vec![call("a", ONE)], Stop::OutputLimit { lost_call: true })
    );
}

#[tokio::test(start_paused = true)]
async fn a_responses_call_that_is_never_done_does_not_run() {
    let added = sse([
        json!({"type": "response.output_item.added", "output_index": 0, "item": call_item("a", ONE)}),
    ]);
    assert!(
        parse(RESPONSES, response(&[added], completed()))
            .await
            .unwrap_err()
            .to_string()
            .contains("unfinished")
    );
}

#[tokio::test(start_paused = true)]
async fn encrypted_reasoning_may_come_last_or_never() {
    let mut bare = reasoning_item();
    bare["encrypted_content"] = Value::Null;
    let items = [item(0, bare, "", &[]), item(1, call_item("a", ONE), "", &[])];
    let late = json!({"status": "completed", "output": [reasoning_item()]});
    assert_eq!(
        parse(RESPONSES, response(&items, late)).await.unwrap().blocks[0].opaque,
        Some(reasoning_item())
    );
    let never = parse(RESPONSES, response(&items, completed())).await.unwrap();
    assert_eq!(
        never.blocks.iter().map(|block| block.opaque.clone()).collect::<Vec<_>>(),
        [None, None]
    );
}

#[tokio::test(start_paused = true)]
async fn ollama_cutting_a_prompt_in_silence_is_an_overflow() {
    let fake = Fake::new(|sent| match sent.url.as_str() {
        "http://localhost:11434/api/ps" => {
            streamed(r#"{"models":[{"name":"m:latest","context_length":4096}]}"#)
        }
        _ => done(sent),
    });
    let provider = fake.provider("ollama", json!({}));
    let mut conversation = started(provider.clone(), "m");
    conversation.push_results(&["a", "b", "c"].map(picture));
    assert_eq!(ask(&conversation).await.unwrap().usage.cost_usd, Some(0.0));
    assert_eq!(provider.context_window("m"), 4096);
    conversation.push_user(&"word ".repeat(4000));
    let Err(ModelError::Overflow { message, window }) = ask(&conversation).await else {
        panic!("no overflow")
    };
    assert_eq!((window, message.contains("OLLAMA_CONTEXT_LENGTH")), (Some(4096), true));
}
