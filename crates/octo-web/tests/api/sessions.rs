use octo_testkit::{Call, Step, steps, until};
use reqwest::Method;
use serde_json::json;

use crate::world::{PATIENCE, ROOT, World, texts};

#[tokio::test]
async fn a_session_is_listed_at_once_and_runs_in_its_own_folder() {
    let world = World::new().await;
    world.scratch.write("inner/notes.txt", "INNER");
    world.model.plan(ROOT, steps![Call::read("notes.txt"), "ANSWER"]);
    let session = world.make("sessions", json!({"cwd": "inner", "model": "other"})).await;
    assert_eq!(world.get("sessions").await[0]["model"], "other");
    assert_eq!(world.get(&session).await["messages"], json!([]));

    let state = world.turn(&session, ROOT).await;
    assert_eq!(texts(&state), [ROOT, "read_file notes.txt", "ANSWER"]);
    assert!(world.model.last(ROOT).last_result().contains("INNER"));
    assert_eq!(world.get("sessions").await.as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_session_is_handed_over_and_looking_does_not_take_it() {
    let world = World::new().await;
    world.model.plan(ROOT, steps!["ONE", "TWO"]);
    let session = world.start().await;
    let id = session.trim_start_matches("sessions/");
    world.settled(&session).await;
    world.post(&format!("{session}/release"), json!({})).await;
    let _events = world.request(Method::GET, &format!("{session}/events")).send().await.unwrap();
    world.get(&session).await;

    let terminal = world.store.drive(&world.store.find(id).unwrap()).unwrap();
    assert_eq!(world.get(&session).await["driven_elsewhere"], true);
    assert_eq!(
        world.call(Method::POST, &format!("{session}/messages"), json!({"text": "x"})).await.0,
        409
    );
    assert_eq!(world.call(Method::DELETE, &session, json!({})).await.0, 409);
    drop(terminal);
    assert_eq!(texts(&world.turn(&session, "MORE").await), [ROOT, "ONE", "MORE", "TWO"]);
}

#[tokio::test]
async fn the_latest_sessions_at_rest_are_kept_and_one_at_work_is_never_let_go_of() {
    let world = World::new().await;
    world.model.plan("BUSY", steps![Step::hang()]);
    let busy = world.make("sessions", json!({"text": "BUSY"})).await;
    let mut sessions = Vec::new();
    for _ in 0..9 {
        let session = world.start().await;
        world.settled(&session).await;
        sessions.push(session);
    }
    let is_kept = |session: &String| world.store.is_driven(session.trim_start_matches("sessions/"));
    until("the oldest is free", || !is_kept(&sessions[0])).await;
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    assert_eq!(world.call(Method::POST, &format!("{busy}/release"), json!({})).await.0, 409);
    assert!(sessions[1..].iter().chain([&busy]).all(is_kept));
}

#[tokio::test]
async fn a_burst_of_sessions_is_not_all_kept() {
    let world = World::new().await;
    let mut sessions = Vec::new();
    for _ in 0..60 {
        let session = world.start().await;
        world.settled(&session).await;
        sessions.push(session.trim_start_matches("sessions/").to_owned());
    }
    let kept = sessions.iter().filter(|id| world.store.is_driven(id)).count();
    assert!((8..40).contains(&kept), "{kept} are kept");
}

#[tokio::test]
async fn deleting_stops_the_work_and_leaves_nothing() {
    let world = World::new().await;
    world.model.plan(ROOT, steps![Step::hang()]);
    for session in [world.start().await, world.make("sessions", json!({})).await] {
        assert_eq!(world.call(Method::DELETE, &session, json!({})).await.0, 204);
        assert!(!world.store.work_dir(session.trim_start_matches("sessions/")).exists());
    }
    assert_eq!(world.get("sessions").await, json!([]));
}

#[tokio::test]
async fn bad_requests_say_why_and_leave_no_session_behind() {
    let world = World::new().await;
    let session = world.start().await;
    world.settled(&session).await;
    let under = |route| format!("{session}/{route}");
    for (path, body, status, why) in [
        ("sessions".into(), json!({"cwd": "notes.txt"}), 400, "not a folder"),
        ("sessions".into(), json!({"folder": "."}), 400, "unknown field `folder`"),
        ("sessions".into(), json!({"provider": "none", "model": "m"}), 400, "none"),
        ("sessions".into(), json!({"text": " "}), 409, "empty"),
        ("sessions/none/messages".into(), json!({"text": "x"}), 404, "no session"),
        (under("messages"), json!({}), 400, "missing field `text`"),
        (under("messages"), json!({"text": "x".repeat(9 << 20)}), 409, "over 8 MB"),
        (under("messages"), json!({"text": "x".repeat(16 << 20)}), 413, "over 16 MB"),
        (under("branch"), json!({"message_id": 99}), 404, "no message 99"),
        (under("branch"), json!({"message_id": 0, "text": ""}), 409, "empty"),
        (under("agents/agent_7/kill"), json!({}), 409, "no sub-agent agent_7"),
        (under("agents/seven/kill"), json!({}), 400, "such as agent_1"),
        (under("questions/3"), json!({"answer": "once"}), 409, "no longer open"),
        (under("events"), json!({}), 405, "method"),
    ] {
        let (got, said) = world.call(Method::POST, &path, body).await;
        assert!(
            got == status && said["error"].as_str().unwrap().contains(why),
            "{path}: {got} {said}"
        );
    }
    assert_eq!(world.get("sessions").await.as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_page_keeps_its_session_only_until_it_is_closed() {
    let world = World::new().await;
    let start = async || world.settled(&world.start().await).await["id"].clone();
    let is_kept = |id: &serde_json::Value| world.store.is_driven(id.as_str().unwrap());
    let shown = start().await;
    let live = format!("/ui/s/{}/live?view=head", shown.as_str().unwrap());
    let page = world.stranger(Method::GET, &live).bearer_auth(&world.token).send().await.unwrap();
    let unseen = start().await;
    for _ in 0..8 {
        start().await;
    }
    until("the one that no page shows is free", || !is_kept(&unseen)).await;
    assert!(is_kept(&shown));
    drop(page);
    tokio::time::timeout(PATIENCE, async {
        while is_kept(&shown) {
            start().await;
            tokio::time::sleep(PATIENCE / 200).await;
        }
    })
    .await
    .unwrap();
}
