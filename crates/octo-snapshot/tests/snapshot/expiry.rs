use octo_snapshot::{Error, expire};

use crate::fixture::{Project, sh};

fn age(project: &Project) {
    sh(&project.data, "touch -t 200001010000 snapshots/store/swept snapshots/history/edits/*");
}

fn kilobytes(project: &Project) -> u64 {
    sh(&project.data, "du -sk . | cut -f1").trim().parse().unwrap()
}

#[test]
fn old_checkpoints_are_freed_and_newer_ones_and_worktrees_kept() {
    let project = Project::new("head -c 3000000 /dev/urandom > old; echo 0 > a; seq 9 > b");
    project.turn("old", "rm old");
    let worktree = project.child("w", "seq 10 > b");
    age(&project);
    assert!(kilobytes(&project) > 2900);
    project.turn("new", "echo 1 > a; seq 0 9 > b");
    assert!(kilobytes(&project) < 1000);
    assert_eq!(project.snapshots.undo().unwrap().label, "new");
    assert!(matches!(project.snapshots.undo(), Err(Error::NothingToUndo)));
    worktree.apply(&|_| true).unwrap();
    assert_eq!(project.sh("cat a; tail -1 b"), "0\n10\n");
}

#[test]
fn an_abandoned_project_keeps_no_contents_but_a_base_in_use_does() {
    let project = Project::new("head -c 3000000 /dev/urandom > a");
    project.turn("old", "touch b");
    age(&project);
    let base = project.snapshots.snapshot().unwrap();
    expire(&project.data).unwrap();
    project.snapshots.create_worktree("w", &base).unwrap().discard().unwrap();
    drop(base);
    expire(&project.data).unwrap();
    assert!(kilobytes(&project) < 1000);
    project.assert_round_trip("rm b");
}
