//! Which changes belong to which turn, and the order of undo and redo.

use octo_snapshot::Error;

use crate::fixture::{Project, paths};

#[test]
fn undo_walks_back_and_redo_forward() {
    let project = Project::new("echo 0 > a");
    let snapshots = &project.snapshots;
    assert!(matches!(snapshots.undo(), Err(Error::NothingToUndo)));
    assert!(!project.data.exists());
    project.turn("one", "echo 1 > a");
    project.turn("two", "echo 2 > a");
    project.turn("idle", "cat a");
    for (label, content) in [("two", "1\n"), ("one", "0\n")] {
        assert_eq!((&*snapshots.undo().unwrap().label, &*project.sh("cat a")), (label, content));
    }
    assert!(matches!(snapshots.undo(), Err(Error::NothingToUndo)));
    for (label, content) in [("one", "1\n"), ("two", "2\n")] {
        assert_eq!((&*snapshots.redo().unwrap().label, &*project.sh("cat a")), (label, content));
    }
    assert!(matches!(snapshots.redo(), Err(Error::NothingToRedo)));
    assert_eq!(snapshots.undo().unwrap().label, "two");
}

#[test]
fn a_resumed_turn_is_one_step_that_spares_edits_made_in_its_pause() {
    let project = Project::new("for f in a b c; do echo 0 > $f; done");
    project.turn("t", "echo 1 > a; echo 1 > b");
    project.sh("echo user > b; echo user > c");
    project.turn("t", "echo 2 > a; echo 2 > b");
    project.snapshots.undo().unwrap();
    assert_eq!(project.sh("cat a b c"), "0\nuser\nuser\n");
    assert!(matches!(project.snapshots.undo(), Err(Error::NothingToUndo)));
}

#[test]
fn a_moved_file_stays_when_its_old_name_was_taken_in_a_pause() {
    let project = Project::new("echo first > a");
    project.turn("t", "mv a b");
    project.sh("echo user > a");
    project.turn("t", "echo turn > a");
    assert_eq!(project.snapshots.undo().unwrap().left_alone, paths(&["b"]));
    assert_eq!(project.sh("cat a b"), "user\nfirst\n");
}

#[test]
fn overlapping_turns_unwind_completely() {
    let project = Project::new("echo 0 > shared");
    let (snapshots, before) = (&project.snapshots, project.state());
    snapshots.begin_turn("background", "background").unwrap();
    project.sh("echo 1 > shared; touch early");
    snapshots.begin_turn("background", "again").unwrap();
    project.turn("next", "echo 2 > shared; touch next");
    assert!(matches!(project.restarted().undo(), Err(Error::Busy(label)) if label == "background"));
    project.sh("echo 3 > shared; touch late");
    snapshots.end_turn("background").unwrap();
    assert_eq!(snapshots.undo().unwrap().removed, paths(&["early", "late"]));
    assert_eq!(project.sh("cat shared"), "2\n");
    assert_eq!(snapshots.undo().unwrap().removed, paths(&["next"]));
    snapshots.undo().unwrap();
    assert_eq!(project.state(), before);
}

#[test]
fn independent_drivers_take_turns_at_once() {
    let project = &Project::new("");
    std::thread::scope(|scope| {
        for id in ["a", "b", "c", "d"] {
            scope.spawn(move || {
                let snapshots = project.restarted();
                snapshots.begin_turn(id, id).unwrap();
                project.sh(&format!("touch {id}"));
                snapshots.end_turn(id).unwrap();
            });
        }
    });
    while project.snapshots.undo().is_ok() {}
    assert_eq!(project.sh("ls -A"), "");
}

#[test]
fn an_applied_worktree_is_undone_with_its_turn() {
    let project = Project::committed("echo 0 > a");
    project.snapshots.begin_turn("t", "t").unwrap();
    project.child("w", "echo 1 > a").apply(&|_| true).unwrap();
    project.snapshots.end_turn("t").unwrap();
    project.snapshots.undo().unwrap();
    assert_eq!(project.sh("cat a"), "0\n");
}
