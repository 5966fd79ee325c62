//! Messages to children: steering, revival, and the user's own.

use octo_protocol::Status::Completed;
use octo_protocol::{AgentId, Command};
use octo_testkit::{Call, Step, steps};

use crate::act::act;
use crate::world::*;

#[tokio::test(start_paused = true)]
async fn a_running_child_is_steered_at_its_next_round_in_order() {
    let world = World::new();
    world.model.plan(
        ROOT,
        steps![
            spawn("CHILD").in_background(),
            Step::after(secs(1), [send(1, "FIRST"), send(1, "SECOND")])
        ],
    );
    world.model.plan("CHILD", steps![Step::after(secs(9), act("a"))]);
    world.run().await;
    assert_eq!(world.model.sent("CHILD")[1].news(), "FIRST\n\nSECOND");
    assert!(world.model.sent(ROOT)[2].arrived < world.model.sent("CHILD")[1].arrived);
}

#[tokio::test(start_paused = true)]
async fn a_message_that_meets_the_childs_ending_is_never_lost() {
    for ms in [4_999, 5_000, 5_001] {
        let world = World::new();
        let about_then = std::time::Duration::from_millis(ms);
        world.model.plan(
            ROOT,
            steps![spawn("CHILD").in_background(), Step::after(about_then, send(1, "ONE-MORE"))],
        );
        world.model.plan("CHILD", steps![Step::after(secs(5), "REPORT-1"), "REPORT-2"]);
        world.run().await;
        assert_eq!(world.model.last("CHILD").news(), "ONE-MORE");
        assert_eq!((world.heard("REPORT-1"), world.heard("REPORT-2")), (1, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_follow_up_after_a_restart_keeps_history_persona_model_and_restrictions() {
    let world = World::new();
    world.write("notes.txt", "A-FACT");
    world.agent_type("careful", "read_only: true\nmodel: small");
    world.model.plan(ROOT, steps![Call::spawn("careful", "CHILD"), "over", send(1, "again")]);
    world.model.plan(
        "CHILD",
        steps![Call::read("notes.txt"), "REPORT-1", Call::write("new.txt", "x"), "REPORT-2"],
    );
    world.run().await.close().await.unwrap();
    world.agent_type("careful", "model: large");
    let session = world.reopen().await;
    say(&session, 0, "ask again").await;
    world.settle(&session).await;
    let (first, last) = (world.model.sent("CHILD").remove(0), world.model.last("CHILD"));
    assert_eq!(
        (&first.system, &first.tools, &first.model),
        (&last.system, &last.tools, &last.model)
    );
    assert_holds(last.results()[0], &["A-FACT"]);
    assert!(!world.settings.places.project.join("new.txt").exists());
    assert_holds(world.model.last(ROOT).last_result(), &["REPORT-2"]);
    assert_eq!(world.heard("REPORT-1"), 1);
}

#[tokio::test(start_paused = true)]
async fn what_a_child_read_still_counts_in_its_follow_up() {
    let world = World::new();
    let notes = world.write("notes.txt", "old");
    world.model.plan(ROOT, steps![spawn("CHILD"), send(1, "now write")]);
    world
        .model
        .plan("CHILD", steps![Call::read("notes.txt"), "read it", Call::write("notes.txt", "new")]);
    world.run().await;
    assert_eq!(std::fs::read_to_string(notes).unwrap(), "new");
}

#[tokio::test(start_paused = true)]
async fn the_parent_hears_what_the_user_asked_of_a_child_and_its_answer() {
    let world = World::new();
    world.model.plan(ROOT, steps![spawn("CHILD")]);
    world.model.plan("CHILD", steps!["REPORT-1", "REPORT-2"]);
    let session = world.run().await;
    say(&session, 1, "A-DIRECT-WISH").await;
    world.settle(&session).await;
    assert_holds(&world.model.last(ROOT).news(), &["agent_1", "A-DIRECT-WISH", "REPORT-2"]);
    assert_eq!(statuses(&session), [Completed; 2]);
    let stranger = session.send(Command::Send { agent: AgentId(7), text: "hello".into() }).await;
    assert_holds(&stranger.unwrap_err().to_string(), &["agent_7", "agent_1"]);
}

#[tokio::test(start_paused = true)]
async fn a_message_typed_during_the_roots_turn_steers_it() {
    let world = World::new();
    world.model.plan(ROOT, steps![act("slow").with("ms", 9_000)]);
    let session = world.start().await;
    wait(1).await;
    say(&session, 0, "ALSO-THIS").await;
    assert_eq!(session.transcript(AgentId::ROOT).await.unwrap().waiting.len(), 1);
    world.settle(&session).await;
    assert_eq!(world.model.sent(ROOT)[1].news(), "ALSO-THIS");
    assert_eq!(session.transcript(AgentId::ROOT).await.unwrap().waiting, []);
}

#[tokio::test(start_paused = true)]
async fn a_new_model_holds_for_the_root_and_new_children_but_not_for_old_ones() {
    let world = World::new();
    world.model.plan(ROOT, steps![spawn("OLD"), "over", [send(1, "again"), spawn("NEW")]]);
    let session = world.run().await;
    session.send(Command::SetModel { provider: None, model: "other".into() }).await.unwrap();
    session.close().await.unwrap();
    let session = world.reopen().await;
    say(&session, 0, "more").await;
    world.settle(&session).await;
    assert_eq!(
        [ROOT, "OLD", "NEW"].map(|agent| world.model.last(agent).model.clone()),
        ["other", "large", "other"]
    );
}
