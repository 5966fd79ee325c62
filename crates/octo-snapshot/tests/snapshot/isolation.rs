//! The user's repository is only read, and nothing in a work tree or the environment steers git.

use octo_snapshot::Error;

use crate::fixture::{Project, paths, sh, state};
use crate::process::outcome;

#[test]
fn a_repository_in_the_middle_of_a_merge_is_not_written_to() {
    let project = Project::committed("echo 0 > a; echo 0 > b");
    project.sh("git checkout -qb side; echo 1 > a; git commit -qam side; git checkout -q main
         echo 2 > a; git commit -qam main; echo 1 > b; git stash -q; git merge side || true
         touch .git/index.lock ../mark");
    let before = state(&project.root.join(".git"));
    project.assert_round_trip("echo 3 > b");
    project.child("w", "grep '<<<<' a; echo resolved > a").apply(&|_| true).unwrap();
    assert!(state(&project.root.join(".git")) == before);
    assert_eq!(project.sh("find .git -newer ../mark; cat a"), "resolved\n");
}

#[test]
fn git_settings_in_a_work_tree_run_nothing() {
    let project = Project::committed("seq 9 > a");
    let marker = project.scratch.path().join("ran");
    let plant = format!(
        "git init -q inner; (cd inner; echo 1 > x; git add x; git commit -qm x; echo 2 > x)
         for repo in . inner; do
           for key in core.fsmonitor filter.p.clean filter.p.smudge diff.p.textconv merge.p.driver; do
             git -C $repo config $key 'touch {0};:'
           done
           mkdir -p $repo/.git/hooks; hook=$repo/.git/hooks/post-index-change
           printf '#!/bin/sh\\ntouch {0}' > $hook; chmod +x $hook
           echo '* filter=p diff=p merge=p' > $repo/.gitattributes
         done",
        marker.display()
    );
    let worktree = project.child("w", &format!("{plant}; seq 10 > a"));
    project.turn("t", &format!("{plant}; seq 0 9 > a"));
    assert!(worktree.diff().unwrap().contains("+10"));
    worktree.apply(&|_| true).unwrap();
    assert_eq!(project.sh("cat a"), project.sh("seq 0 10"));
    project.snapshots.undo().unwrap();
    assert!(!marker.exists());
}

#[test]
fn nothing_is_written_through_a_symlink() {
    let project = Project::committed("mkdir d ../outside; echo 1 > d/a; echo /out > .gitignore");
    let worktree = project.child("w", ": > .gitignore; mkdir out; touch out/x");
    project.turn("t", "rm d/a");
    project.sh("rmdir d; ln -s ../outside d; ln -s ../outside out");
    assert_eq!(project.snapshots.undo().unwrap().left_alone, paths(&["d/a"]));
    assert!(matches!(worktree.apply(&|_| true), Err(Error::Conflict(_))));
    assert_eq!(project.sh("ls -A ../outside"), "");
}

#[test]
fn a_worktree_whose_folder_was_deleted_does_not_empty_the_project() {
    let project = Project::new("touch a");
    let worktree = project.child("w", "rm -rf \"$PWD\"");
    assert!(matches!(worktree.apply(&|_| true), Err(Error::WorktreeGone(_))));
    worktree.discard().unwrap();
    assert_eq!(project.sh("ls"), "a\n");
}

#[test]
fn inherited_git_variables_are_ignored_and_personal_ignores_kept() {
    let project = Project::committed("echo 1 > a");
    let home = "mkdir home stray; export HOME=$PWD/home; unset XDG_CONFIG_HOME
        git config --global core.excludesFile '~/ignore'; echo mine > home/ignore
        export GIT_DIR=$PWD/stray GIT_OBJECT_DIRECTORY=$PWD/stray GIT_TRACE=$PWD/stray/trace";
    assert_eq!(outcome(&project, home, "turn rm a; touch mine"), "ok");
    project.snapshots.undo().unwrap();
    assert_eq!(project.sh("ls; ls -A ../stray"), "a\nmine\n");
}

#[test]
fn a_home_folder_and_a_missing_git_are_explained() {
    let project = Project::new("mkdir user");
    for home in ["project", "project/user"] {
        let refusal = outcome(&project, &format!("export HOME=$PWD/{home}"), "turn true");
        assert!(refusal.contains("holds the home folder"), "{refusal}");
    }
    assert_eq!(sh(project.scratch.path(), "ls"), "project\n");
    assert!(outcome(&project, "export PATH=$PWD", "turn true").ends_with("Install git"));
}
