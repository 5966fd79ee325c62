use octo_testkit::{Call, steps};
use reqwest::{Method, Response};
use serde_json::Value;

use crate::world::{ROOT, World, answer};

async fn open(world: &World, session: &str, last: u64) -> Response {
    let request = world.request(Method::GET, &format!("{session}/events"));
    request.header("last-event-id", last).send().await.unwrap()
}

/// The ids of the stored events, up to `last`.
async fn ids(mut stream: Response, last: u64) -> Vec<u64> {
    let (mut ids, mut rest) = (Vec::new(), Vec::new());
    while ids.last() != Some(&last) {
        rest.extend(stream.chunk().await.unwrap().unwrap());
        let whole = rest.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let lines = String::from_utf8(rest.drain(..whole).collect()).unwrap();
        ids.extend(lines.lines().filter_map(|line| line.strip_prefix("id: ")?.parse::<u64>().ok()));
    }
    ids
}

fn seq(state: &Value) -> u64 {
    state["seq"].as_u64().unwrap()
}

#[tokio::test]
async fn events_resume_and_go_on_when_the_session_is_taken_again() {
    let world = World::new().await;
    let session = world.start().await;
    let early = open(&world, &session, 2).await;
    world.settled(&session).await;
    world.post(&format!("{session}/release"), Value::Null).await;
    let late = open(&world, &session, 5).await;
    let last = seq(&world.turn(&session, "MORE").await);
    assert_eq!(ids(early, last).await, Vec::from_iter(3..=last));
    assert_eq!(ids(late, last).await, Vec::from_iter(6..=last));

    for unknown in [(last + 1).to_string(), "x".into()] {
        let request = world.request(Method::GET, &format!("{session}/events"));
        assert_eq!(answer(request.header("last-event-id", unknown)).await.0, 400);
    }
}

#[tokio::test]
async fn a_stalled_client_holds_up_no_agent_and_misses_no_entry() {
    let world = World::new().await;
    // More bytes than the sockets hold, in more events than the feed does.
    let children = vec![Call::spawn("explore", "CHILD"); 150];
    world.model.plan(ROOT, steps![children, "ANSWER"]);
    world.model.plan("CHILD", steps!["word ".repeat(8_000)]);
    let session = world.make("sessions", serde_json::json!({})).await;
    let stalled = open(&world, &session, 0).await;
    let last = seq(&world.turn(&session, ROOT).await);
    assert_eq!(ids(stalled, last).await, Vec::from_iter(1..=last));
}
