//! New sessions from an earlier point of another.

use octo_engine::branch;
use octo_protocol::Status::{Completed, Interrupted};
use octo_protocol::{Record, Seq};
use octo_testkit::{Call, Step, steps};

use crate::act::act;
use crate::world::*;

fn root_reply(world: &World, id: &str, number: usize) -> Seq {
    let entries = world.entries(id).into_iter();
    entries
        .filter(|entry| entry.agent.is_root() && matches!(entry.record, Record::Reply(_)))
        .nth(number)
        .unwrap()
        .seq
}

#[tokio::test(start_paused = true)]
async fn a_branch_keeps_the_past_follows_up_its_own_children_and_outlives_its_source() {
    let world = World::new();
    let read_report = Step::with(|request| {
        let folder = request
            .said()
            .split("are now in ")
            .nth(1)
            .unwrap()
            .split(".\n")
            .next()
            .unwrap()
            .to_owned();
        let name =
            request.results()[0].rsplit('/').next().unwrap().trim_end_matches(']').to_owned();
        vec![Call::read(&format!("{folder}/{name}")).with("limit", 1), send(1, "again")]
    });
    world
        .model
        .plan(ROOT, steps![spawn("CHILD"), "ANSWER", Step::attempts(steps!["later", read_report])]);
    world.model.plan("CHILD", steps!["long line\n".repeat(9_000), "REPORT-2"]);
    let session = world.run().await;
    say(&session, 0, "LATER-QUESTION").await;
    world.settle(&session).await;
    session.close().await.unwrap();
    let (source, before) = (world.latest(), world.entries(session.id()));
    let copy = branch(&world.store, &source, root_reply(&world, &source.id, 1)).unwrap();
    assert_eq!(
        (copy.branched_from.clone().unwrap().session, copy.summary.status),
        (source.id.clone(), Completed)
    );
    assert_eq!(world.store.family(&copy).unwrap(), [source.clone(), copy.clone()]);
    assert_eq!(world.store.search("later-q", 9).unwrap(), std::slice::from_ref(&source));
    assert_eq!(world.entries(&source.id), before);
    world.store.delete(&source).unwrap();
    let session = world.open(&copy).await;
    say(&session, 0, "OTHER-QUESTION").await;
    world.settle(&session).await;
    assert_eq!(
        ["LATER-QUESTION", "OTHER-QUESTION", "REPORT-2"].map(|text| world.heard(text)),
        [0, 1, 1]
    );
    assert_holds(world.model.last(ROOT).results()[1], &["long line"]);
}

#[tokio::test(start_paused = true)]
async fn calls_and_children_that_were_open_are_closed_as_interrupted_and_never_run() {
    let world = World::new();
    world
        .model
        .plan(ROOT, steps![spawn("CHILD").in_background(), Step::after(secs(1), act("once"))]);
    world.model.plan("CHILD", steps![Step::after(secs(9), "REPORT")]);
    let source = world.run().await;
    let copy = branch(&world.store, &world.latest(), root_reply(&world, source.id(), 1)).unwrap();
    let session = world.open(&copy).await;
    assert_eq!(statuses(&session), [Interrupted; 2]);
    say(&session, 0, "go on").await;
    world.settle(&session).await;
    assert_holds(world.model.last(ROOT).last_result(), &["Interrupted"]);
    assert_eq!(
        (world.heard("REPORT"), world.act.deeds().len(), world.model.sent("CHILD").len()),
        (0, 1, 1)
    );
    assert!(branch(&world.store, &copy, 9_999).is_err());
}

#[tokio::test]
async fn the_turns_that_a_branch_closes_end_at_its_branch_point_however_late_it_is_made() {
    let world = World::new();
    world.model.plan(ROOT, steps![act("deed")]);
    let session = world.run().await;
    let up_to = root_reply(&world, session.id(), 0);
    tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    let entries = world.entries(&branch(&world.store, &world.latest(), up_to).unwrap().id);
    let ended = entries.iter().find(|entry| matches!(entry.record, Record::TurnEnded(_)));
    assert_eq!(ended.unwrap().at_ms, entries[up_to as usize - 1].at_ms);
}
