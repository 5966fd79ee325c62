//! Errors that retrying can't mend.

use std::iter;

use octo_model::*;
use serde_json::json;

use crate::fake::*;
use crate::transcripts::*;

async fn fails_at_once(
    provider: &str,
    script: impl Fn(&Sent) -> Answer + Send + Sync + 'static,
) -> ModelError {
    let fake = Fake::new(script);
    let error = ask(&fake.conversation(provider, "m")).await.unwrap_err();
    assert_eq!(fake.sent().len(), 1, "{error}");
    error
}

#[tokio::test(start_paused = true)]
async fn a_bad_key_names_its_variable_but_never_itself() {
    for (code, words) in
        [(401, "Incorrect API key"), (403, "Forbidden"), (400, "API key not valid")]
    {
        let error =
            fails_at_once(MESSAGES, move |_| error(code, &format!("{words}:\n\x1b{KEY}."))).await;
        let expected = format!(
            "anthropic answered {code}: {words}: [key]. Check the API key in ANTHROPIC_API_KEY."
        );
        assert_eq!(error, ModelError::Auth(expected));
    }
}

#[tokio::test(start_paused = true)]
async fn an_empty_balance_is_no_rate_limit() {
    for (code, body) in [
        (402, json!({"error": {"message": "Insufficient Balance"}})),
        (400, json!({"error": {"message": "Your credit balance is too low"}})),
        (
            429,
            json!({"error": {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}}),
        ),
        (429, json!({"error": {"code": "insufficient_quota"}})),
        (429, json!({"error": {"code": "project_spend_limit_exceeded"}})),
        (429, json!({"error": {"type": "exceeded_current_quota_error"}})),
        (429, json!({"error": {"message": "Request too large for m on tokens per min"}})),
        (
            429,
            json!([{"error": {"code": 429, "details": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}}]),
        ),
    ] {
        let error = fails_at_once(CHAT, move |_| status(code, &[], &body.to_string())).await;
        assert!(matches!(error, ModelError::Quota(_)), "{error:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_overflow_is_known_in_every_wording() {
    for (code, words, expected) in [
        (400, "prompt is too long: 210000 tokens > 200000 maximum", Some(200_000)),
        (413, "Too many bytes", None),
        (400, "Your input exceeds the context window of this model", None),
        (
            400,
            "This model's maximum context length is 131,072 tokens. However, you sent 140000",
            Some(131_072),
        ),
        (400, "Your request exceeded model token limit: 262144", Some(262_144)),
        (400, "Range of input length should be [1, 98304]", Some(98_304)),
        (
            400,
            "The input token count (9) exceeds the maximum number of tokens allowed (1048576)",
            Some(1_048_576),
        ),
        (400, "request (9033 tokens) exceeds the available context size (8192 tokens)", Some(8192)),
        (400, "The number of tokens to keep is greater than the context length", None),
        (500, "prompt too long; exceeded max context length by 500 tokens", None),
    ] {
        let error = fails_at_once(CHAT, move |_| error(code, words)).await;
        assert!(
            matches!(error, ModelError::Overflow { window, .. } if window == expected),
            "{error:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_inside_a_stream_is_classified_too() {
    let overflow = json!({"code": "context_length_exceeded", "message": "Too long"});
    for (provider, stream) in [
        (RESPONSES, response(&[], json!({"status": "failed", "error": overflow}))),
        (RESPONSES, sse([json!({"type": "error", "error": overflow})])),
        (
            RESPONSES,
            sse([
                json!({"type": "error", "code": "context_length_exceeded", "message": "Too long"}),
            ]),
        ),
        (CHAT, sse([json!({"error": overflow})])),
        (CHAT, sse([json!({"object": "error", "message": "maximum context length exceeded"})])),
        (CHAT, json!({"error": overflow}).to_string()),
    ] {
        let error = fails_at_once(provider, move |_| streamed(&stream)).await;
        assert!(matches!(error, ModelError::Overflow { .. }), "{error:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_wrong_address_is_named() {
    for (code, body) in [
        (200, "<!doctype html>\n<p>Welcome"),
        (200, r#"{"error":"Unexpected endpoint"}"#),
        (404, ""),
        (301, ""),
    ] {
        let error = fails_at_once(CHAT, move |_| status(code, &[], body)).await.to_string();
        assert!(
            error.contains("https://api.openai.com/v1/chat/completions") && error.contains("Check"),
            "{error}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_server_can_rule_out_a_retry() {
    for (code, header) in [(500, ("x-should-retry", "false")), (429, ("Retry-After", "3600"))] {
        let error = fails_at_once(CHAT, move |_| status(code, &[header], "Not now")).await;
        assert!(error.to_string().contains("Not now"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_endless_event_or_reply_is_refused() {
    let filler = "x".repeat(1 << 20);
    for piece in [
        filler.clone(),
        delta(json!({"content": filler})),
        delta(call_delta(0, "", "grep", "{}")).repeat(500),
    ] {
        let error = fails_at_once(CHAT, move |_| paced(iter::repeat((0, piece.clone())))).await;
        assert!(error.to_string().contains("more than 16 MiB"), "{error}");
    }
}
