//! Children in worktrees of their own.

use octo_engine::snapshots_of;
use octo_protocol::{AgentId, Answer, Command, PermissionMode, Record, Subject, WorktreeState};
use octo_testkit::{Call, Step, steps, until};

use crate::world::*;

fn isolated(prompt: &str) -> Call {
    spawn(prompt).with("isolation", "worktree")
}

fn world_with_notes() -> World {
    let world = World::new();
    world.write("notes.txt", "one\ntwo\nthree\nfour\nfive\n");
    world
}

fn worktrees(world: &World) -> usize {
    snapshots_of(&world.settings.places).worktrees().unwrap().len()
}

#[tokio::test]
async fn edits_stay_apart_until_applied_then_merge_and_a_conflict_changes_nothing() {
    let world = world_with_notes();
    let children = [isolated("TOP"), isolated("BOTTOM"), isolated("CLASH"), isolated("IDLE")];
    world.model.plan(
        ROOT,
        steps![children, Call::read("notes.txt"), [apply(1), apply(2), apply(3), apply(4)]],
    );
    world.model.plan("TOP", steps![edit("notes.txt", "one", "1")]);
    world.model.plan("BOTTOM", steps![edit("notes.txt", "five", "5")]);
    world
        .model
        .plan("CLASH", steps![[edit("notes.txt", "one", "uno"), Call::write("extra.txt", "x")]]);
    world.run().await;
    let request = world.model.last(ROOT);
    let results = request.results();
    assert_holds(results[0], &["M notes.txt | +1 -1"]);
    assert_holds(results[3], &["unchanged"]);
    assert_holds(results[4], &["one", "five"]);
    assert_holds(results[7], &["conflict", "notes.txt"]);
    assert_holds(results[8], &["nothing to apply"]);
    assert_eq!(
        (world.read("notes.txt").unwrap(), world.read("extra.txt")),
        ("1\ntwo\nthree\nfour\n5\n".into(), None)
    );
    assert_eq!(worktrees(&world), 1);
    assert_eq!(world.model.last("TOP").system, world.model.last("BOTTOM").system);
}

#[tokio::test]
async fn a_worktree_child_cannot_reach_the_checkout_even_in_auto_mode() {
    let mut world = world_with_notes();
    world.settings.tools.mode = PermissionMode::Auto;
    let leak = world.settings.places.project.join("leak.txt").display().to_string();
    world.model.plan(ROOT, steps![isolated("CHILD")]);
    let tries = [
        Call::write(&leak, "x"),
        Call::shell(&format!("echo x > {leak}")),
        Call::shell("echo x > own.txt; git status -s"),
    ];
    world.model.plan("CHILD", steps![tries]);
    world.run().await.close().await.unwrap();
    assert_eq!((world.read("leak.txt"), world.read("own.txt")), (None, None));
    assert_holds(world.model.last("CHILD").last_result(), &["?? own.txt"]);
}

#[tokio::test]
async fn unapplied_work_survives_a_restart_and_a_later_follow_up_gets_a_fresh_worktree() {
    let world = world_with_notes();
    world.model.plan(ROOT, steps![[isolated("KEPT"), isolated("DROPPED")]]);
    world
        .model
        .plan("KEPT", steps![Call::write("a.txt", "KEPT-WORK"), "done", Call::read("later.txt")]);
    world.model.plan("DROPPED", steps![Call::write("b.txt", "x")]);
    let closed = world.run().await;
    closed.close().await.unwrap();
    assert!(closed.send(Command::Discard { agent: AgentId(1) }).await.is_err());
    let session = world.reopen().await;
    assert!(matches!(roster(&session).children()[0].worktree, Some(WorktreeState::Changed(_))));
    assert_holds(&session.worktree_diff(AgentId(1)).await.unwrap(), &["+KEPT-WORK"]);
    session.send(Command::Apply { agent: AgentId(1) }).await.unwrap();
    session.send(Command::Discard { agent: AgentId(2) }).await.unwrap();
    assert_eq!(
        (world.read("a.txt").is_some(), world.read("b.txt"), worktrees(&world)),
        (true, None, 0)
    );
    assert_eq!(session.undo(false).await.unwrap().removed.len(), 1);
    world.write("later.txt", "WRITTEN-SINCE");
    say(&session, 1, "again").await;
    world.settle(&session).await;
    assert_holds(world.model.last("KEPT").last_result(), &["WRITTEN-SINCE"]);
    assert_holds(
        &world.model.last(ROOT).news(),
        &["By the user: Applied", "discarded the worktree of agent_2", "undid"],
    );
}

#[tokio::test]
async fn applying_counts_as_an_edit_and_waits_for_the_child() {
    let mut world = world_with_notes();
    world.settings.tools.mode = PermissionMode::Ask;
    world.model.plan(
        ROOT,
        steps![
            [isolated("CHILD"), isolated("BUSY").in_background()],
            [apply(2), kill(2), apply(1)]
        ],
    );
    world.model.plan("CHILD", steps![Call::write("a.txt", "NEW-LINE")]);
    world.model.plan("BUSY", steps![Step::hang()]);
    let session = world.start().await;
    for (asker, answer) in [(1, Answer::Once), (0, Answer::Refuse("no".into()))] {
        until("a question", || !roster(&session).questions.is_empty()).await;
        let open = roster(&session).questions.remove(0);
        assert!(
            matches!(&open.question.subject, Subject::Edit { diff, .. } if diff.contains("+NEW-LINE"))
        );
        assert_eq!(open.agent.0, asker);
        session.send(Command::Answer { question: open.id, answer }).await.unwrap();
    }
    world.settle(&session).await;
    assert_holds(world.model.last(ROOT).results()[2], &["still at work"]);
    assert_eq!(world.read("a.txt"), None);
}

#[tokio::test]
async fn an_approval_does_not_cover_what_the_child_did_while_it_was_asked_for() {
    let mut world = world_with_notes();
    world.settings.tools.mode = PermissionMode::Ask;
    world.model.plan(ROOT, steps![isolated("CHILD"), apply(1)]);
    let [shown, unseen] = ["shown.txt", "unseen.txt"].map(|path| Call::write(path, "x"));
    world.model.plan("CHILD", steps![shown, "done", unseen]);
    let session = world.start().await;
    let allow = async |asker| {
        let asked = || roster(&session).questions.into_iter().find(|open| open.agent.0 == asker);
        until("a question", || asked().is_some()).await;
        let question = asked().unwrap().id;
        session.send(Command::Answer { question, answer: Answer::Once }).await.unwrap();
    };
    allow(1).await;
    until("the root asks", || !roster(&session).questions.is_empty()).await;
    say(&session, 1, "one more file").await;
    allow(1).await;
    until("the child is done", || !statuses(&session)[1].is_active()).await;
    allow(0).await;
    world.settle(&session).await;
    assert_eq!(world.heard("changed after the user was shown it"), 1);
    assert_eq!([world.read("shown.txt"), world.read("unseen.txt")], [None, None]);
}

#[tokio::test]
async fn where_no_worktree_can_be_made_the_call_fails_and_no_child_starts() {
    let mut world = World::new();
    world.write("in-the-way", "");
    world.settings.places.octo_home = world.settings.places.project.join("in-the-way");
    world.model.plan(ROOT, steps![isolated("CHILD")]);
    let session = world.run().await;
    assert_holds(world.model.last(ROOT).last_result(), &["no worktree could be made"]);
    assert_eq!(roster(&session).children(), []);
}

#[tokio::test]
async fn a_child_whose_last_reply_is_stored_is_not_asked_again_though_its_worktree_is_gone() {
    let world = world_with_notes();
    world.model.plan(ROOT, steps![isolated("IDLE")]);
    world.run().await;
    let removed = Record::Worktree { state: WorktreeState::Unchanged };
    let session = world.crashed_after(|entry| entry.record == removed).await;
    session.send(Command::Resume).await.unwrap();
    world.settle(&session).await;
    assert_eq!(world.model.sent("IDLE").len(), 1);
}

#[tokio::test]
async fn an_ignored_file_that_a_child_wrote_is_its_work_but_build_output_is_not() {
    let mut world = World::new();
    world.write(".gitignore", "out/\n*.log\n");
    world.write("sub/a.txt", "a");
    world.settings.places.cwd = world.settings.places.project.join("sub");
    world.model.plan(ROOT, steps![isolated("CHILD"), apply(1)]);
    let calls = [
        Call::write("out/report.md", "REPORT"),
        Call::write("../top.log", "TOP"),
        Call::write("scrap.log", "x"),
        Call::shell("echo x > out/built; rm scrap.log"),
    ];
    world.model.plan("CHILD", steps![calls]);
    world.run().await.close().await.unwrap();
    assert_eq!(
        ["sub/out/report.md", "top.log", "sub/out/built", "sub/scrap.log"].map(|p| world.read(p)),
        [Some("REPORT".into()), Some("TOP".into()), None, None]
    );
}
