//! Undo, and children's worktrees.

use octo_testkit::{Call, steps};

use super::Ui;
use crate::world::{ROOT, World, assert_has, assert_lacks};

#[tokio::test]
async fn a_turn_is_undone_and_redone() {
    let world = World::new().await;
    world.model.plan(ROOT, steps![Call::write("a.txt", "alpha\n"), "OVER"]);
    let ui = Ui::start(&world, &[]).await;
    ui.say("/undo");
    ui.shows(&["nothing to undo"]).await;
    ui.say(ROOT);
    ui.until("the turn ends", |text| text.contains("OVER") && !text.contains("esc interrupt"))
        .await;
    ui.say("/undo");
    ui.shows(&["Undid the changes", "removed    a.txt"]).await;
    assert_eq!(world.scratch.read("a.txt"), None);
    ui.say("/redo");
    ui.shows(&["Brought back the changes"]).await;
    assert_eq!(world.scratch.read("a.txt").unwrap(), "alpha\n");
}

#[tokio::test]
async fn worktrees_outlast_a_restart_and_are_listed_shown_applied_and_discarded() {
    let (world, tasks) = (World::new().await, ["ONE", "TWO", "THREE"]);
    let spawns = tasks.map(|task| Call::spawn("general", task).with("isolation", "worktree"));
    world.model.plan(ROOT, steps![spawns]);
    for (task, file) in tasks.into_iter().zip(["a.txt", "b.txt", "a.txt"]) {
        world.model.plan(task, steps![Call::write(file, &format!("by {task}\n"))]);
    }
    world.ok(&[ROOT]).await;
    let ui = Ui::start(&world, &["--continue"]).await;
    ui.shows(&["/worktrees not applied"]).await;
    ui.say("/worktrees\r/diff\r");
    let shown = ui.shows(&["Not applied", "1 +by ONE", "/apply agent_1 merges"]).await;
    assert_lacks(&shown, &["+++", "by TWO"]);

    ui.say("/apply agent_1\r/apply agent_3\r/discard agent_2");
    ui.shows(&["Applied the changes of agent_1", "conflict", "enter again deletes"]).await;
    ui.say("");
    ui.shows(&["Discarded the worktree of agent_2"]).await;
    ui.say("/apply agent_2");
    ui.shows(&["agent_2 has no unapplied worktree"]).await;
    assert_has(&ui.quit().await.0, &["Worktrees not applied: agent_3"]);
    assert_eq!(world.scratch.read("a.txt").unwrap(), "by ONE\n");
    assert_eq!(world.scratch.read("b.txt"), None);
}

#[tokio::test]
async fn a_worktree_that_changed_after_its_diff_is_shown_again_before_it_is_applied() {
    let world = World::new().await;
    let spawn = Call::spawn("general", "CHILD").with("isolation", "worktree");
    world.model.plan(ROOT, steps![spawn, "FIRST", "SECOND"]);
    let write = |text| Call::write("a.txt", text);
    world.model.plan("CHILD", steps![write("seen\n"), "done", write("unseen\n"), "done"]);
    world.ok(&[ROOT]).await;
    let ui = Ui::start(&world, &["--continue"]).await;
    ui.say("/diff agent_1\r/watch agent_1\rmore\r/cost");
    ui.shows(&["+seen", "SECOND"]).await;
    ui.say("/apply agent_1");
    ui.shows(&["changed since /diff"]).await;
    assert_eq!(world.scratch.read("a.txt"), None);
    ui.say("/diff agent_1\r/apply agent_1");
    ui.shows(&["+unseen", "Applied the changes of agent_1"]).await;
}
