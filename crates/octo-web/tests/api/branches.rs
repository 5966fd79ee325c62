use octo_testkit::{Call, Gate, Step, steps};
use serde_json::json;

use crate::world::{KEY, ROOT, World, texts};

#[tokio::test]
async fn every_message_seeds_a_branch_that_can_go_on() {
    let world = World::new().await;
    world
        .model
        .plan(ROOT, steps![[Call::read("notes.txt"), Call::spawn("explore", "CHILD")], "ANSWER"]);
    let source = world.start().await;
    let before = world.settled(&source).await;
    for message in before["messages"].as_array().unwrap() {
        let branch =
            world.make(&format!("{source}/branch"), json!({"message_id": message["id"]})).await;
        let copy = world.get(&branch).await;
        assert!(copy["messages"].as_array().unwrap().contains(message), "{copy}");
        assert_eq!(copy["branched_from"], before["id"]);
        let state = world.turn(&branch, "OTHER").await;
        assert_eq!((&state["status"], &state["title"]), (&json!("completed"), &json!("OTHER")));
    }
    world.model.assert_no_violations();
    assert_eq!(world.get(&source).await["messages"], before["messages"]);
    assert_eq!(world.get(&format!("{source}/family")).await.as_array().unwrap().len(), 5);
}

#[tokio::test]
async fn a_finished_child_is_followed_up_in_the_branch_alone() {
    let world = World::new().await;
    world.model.plan(ROOT, steps![Call::spawn("explore", "CHILD"), "ANSWER"]);
    world.model.plan("CHILD", steps!["REPORT", "SECOND REPORT"]);
    let source = world.start().await;
    world.settled(&source).await;
    let branch = world.make(&format!("{source}/branch"), json!({"message_id": 2})).await;
    world.post(&format!("{branch}/agents/agent_1/messages"), json!({"text": "MORE"})).await;
    world.settled(&branch).await;
    assert_eq!(texts(&world.get(&format!("{branch}/agents/agent_1")).await).len(), 4);
    assert_eq!(texts(&world.get(&format!("{source}/agents/agent_1")).await), ["CHILD", "REPORT"]);
}

#[tokio::test]
async fn editing_one_of_several_waiting_messages_keeps_those_before_it() {
    let (world, gate) = (World::new().await, Gate::new());
    world.model.plan(ROOT, steps![Step::behind(&gate, "ONE"), "TWO"]);
    let source = world.start().await;
    world.model.has_sent(ROOT, 1).await;
    for text in ["KEPT", "REPLACED", "LATER"] {
        world.post(&format!("{source}/messages"), json!({"text": text})).await;
    }
    gate.open();
    assert_eq!(texts(&world.settled(&source).await)[3], "REPLACED");
    let branch =
        world.make(&format!("{source}/branch"), json!({"message_id": 3, "text": "NEW"})).await;
    assert_eq!(texts(&world.settled(&branch).await), [ROOT, "ONE", "KEPT\n\nNEW", "TWO"]);
}

#[tokio::test]
async fn a_branch_from_another_programs_call_has_that_calls_result() {
    let world = World::new().await;
    world.model.plan("CHILD", steps!["REPORT"]);
    let session = world.foreign_session().await;
    let arguments = json!({"subagent_type": "explore", "prompt": "CHILD"}).to_string();
    let call = octo_protocol::Call { id: "a".into(), name: "sub_agent".into(), arguments };
    session.outside().call(call, Default::default()).await;
    session.close().await.unwrap();
    let branch = format!("sessions/{}/branch", session.id());
    let copy = world.get(&world.make(&branch, json!({"message_id": 0})).await).await;
    assert!(copy["messages"][0]["result"].to_string().contains("REPORT"), "{copy}");
}

#[tokio::test]
async fn a_branchs_title_holds_no_key() {
    let world = World::new().await;
    let source = world.start().await;
    world.settled(&source).await;
    let edit = json!({"message_id": 0, "text": format!("Try {KEY}")});
    let branch = world.settled(&world.make(&format!("{source}/branch"), edit).await).await;
    let title = branch["title"].as_str().unwrap();
    assert!(title.starts_with("Try ") && !title.contains(KEY), "{title}");
}
