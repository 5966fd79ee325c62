//! Faults that may pass.

use std::iter;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::time::Instant;

use crate::fake::*;
use crate::transcripts::*;

const PING: &str = "event: ping\ndata: {\"type\":\"ping\"}\n\n: still here\n\n";

#[tokio::test(start_paused = true)]
async fn passing_faults_are_retried_with_the_same_bytes_and_growing_waits() {
    let fake = Fake::new(|sent| match sent.number {
        0 => error(529, "Overloaded"),
        1 => Err("connection reset".into()),
        2 => streamed(&sse([
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}),
        ])),
        3 => streamed("data: {not json\n\n"),
        4 => status(400, &[("x-should-retry", "true")], ""),
        _ => done(sent),
    });
    assert_eq!(ask(&fake.conversation(MESSAGES, "m")).await.unwrap().text(), "Done");
    let sent = fake.sent();
    assert!(sent.len() == 6 && sent.iter().all(|it| it.text == sent[0].text));
    assert!(sent.windows(3).all(|three| three[2].at - three[1].at > three[1].at - three[0].at));
}

#[tokio::test(start_paused = true)]
async fn a_cut_stream_voids_its_deltas_and_reports_its_cost() {
    let fake = Fake::new(|sent| match sent.number {
        0 => {
            let start =
                saying(&sent.url, "Half").split_once("event: message_delta").unwrap().0.to_owned();
            flowing(stream::iter([Ok(start.into()), Err("reset".into())]))
        }
        _ => done(sent),
    });
    let (reply, seen) = watch(&fake.conversation(MESSAGES, "m")).await;
    assert_eq!(reply.unwrap().text(), "Done");
    let starts = ["Text(\"Half", "Wasted(Usage { input_tokens: 10,", "Retrying", "Text(\"Done"];
    assert!(
        seen.len() == 4 && iter::zip(&seen, starts).all(|(seen, start)| seen.starts_with(start)),
        "{seen:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn retries_are_bounded() {
    for (config, attempts) in [(json!({}), 9), (json!({"max_retries": 0}), 1)] {
        let fake = Fake::new(|_| error(503, "Down"));
        let error = ask(&started(fake.provider(CHAT, json!({"providers": {CHAT: config}})), "m"))
            .await
            .unwrap_err();
        assert_eq!((fake.sent().len(), error.to_string().contains("503: Down")), (attempts, true));
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_connection_fails_soon() {
    let (fake, start) = (Fake::new(|_| Err("Connection refused".into())), Instant::now());
    let error = ask(&fake.conversation("ollama", "m")).await.unwrap_err().to_string();
    assert!(start.elapsed() < Duration::from_secs(2));
    assert!(error.contains("localhost:11434") && error.contains("server is running"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn the_servers_delay_is_obeyed_in_every_form() {
    let dated = [
        ("date", "Sat, 02 Jan 2027 10:00:00 GMT"),
        ("retry-after", "Sat, 02 Jan 2027 10:00:07 GMT"),
    ];
    for headers in [
        vec![("retry-after", "7")],
        vec![("retry-after", "9"), ("retry-after-ms", "7000")],
        dated.to_vec(),
    ] {
        for code in [429, 503] {
            let headers = headers.clone();
            let fake =
                Fake::new(
                    move |sent| {
                        if sent.number == 0 { status(code, &headers, "") } else { done(sent) }
                    },
                );
            ask(&fake.conversation(CHAT, "m")).await.unwrap();
            assert_eq!((fake.last().at - fake.sent()[0].at).as_secs(), 7);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn silence_and_mere_pings_both_end_in_an_error() {
    for (gap, seconds) in [(100_000, 300), (10, 900)] {
        let fake = Fake::new(move |_| paced(iter::repeat((gap, PING.to_owned()))));
        let error = ask(&fake.conversation(MESSAGES, "m")).await.unwrap_err().to_string();
        let sent = fake.sent();
        assert_eq!((sent.len(), (sent[1].at - sent[0].at).as_secs()), (3, seconds));
        assert!(error.contains("stall_timeout"), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn slow_replies_are_no_stall() {
    let end = || (1, completion(&[], "stop"));
    let trickle =
        iter::repeat_n((290, delta(json!({"content": "x"}))), 20).chain([end()]).collect();
    let hidden_reasoning = iter::repeat_n((10, PING.to_owned()), 80).chain([end()]).collect();
    let slow_prompt = vec![(800, delta(json!({}))), end()];
    for (provider, steps) in [(CHAT, trickle), (CHAT, hidden_reasoning), ("ollama", slow_prompt)] {
        let fake = Fake::new(move |_| paced(steps.clone().into_iter()));
        let (reply, seen) = watch(&fake.conversation(provider, "m")).await;
        assert!(reply.is_ok() && !seen.concat().contains("Retrying"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_finished_reply_does_not_wait_for_the_server_to_hang_up() {
    for provider in PROTOCOLS {
        let start = Instant::now();
        let fake = Fake::new(|sent| {
            flowing(
                stream::iter([Ok(saying(&sent.url, "Hi").replace(DONE, "").into())])
                    .chain(stream::pending()),
            )
        });
        assert_eq!(ask(&fake.conversation(provider, "m")).await.unwrap().text(), "Hi");
        assert!(start.elapsed() < Duration::from_secs(6));
    }
}
