//! A caller in the root's place.

use octo_engine::Outside;
use octo_protocol::Status::{Completed, Interrupted};
use octo_protocol::{Call, Command};
use octo_testkit::{Step, steps};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::world::*;

async fn call(
    outside: &Outside,
    name: &str,
    arguments: Value,
    cancel: &CancellationToken,
) -> String {
    let call = Call {
        id: fastrand::u64(..).to_string(),
        name: name.into(),
        arguments: arguments.to_string(),
    };
    outside.call(call, cancel.clone()).await.text
}

fn task(prompt: &str, background: bool) -> Value {
    json!({"subagent_type": "general", "prompt": prompt, "run_in_background": background})
}

#[test]
fn background_work_outlives_a_crash_and_its_report_comes_once_with_a_later_call() {
    let (world, never) = (World::new(), CancellationToken::new());
    world.model.plan("BEHIND", steps![Step::attempts(steps![Step::hang(), "REPORT-BEHIND"])]);
    world.model.plan("AHEAD", steps![Step::after(secs(5), "REPORT-AHEAD")]);
    life(async {
        let outside = world.create().await.outside();
        let [behind, ahead] = [task("BEHIND", true), task("AHEAD", false)]
            .map(|task| call(&outside, "sub_agent", task, &never));
        assert_holds(&tokio::join!(behind, ahead).1, &["REPORT-AHEAD"]);
    });
    life(async {
        let session = world.reopen().await;
        let outside = session.outside();
        session.send(Command::Resume).await.unwrap();
        world.settle(&session).await;
        for expected in [1, 0] {
            assert_eq!(
                call(&outside, "sub_agent_status", json!({}), &never)
                    .await
                    .matches("REPORT-")
                    .count(),
                expected
            );
        }
    });
    assert!(world.model.requests().iter().all(|request| !request.offers("sub_agent")));
}

#[tokio::test(start_paused = true)]
async fn a_cancel_interrupts_the_child_and_leaves_it_addressable() {
    let (world, cancel) = (World::new(), CancellationToken::new());
    world.model.plan("CHILD", steps![Step::attempts(steps![Step::hang(), "REPORT"])]);
    let session = world.create().await;
    let outside = session.outside();
    tokio::join!(call(&outside, "sub_agent", task("CHILD", false), &cancel), async {
        wait(5).await;
        cancel.cancel();
    });
    assert_eq!(statuses(&session), [Completed, Interrupted]);
    let (again, never) =
        (json!({"agent_id": "agent_1", "message": "go on"}), CancellationToken::new());
    assert_holds(&call(&outside, "sub_agent_send", again, &never).await, &["interrupted"]);
    world.settle(&session).await;
    assert_holds(&call(&outside, "sub_agent_status", json!({}), &never).await, &["REPORT"]);
}

#[tokio::test(start_paused = true)]
async fn a_report_that_was_ready_when_its_call_was_cancelled_comes_with_the_next() {
    let (world, cancel, never) = (World::new(), CancellationToken::new(), CancellationToken::new());
    world.model.plan("CHILD", steps![Step::after(secs(5), "REPORT")]);
    let session = world.create().await;
    let outside = session.outside();
    let mut first = Box::pin(call(&outside, "sub_agent", task("CHILD", false), &cancel));
    assert!(tokio::time::timeout(secs(2), &mut first).await.is_err());
    world.settle(&session).await;
    cancel.cancel();
    first.await;
    assert_holds(&call(&outside, "sub_agent_status", json!({}), &never).await, &["REPORT"]);
    let workflow = call(&outside, "workflow", json!({"script": "return 1"}), &never).await;
    assert_holds(&workflow, &["no tool `workflow`"]);
}
