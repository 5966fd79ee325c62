use std::io::{BufRead, BufReader};
use std::time::Duration;

use octo_snapshot::Error;

use crate::fixture::{Project, differing, paths, state};
use crate::process::{outcome, process};

#[test]
fn a_killed_turn_is_undone_but_not_the_edits_after_it() {
    let project = Project::new("echo 0 > a; echo 0 > b; echo 0 > c");
    // The pause lets a heartbeat follow the writes, however loaded the machine is.
    let script = "stall rm a; echo 1 > b; touch junk ../mark
        until [ -n \"$(find ../data/snapshots/history/running -type f -newer ../mark)\" ]; do sleep 0.1; done";
    let mut other = process(&project, "", script).spawn().unwrap();
    let mut lines = BufReader::new(other.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("stalled")));
    assert!(matches!(project.snapshots.undo(), Err(Error::Busy(_))));
    other.kill().unwrap();
    other.wait().unwrap();
    project.sh("sleep 0.4; echo user > c; touch mine");
    assert_eq!(project.snapshots.undo().unwrap().left_alone, paths(&["c", "mine"]));
    assert_eq!(project.sh("cat a b c; ls"), "0\n0\nuser\na\nb\nc\nmine\n");
}

#[test]
fn an_apply_killed_at_any_stage_is_all_or_nothing() {
    let fill = |text| format!("for n in $(seq 100 299); do echo {text} $n > f$n; done");
    let stages: [fn(&Project) -> bool; 4] = [
        |project| project.data.join("snapshots/scratch").read_dir().unwrap().next().is_some(),
        |project| project.root.read_dir().unwrap().count() > 200,
        |project| !project.root.join("f100").exists(),
        |project| project.root.join("d").exists(),
    ];
    for reached in stages {
        let project = Project::new(&fill("old"));
        let worktree = project
            .child("w", &format!("{}; rm f100; mkdir -p d/e/f/g; touch d/e/f/g/x", fill("new")));
        let (before, after) = (project.state(), state(worktree.path()));
        let mut other = process(&project, "", "apply w").spawn().unwrap();
        while !reached(&project) && other.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(100));
        }
        other.kill().unwrap();
        other.wait().unwrap();
        project.turn("next", "true");
        let now = project.state();
        assert!(now == before || now == after, "{:?}", differing(&now, &before));
        if let Some(worktree) = project.snapshots.worktree("w") {
            worktree.apply(&|_| true).unwrap();
        }
        assert!(project.state() == after);
    }
}

#[test]
fn running_out_of_space_while_applying_changes_nothing() {
    let project = Project::new("echo 0 > a; echo 0 > b");
    let worktree = project.child("w", "echo 1 > a; rm b; head -c 3000000 /dev/zero > z");
    let before = project.state();
    let failure = outcome(&project, "trap '' XFSZ; ulimit -f 1000", "apply w");
    assert!(failure.starts_with("\"z\": File too large"), "{failure}");
    assert_eq!(project.state(), before);
    worktree.apply(&|_| true).unwrap();
}

#[test]
fn a_folder_that_refuses_a_write_rolls_back_the_others() {
    let project = Project::new("mkdir z; echo 0 > a; echo 0 > b; echo 0 > z/c");
    let worktree = project.child("w", "echo 1 > a; rm b; mkdir n; touch n/x; echo 1 > z/c");
    project.sh("chmod 500 z");
    let before = project.state();
    let result = worktree.apply(&|_| true);
    if rustix::process::geteuid().is_root() {
        assert_eq!(result.unwrap().files.len(), 4);
    } else {
        assert!(matches!(result, Err(Error::Io { .. })), "{result:?}");
        assert_eq!(project.state(), before);
    }
    project.sh("chmod 700 z");
}

#[test]
fn a_damaged_journal_is_reported_and_kept() {
    let project = Project::new("");
    project.turn("t", "touch a; printf '\\377' > ../broken");
    project.sh("cp ../broken ../data/snapshots/history/journal");
    assert!(matches!(project.snapshots.begin_turn("u", "u"), Err(Error::Damaged(_))));
    project.sh("cmp ../broken ../data/snapshots/history/journal");
}
