//! A refused part of a request must not end its conversation.

use octo_model::*;

use crate::fake::*;
use crate::transcripts::*;

#[tokio::test(start_paused = true)]
async fn refused_reasoning_is_left_out_from_then_on_and_new_reasoning_is_kept() {
    for (provider, code, words) in [
        (MESSAGES, 400, "messages.1.content.0: The block is bound to a different conversation"),
        (RESPONSES, 400, "The encrypted content for item rs_1 could not be verified."),
        (
            RESPONSES,
            404,
            "Item with id 'rs_1' not found. Items are not persisted when store is false.",
        ),
        (CHAT, 400, "Corrupted thought signature"),
    ] {
        let fake = Fake::new(move |sent| match sent.number {
            0 => streamed(&full(provider, "{}", false)),
            _ if sent.text.contains("SEAL") => error(code, words),
            _ => streamed(&full(provider, "{}", false).replace("SEAL", "FRESH")),
        });
        let mut conversation = fake.conversation(provider, "m");
        for _ in 0..3 {
            conversation.push_reply(&ask(&conversation).await.unwrap());
            conversation.push_results(&[result("a"), result("b")]);
        }
        let sent = fake.sent();
        assert_eq!(sent.len(), 4, "{provider}");
        assert!(
            sent[2].text.contains("Look")
                && !sent[2].text.contains("fc_a")
                && sent[3].text.contains("FRESH")
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_image_becomes_a_note() {
    for (provider, code, words) in [
        (MESSAGES, 400, "Could not process image"),
        (RESPONSES, 404, "No endpoints found that support image input"),
        (CHAT, 500, "image input is not supported"),
    ] {
        let fake =
            Fake::new(
                move |sent| {
                    if sent.text.contains("QUJD") { error(code, words) } else { done(sent) }
                },
            );
        let mut conversation = fake.conversation(provider, "m");
        conversation.push_reply(&foreign([call("a", "{}")]));
        conversation.push_results(&[picture("a")]);
        ask(&conversation).await.unwrap();
        ask(&conversation).await.unwrap();
        assert_eq!(fake.sent().len(), 3);
        assert!(fake.last().text.contains("image is left out"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_concession_that_does_not_help_is_tried_once_and_forgotten() {
    let fake =
        Fake::new(
            |sent| if sent.number < 2 { error(400, "no such image generator") } else { done(sent) },
        );
    let mut conversation = fake.conversation(CHAT, "m");
    conversation.push_results(&[picture("a")]);
    assert!(matches!(ask(&conversation).await, Err(ModelError::Other(_))));
    ask(&conversation).await.unwrap();
    assert_eq!(
        fake.sent().iter().map(|sent| sent.text.contains("QUJD")).collect::<Vec<_>>(),
        [true, false, true]
    );
}

#[tokio::test(start_paused = true)]
async fn a_refused_output_limit_is_lowered_and_remembered() {
    for (provider, words, accepted) in [
        (
            MESSAGES,
            "max_tokens: 32000 > 8192, which is the maximum for claude-old-20240620",
            Some(8192),
        ),
        (MESSAGES, "max_tokens is too large", Some(8000)),
        (
            MESSAGES,
            "maximum context length is 9000 tokens. You requested 32100 (100 and 32000 to write)",
            Some(8000),
        ),
        (
            "deepseek",
            "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
            Some(8192),
        ),
        ("deepseek", "Unsupported parameter: 'max_tokens'", None),
    ] {
        let limit = |sent: &Sent| sent.json["max_tokens"].as_u64();
        let fake = Fake::new(
            move |sent| if limit(sent) > Some(8192) { error(400, words) } else { done(sent) },
        );
        let conversation = fake.conversation(provider, "deepseek-flash");
        ask(&conversation).await.unwrap();
        ask(&conversation).await.unwrap();
        assert_eq!(
            fake.sent().iter().map(limit).collect::<Vec<_>>(),
            [Some(32_000), accepted, accepted],
            "{words}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_overflow_that_no_limit_mends_is_still_an_overflow() {
    let fake = Fake::new(|_| {
        error(400, "input length and `max_tokens` exceed context limit: 199999 + 32000 > 200000")
    });
    let outcome = ask(&fake.conversation(MESSAGES, "m")).await;
    assert!(
        matches!(outcome, Err(ModelError::Overflow { window: Some(200_000), .. })),
        "{outcome:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_gateways_error_page_costs_no_image() {
    let page = "<p style='background-image: none'>Bad gateway";
    let fake =
        Fake::new(move |sent| if sent.number == 0 { status(502, &[], page) } else { done(sent) });
    let mut conversation = fake.conversation(CHAT, "m");
    conversation.push_results(&[picture("a")]);
    ask(&conversation).await.unwrap();
    assert!(fake.last().text.contains("QUJD"));
}
