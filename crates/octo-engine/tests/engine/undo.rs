//! Checkpoints around turns.

use octo_testkit::{Call, Gate, Step, steps};

use crate::world::*;

#[tokio::test]
async fn a_background_childs_changes_belong_to_the_turn_that_spawned_it() {
    let (world, gate) = (World::new(), Gate::new());
    world.write("old.txt", "OLD");
    world.model.plan(ROOT, steps![spawn("CHILD").in_background(), "spawned", "just chatting"]);
    world.model.plan(
        "CHILD",
        steps![Call::shell("rm old.txt"), Step::behind(&gate, Call::write("new.txt", "x"))],
    );
    let session = world.start().await;
    world.model.has_sent("CHILD", 2).await;
    assert_holds(&session.undo(false).await.unwrap_err().to_string(), &["still changing files"]);
    say(&session, 0, "a later question").await;
    gate.open();
    world.settle(&session).await;
    assert_eq!(session.undo(false).await.unwrap().label, ROOT);
    assert_eq!((world.read("old.txt"), world.read("new.txt")), (Some("OLD".into()), None));
    session.undo(true).await.unwrap();
    assert_eq!((world.read("old.txt"), world.read("new.txt")), (None, Some("x".into())));
    session.close().await.unwrap();
}

#[tokio::test]
async fn each_of_the_users_turns_is_undone_by_itself() {
    let world = World::new();
    world
        .model
        .plan(ROOT, steps![Call::write("a.txt", "a"), "one", Call::write("b.txt", "b"), "two"]);
    let session = world.run().await;
    say(&session, 0, "SECOND").await;
    world.settle(&session).await;
    assert_eq!(session.undo(false).await.unwrap().label, "SECOND");
    assert_eq!((world.read("a.txt").is_some(), world.read("b.txt").is_some()), (true, false));
}

#[tokio::test]
async fn a_turn_that_only_reads_takes_no_checkpoint() {
    let world = World::new();
    world.write("a.txt", "a");
    world.model.plan(ROOT, steps![[Call::read("a.txt"), Call::spawn("explore", "CHILD")]]);
    world.model.plan("CHILD", steps![Call::shell("cat a.txt")]);
    world.run().await.close().await.unwrap();
    assert!(!world.settings.places.octo_home.join("snapshots").exists());
}

#[tokio::test]
async fn a_writing_turn_frees_the_expired_checkpoints_of_other_projects() {
    let (world, abandoned) = (World::new(), World::new());
    let mut places = abandoned.settings.places.clone();
    places.octo_home = world.settings.places.octo_home.clone();
    abandoned.write("a.txt", "a");
    let snapshots = octo_engine::snapshots_of(&places);
    snapshots.begin_turn("old", "old").unwrap();
    snapshots.end_turn("old").unwrap();
    let store =
        places.octo_home.join("snapshots").join(places.project_key()).join("snapshots/store");
    let stamp = std::fs::File::open(store.join("swept")).unwrap();
    stamp.set_modified(std::time::UNIX_EPOCH).unwrap();
    world.model.plan(ROOT, steps![Call::write("b.txt", "b")]);
    world.run().await.close().await.unwrap();
    assert!(!store.exists());
}

#[tokio::test]
async fn news_of_an_undo_waits_through_a_compaction_and_starts_no_turn() {
    let world = World::new();
    world.model.plan(ROOT, steps![Call::write("a.txt", "a"), "done", "a summary"]);
    let session = world.run().await;
    session.undo(false).await.unwrap();
    session.send(octo_protocol::Command::Compact).await.unwrap();
    world.settle(&session).await;
    assert_eq!(world.model.requests().len(), 3);
    say(&session, 0, "more").await;
    world.settle(&session).await;
    assert_eq!(world.heard("The user undid"), 1);
}
