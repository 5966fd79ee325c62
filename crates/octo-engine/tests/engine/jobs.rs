//! The root's background commands. These run real processes, so the clock is real.

use octo_protocol::Command;
use octo_testkit::{Call, steps, until};

use crate::world::*;

#[tokio::test]
async fn the_end_of_a_background_command_wakes_the_root_once() {
    let world = World::new();
    let command =
        Call::shell("until [ -e go ]; do sleep 0.05; done; echo OUT-$((1+1))").in_background();
    world.model.plan(ROOT, steps![command, "started"]);
    let session = world.run().await;
    assert_eq!(roster(&session).jobs.len(), 1);
    world.write("go", "");
    until("the command's end", || roster(&session).jobs.is_empty()).await;
    world.settle(&session).await;
    assert_eq!((world.heard("OUT-2"), world.model.requests().len()), (1, 3));
    session.close().await.unwrap();
}

#[tokio::test]
async fn a_command_that_ended_with_octo_is_reported_at_the_next_turn_and_ids_go_on() {
    let world = World::new();
    let command = Call::shell("sleep 600").in_background();
    world.model.plan(ROOT, steps![command.clone(), "started", command]);
    world.run().await.close().await.unwrap();
    let session = world.reopen().await;
    assert_eq!(roster(&session).jobs.len(), 0);
    say(&session, 0, "again").await;
    world.settle(&session).await;
    assert_holds(&world.model.sent(ROOT)[2].news(), &["cmd_1", "ended when octo exited"]);
    assert_holds(world.model.last(ROOT).last_result(), &["cmd_2"]);
    session.close().await.unwrap();
}

#[tokio::test]
async fn resume_wakes_a_root_that_was_waiting_for_an_overdue_command_but_not_for_a_server() {
    let sleep = || Call::shell("sleep 600");
    for (command, requests) in [(sleep().with("timeout", 0.1), 3), (sleep().in_background(), 2)] {
        let world = World::new();
        world.model.plan(ROOT, steps![command, "waiting"]);
        world.run().await.close().await.unwrap();
        let session = world.reopen().await;
        for _ in 0..2 {
            session.send(Command::Resume).await.unwrap();
            world.settle(&session).await;
            assert_eq!(world.model.requests().len(), requests);
        }
    }
}
