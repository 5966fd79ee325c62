use octo_testkit::{Call, Step, steps};
use reqwest::Method;
use serde_json::json;

use crate::world::{ROOT, World};

#[tokio::test]
async fn worktrees_are_listed_read_applied_undone_and_discarded() {
    let world = World::new().await;
    let isolated = |task| Call::spawn("general", task).with("isolation", "worktree");
    world.model.plan(ROOT, steps![[isolated("FIRST"), isolated("CLASH")], "ANSWER"]);
    world.model.plan("FIRST", steps![Call::write("new.txt", "one\n")]);
    world.model.plan("CLASH", steps![Call::write("new.txt", "two\n")]);
    let session = world.start().await;
    world.settled(&session).await;
    let under = |route| format!("{session}/{route}");
    let refusal = async |method, route| {
        let (status, said) = world.call(method, &under(route), json!({})).await;
        format!("{status} {}", said["error"])
    };

    world.post(&under("release"), json!({})).await;
    assert_eq!(world.get(&under("worktrees")).await.as_array().unwrap().len(), 2);
    assert!(world.get(&under("agents/agent_1/diff")).await["diff"].to_string().contains("+one"));
    assert!(!world.store.is_driven(session.trim_start_matches("sessions/")));

    world.post(&under("agents/agent_1/apply"), json!({})).await;
    let conflict = refusal(Method::POST, "agents/agent_2/apply").await;
    assert!(conflict.starts_with("409") && conflict.contains("new.txt"), "{conflict}");
    assert_eq!(world.get(&under("worktrees")).await[0]["id"], "agent_2");
    world.post(&under("agents/agent_2/discard"), json!({})).await;
    assert_eq!(world.get(&under("worktrees")).await, json!([]));
    assert!(refusal(Method::GET, "agents/agent_2/diff").await.starts_with("404"));

    assert_eq!(world.post(&under("undo"), json!({})).await["removed"], json!(["new.txt"]));
    assert_eq!(world.scratch.read("new.txt"), None);
    assert!(refusal(Method::POST, "undo").await.contains("nothing to undo"));
    world.post(&under("redo"), json!({})).await;
    assert_eq!(world.scratch.read("new.txt").unwrap(), "one\n");
}

#[tokio::test]
async fn a_workflow_takes_no_steering_waits_for_no_model_and_stops_with_its_agents() {
    let world = World::new().await;
    let script = json!({"script": "phase('reading'); return await agent('CHILD');"});
    world.model.plan(ROOT, steps![Call::new("workflow", script), "ANSWER"]);
    world.model.plan("CHILD", steps![Step::hang()]);
    let session = world.start().await;
    world.model.has_sent("CHILD", 1).await;
    let run = format!("{session}/agents/agent_1");
    let steered = world.call(Method::POST, &format!("{run}/messages"), json!({"text": "x"})).await;
    assert_eq!(steered.0, 409);

    world.post(&format!("{run}/kill"), json!({})).await;
    let child = &world.settled(&session).await["agents"][1];
    assert_eq!((&child["workflow"], &child["phase"]), (&json!("agent_1"), &json!("reading")));
    let spans = world.get(&format!("{session}/timeline")).await["agents"][1]["spans"].to_string();
    assert!(spans.contains("tools") && !spans.contains("model"), "{spans}");
}
