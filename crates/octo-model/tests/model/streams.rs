//! Well-formed streams of each protocol.

use bytes::Bytes;
use futures_util::stream;
use octo_model::*;
use serde_json::json;

use crate::fake::*;
use crate::transcripts::*;

fn up_to_the_first_call() -> Vec<Content> {
    vec![Content::Reasoning("Hmm".into()), Content::Text("Look 🐙".into()), call("a", FIRST)]
}

#[tokio::test(start_paused = true)]
async fn every_protocol_gives_the_same_reply_and_progress() {
    for provider in PROTOCOLS {
        let fake = Fake::new(move |_| streamed(&full(provider, "", false)));
        let (reply, seen) = watch(&fake.conversation(provider, "m")).await;
        let reply = reply.unwrap();
        assert_eq!(
            contents(&reply),
            [up_to_the_first_call(), vec![call("b", "{}")]].concat(),
            "{provider}"
        );
        assert_eq!(reply.stop, Stop::Finished);
        let usage = Usage {
            input_tokens: 10,
            cache_read_tokens: 70,
            cache_write_tokens: 20,
            output_tokens: 5,
            cost_usd: None,
        };
        assert_eq!(reply.usage, usage);
        assert_eq!(
            seen,
            [
                r#"Reasoning("Hmm")"#,
                r#"Text("Look 🐙")"#,
                r#"CallBegun("grep")"#,
                r#"CallBegun("grep")"#
            ]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_is_told_of_once_it_is_whole_and_before_the_reply_ends() {
    for provider in PROTOCOLS {
        let whole = full(provider, "{}", false);
        let lines: Vec<_> =
            whole.split_inclusive('\n').map(|it| Ok(it.to_owned().into())).collect();
        let fake = Fake::new(move |_| flowing(stream::iter(lines.clone())));
        let (_, seen) = watch(&fake.conversation(provider, "m")).await;
        let closed = seen.iter().find(|progress| progress.starts_with("CallClosed"));
        let expected = Progress::CallClosed { name: "grep", arguments: FIRST };
        // The calls of the Chat transcript are interleaved.
        assert_eq!(
            closed.cloned(),
            (provider != CHAT).then(|| format!("{expected:?}")),
            "{provider}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn any_split_into_chunks_gives_the_same_reply() {
    for provider in PROTOCOLS {
        let whole = full(provider, "{}", false);
        let expected = parse(provider, whole.clone()).await.unwrap();
        for seed in 0..90 {
            let mut random = fastrand::Rng::with_seed(seed);
            let spread = whole.replace("data: {", "data:{\n: comment\ndata: ");
            let text = format!("\u{feff}{}", if random.bool() { &whole } else { &spread });
            let mut rest = Bytes::from(text.replace('\n', ["\n", "\r\n", "\r"][seed as usize % 3]));
            let (longest, mut chunks) = (1 << random.usize(0..9), Vec::new());
            while !rest.is_empty() {
                chunks.push(Ok(rest.split_to(random.usize(0..=longest).min(rest.len()))));
            }
            let fake = Fake::new(move |_| flowing(stream::iter(chunks.clone())));
            assert_eq!(
                ask(&fake.conversation(provider, "m")).await.as_ref(),
                Ok(&expected),
                "{provider}, seed {seed}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_cut_anywhere_is_retried_or_whole() {
    for provider in PROTOCOLS {
        let whole = full(provider, "{}", false);
        let expected = parse(provider, whole.clone()).await.unwrap();
        for cut in (0..whole.len()).step_by(3) {
            let whole = Bytes::from(whole.clone());
            let fake = Fake::new(move |sent| {
                flowing(stream::iter([Ok(if sent.number == 0 {
                    whole.slice(..cut)
                } else {
                    whole.clone()
                })]))
            });
            let reply = ask(&fake.conversation(provider, "m")).await;
            assert_eq!(
                reply.map(|reply| reply.blocks).as_ref(),
                Ok(&expected.blocks),
                "{provider}, byte {cut}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_output_limit_drops_the_last_call_even_if_it_parses() {
    for provider in PROTOCOLS {
        for second in [r#"{"pat"#, "", "{}"] {
            let reply = parse(provider, full(provider, second, true)).await.unwrap();
            assert_eq!(contents(&reply), up_to_the_first_call(), "{provider}");
            assert_eq!(reply.stop, Stop::OutputLimit { lost_call: true });
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_output_limit_keeps_text_and_drops_reasoning_that_led_nowhere() {
    let thinking = block(1, json!({"type": "thinking", "thinking": "Next"}), &[]);
    let reply =
        parse(MESSAGES, message(&[text_block(0, "Part"), thinking], "max_tokens")).await.unwrap();
    assert_eq!(contents(&reply), [Content::Text("Part".into())]);
    assert_eq!(reply.stop, Stop::OutputLimit { lost_call: false });
}

#[tokio::test(start_paused = true)]
async fn broken_arguments_of_a_finished_reply_reach_the_caller() {
    for provider in PROTOCOLS {
        let reply = parse(provider, full(provider, r#"{"pat"#, false)).await.unwrap();
        assert_eq!(
            (contents(&reply).pop(), reply.stop),
            (Some(call("b", r#"{"pat"#)), Stop::Finished),
            "{provider}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn stop_reasons_decide_whether_calls_may_run() {
    let with_call = |reason| parse(MESSAGES, message(&[tool_use(0, "a", &["{}"])], reason));
    assert_eq!(with_call("pause_turn").await.unwrap().stop, Stop::Paused);
    assert!(matches!(
        with_call("model_context_window_exceeded").await,
        Err(ModelError::Overflow { .. })
    ));
    for reason in ["schema_enforcement_failed", "server_timeout", "brand_new"] {
        assert!(with_call(reason).await.unwrap_err().to_string().contains(reason));
    }
    assert_eq!(
        parse(MESSAGES, message(&[text_block(0, "Hi")], "brand_new")).await.unwrap().stop,
        Stop::Finished
    );
    for reason in
        ["error", "network_error", "insufficient_system_resource", "MALFORMED_FUNCTION_CALL"]
    {
        let outcome = parse(CHAT, completion(&[call_delta(0, "a", "grep", "{}")], reason)).await;
        assert!(outcome.unwrap_err().to_string().contains(reason));
    }
    let hidden = sse([
        json!({"choices": [{"finish_reason": "stop", "native_finish_reason": "MALFORMED_RESPONSE"}]}),
    ]);
    assert!(parse(CHAT, hidden).await.unwrap_err().to_string().contains("MALFORMED_RESPONSE"));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_holds_its_reason_and_no_calls() {
    let explained = message(&[tool_use(0, "a", &["{}"])], "refusal")
        .replace(r#""refusal""#, r#""refusal","stop_details":{"explanation":"No"}"#);
    let refusal = json!({"type": "message", "id": "msg_1", "content": [{"type": "refusal", "refusal": "No"}]});
    let filtered =
        json!({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}});
    for (provider, stream, reason) in [
        (MESSAGES, explained, "No"),
        (CHAT, completion(&[json!({"refusal": "No"})], "stop"), "No"),
        (CHAT, completion(&[call_delta(0, "a", "grep", "{}")], "content_filter"), "content filter"),
        (RESPONSES, response(&[item(0, refusal, "refusal", &["No"])], completed()), "No"),
        (
            RESPONSES,
            response(&[item(0, call_item("a", "{}"), "", &[])], filtered),
            "content filter",
        ),
    ] {
        let reply = parse(provider, stream).await.unwrap();
        assert_eq!(
            (reply.calls().count(), &reply.stop),
            (0, &Stop::Refused(reason.into())),
            "{provider}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn unknown_events_and_blocks_are_ignored() {
    let novel =
        sse([json!({"type": "novelty", "delta": [1], "index": "x", "item": 3, "message": "hi"})]);
    for provider in PROTOCOLS {
        let whole = full(provider, "{}", false);
        assert_eq!(
            parse(provider, format!("{novel}{whole}")).await.unwrap(),
            parse(provider, whole).await.unwrap()
        );
    }
    let server_tool = tool_use(0, "a", &["{}"]).replace("tool_use", "server_tool_use");
    let reply =
        parse(MESSAGES, message(&[server_tool, text_block(1, "Hi")], "end_turn")).await.unwrap();
    assert_eq!(contents(&reply), [Content::Text("Hi".into())]);
}

#[tokio::test(start_paused = true)]
async fn a_reply_too_deep_to_read_back_from_a_log_is_refused() {
    let nested = |depth| {
        let extra = (0..depth).fold(json!(0), |inner, _| json!([inner]));
        let call = json!({"id": "a", "function": {"name": "grep"}, "extra_content": extra});
        let choice = json!({"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"});
        parse(CHAT, format!("data: {}\n\n", json!({"choices": [choice]})))
    };
    let reply = nested(64).await.unwrap();
    let stored = serde_json::to_string(&reply).unwrap();
    assert_eq!(serde_json::from_str::<Reply>(&stored).unwrap(), reply);
    let error = nested(126).await.unwrap_err().to_string();
    assert!(error.contains("nested too deeply"), "{error}");
}
