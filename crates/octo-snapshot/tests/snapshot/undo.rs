//! What undo brings back, and what it must not touch.

use crate::fixture::{Project, VARIED, differing, paths};

#[test]
fn every_kind_of_file_comes_back_byte_for_byte() {
    let repository =
        "git init -q; git config core.autocrlf true; git config filter.up.clean 'tr a-z A-Z'";
    for setup in ["mkdir .git", repository] {
        let project = Project::new(&format!("{setup}\n{VARIED}"));
        project.assert_round_trip("rm -rf ./*; mkdir -p new/deep; touch new/deep/junk");
    }
}

#[test]
fn files_folders_and_links_swap_places() {
    let project =
        Project::new("mkdir -p d/e l; echo 1 > d/e/x; echo 2 > f; echo 3 > l/y; ln -s f s");
    project.assert_round_trip(
        "rm -r d f l s; echo 4 > d; mkdir -p f/g; echo 5 > f/g/z; ln -s f l; echo 6 > s",
    );
}

#[test]
fn changes_of_mode_alone_and_renames_are_undone() {
    let project = Project::new("echo 1 > a; echo 2 > b; echo 3 > c; echo 4 > d; chmod 600 b");
    project.assert_round_trip("chmod +x a; chmod 644 b; mv c e");
}

#[test]
fn a_rewrite_of_the_same_size_is_seen_at_once() {
    let project = Project::new("echo 0 > a");
    (1..5).for_each(|digit| project.assert_round_trip(&format!("echo {digit} > a")));
}

#[test]
fn a_folder_that_was_empty_stays() {
    Project::new("mkdir logs").assert_round_trip("touch logs/a");
}

#[test]
fn later_edits_are_left_alone_and_named() {
    let project = Project::new("for f in a b c; do echo old > $f; done");
    project.turn("t", "echo turn > a; echo turn > b; rm c; echo turn > d; echo turn > e");
    project.sh("echo user > a; echo user > c; echo user >> d; echo user > mine");
    let undone = project.snapshots.undo().unwrap();
    assert_eq!(undone.left_alone, paths(&["a", "c", "d"]));
    assert!(undone.to_string().starts_with("restored   b\nremoved    e\nleft alone a ("));
    assert_eq!(project.sh("cat a b c d mine"), "user\nold\nuser\nturn\nuser\nuser\n");
}

#[test]
fn editing_gitignore_neither_deletes_nor_uncovers_files() {
    let project = Project::committed(
        "printf '.env\\ndeps/\\n' > .gitignore; mkdir deps venv; echo '*' > venv/.gitignore
         echo 1 > .env; echo 2 > deps/x; echo 3 > venv/y",
    );
    project.sh("echo 4 > draft");
    project.assert_round_trip("echo draft > .gitignore; echo changed > draft");
    project.turn("again", "rm venv/.gitignore");
    assert!(project.snapshots.undo().is_ok_and(|undone| undone.label != "again"));
    assert_eq!(project.sh("cat .env deps/x venv/y"), "1\n2\n3\n");
}

#[test]
fn ignored_files_are_not_touched_unless_tracked() {
    let project = Project::committed("echo 1 > kept.log; mkdir out; echo 1 > out/kept");
    project.turn("first", "echo 1 > late.log; echo 1 > local");
    project.sh("printf '*.log\\nout/\\n' > .gitignore; echo local >> .git/info/exclude");
    project.turn("t", "for f in kept.log out/kept late.log local new.log; do echo 2 > $f; done");
    assert_eq!(project.snapshots.undo().unwrap().restored, paths(&["kept.log", "out/kept"]));
    assert_eq!(project.sh("cat kept.log out/kept late.log local new.log"), "1\n1\n2\n2\n2\n");
}

#[test]
fn an_ignored_file_moved_into_view_is_not_deleted() {
    let project = Project::new("echo .env > .gitignore; echo secret > .env");
    project.turn("t", "mv .env settings");
    assert_eq!(project.snapshots.undo().unwrap().left_alone, paths(&["settings"]));
    assert_eq!(project.sh("cat settings"), "secret\n");
}

#[test]
fn a_move_is_not_taken_back_by_half() {
    for (turn, user, left_alone) in [
        ("mv a c", "echo user > a", &["a", "c"][..]),
        ("cp a c; echo turn > a", "echo user >> a", &["a", "c"]),
        ("mv b c; mv a b", "echo user > a", &["a", "b", "c"]),
        ("mv a c; head -c 10000001 /dev/zero > a", "true", &["a", "c"]),
        ("mv b c; rm a; mkdir a; mv c a/c", "echo user > b", &["a", "a/c", "b"]),
    ] {
        let project = Project::new("echo first > a; echo second > b");
        project.turn("t", &format!("{turn}; touch junk"));
        project.sh(user);
        let mut expected = project.state();
        expected.retain(|path, _| !path.ends_with("junk"));
        assert_eq!(project.snapshots.undo().unwrap().left_alone, paths(left_alone), "{turn}");
        assert_eq!(differing(&project.state(), &expected), paths(&[]), "{turn}");
    }
}

#[test]
fn a_move_is_not_redone_by_half() {
    let project = Project::new("echo first > a");
    project.turn("t", "mv a b");
    project.snapshots.undo().unwrap();
    project.sh("echo user > b");
    assert_eq!(project.snapshots.redo().unwrap().left_alone, paths(&["a", "b"]));
    assert_eq!(project.sh("cat a b"), "first\nuser\n");
}

#[test]
fn an_empty_file_is_no_last_copy() {
    let project = Project::new("touch a");
    project.turn("t", "echo turn > a; touch b");
    project.sh("echo user > a");
    assert_eq!(project.snapshots.undo().unwrap().removed, paths(&["b"]));
}

#[test]
fn a_turn_that_only_deleted_a_large_file_is_not_passed_over() {
    let project = Project::new("head -c 10000001 /dev/zero > large");
    project.turn("wanted", "echo work > a");
    project.turn("regretted", "rm large");
    assert_eq!(project.snapshots.undo().unwrap().left_alone, paths(&["large"]));
    assert_eq!(project.sh("cat a"), "work\n");
}

#[test]
fn large_files_are_named_and_never_touched() {
    let grow = |name| format!("head -c 10000001 /dev/zero > {name}");
    let project = Project::new(&format!("{}; echo 1 > grows; echo 1 > a", grow("shrinks")));
    assert_eq!(project.snapshots.begin_turn("t", "t").unwrap().files, paths(&["shrinks"]));
    project.sh(&format!("{}; {}; echo 2 > shrinks; rm a", grow("grows"), grow("new")));
    project.snapshots.end_turn("t").unwrap();
    let undone = project.snapshots.undo().unwrap();
    assert_eq!((undone.restored, undone.left_alone), (paths(&["a"]), paths(&["grows", "shrinks"])));
    assert_eq!(project.sh("cat shrinks; ls"), "2\na\ngrows\nnew\nshrinks\n");
}

#[test]
fn nested_repositories_and_submodules_are_covered() {
    let project = Project::committed(
        "git init -q ../lib; (cd ../lib; echo 1 > a; echo 2 > b.log; git add .; git commit -qm lib)
         git -c protocol.file.allow=always submodule -q add ../lib sub; echo '*.log' > .gitignore",
    );
    project.sh("git init -q nested; git init -q nested/inner; echo 3 > nested/inner/c");
    project.assert_round_trip("rm sub/a sub/b.log nested/inner/c; echo 4 > nested/d");
}

#[test]
fn a_pipe_in_place_of_a_file_blocks_nothing() {
    let project = Project::new("echo 1 > a; echo 1 > b");
    project.turn("t", "rm a b; mkfifo a");
    let undone = project.snapshots.undo().unwrap();
    assert_eq!((undone.restored, undone.left_alone), (paths(&["b"]), paths(&["a"])));
}

#[test]
fn a_pipe_in_place_of_ignore_rules_is_named_and_blocks_no_later_turn() {
    let project = Project::new("mkdir d; echo 1 > d/a; mkfifo d/.gitignore");
    let error = project.snapshots.begin_turn("t", "t").unwrap_err().to_string();
    assert!(error.contains("d/.gitignore") && error.contains("named pipe"), "{error}");
    project.sh("rm d/.gitignore");
    project.assert_round_trip("rm d/a");
}
