use octo_snapshot::Error;

use crate::fixture::{Project, VARIED, differing, paths, sh, state};

#[test]
fn a_worktree_is_the_project_as_it_is_now() {
    let project = Project::committed("echo 1 > a; echo 1 > gone");
    project.sh(&format!("{VARIED}\nrm gone; echo 2 > a; head -c 10000001 /dev/zero > large"));
    project.turn("t", "true");
    let worktree = project.child("w", "true");
    assert_eq!(differing(&state(worktree.path()), &project.state()), paths(&[]));
    assert!(worktree.changes().unwrap().is_empty());
    assert_eq!(sh(worktree.path(), "git status --porcelain"), "");
    worktree.discard().unwrap();
    assert_eq!(sh(&project.data, "find snapshots/worktrees snapshots/scratch -mindepth 1"), "");
    assert!(matches!(worktree.apply(&|_| true), Err(Error::WorktreeGone(_))));
}

#[test]
fn git_inside_shows_the_history_and_only_the_childs_changes() {
    let first = "echo 1 > a; git add a; git commit -qm first";
    let origin = format!(
        "git init -qb main ../origin; (cd ../origin; {first}; git commit -q --allow-empty -m first)"
    );
    for setup in [
        format!("git init -qb main; {first}"),
        format!("git init -qb main --object-format=sha256; {first}"),
        format!("{origin}; git -C ../origin worktree add -q ../project"),
        format!("{origin}; git clone -q --depth 1 \"file://$PWD/../origin\" ."),
        format!("{origin}; git clone -q --shared ../origin ."),
    ] {
        let project = Project::new(&format!("{setup}; echo draft > b"));
        let worktree = project.child("w", "echo 2 > a");
        assert_eq!(sh(worktree.path(), "git diff --name-only"), "a\n");
        assert_eq!(
            sh(worktree.path(), "git log --format=%H HEAD~"),
            project.sh("git log --format=%H")
        );
        assert_eq!(sh(worktree.path(), "git diff --name-only main"), "a\nb\n");
        let borrowed = sh(worktree.path(), "git count-objects -v | sed -n 's/^alternate: //p'");
        assert_eq!(paths(&Vec::from_iter(borrowed.lines())), worktree.readable_paths());
        worktree.apply(&|_| true).unwrap();
        assert_eq!(project.sh("cat a"), "2\n");
    }
}

#[test]
fn no_commit_or_repository_is_needed() {
    for setup in ["true", "mkdir .git", "git init -q"] {
        let project = Project::new(setup);
        project.child("w", "git log; echo 1 > a").apply(&|_| true).unwrap();
        assert_eq!(project.sh("cat a"), "1\n");
    }
}

#[test]
fn sixteen_are_made_and_applied_at_once() {
    let project = &Project::committed("seq 100 199 > shared");
    let base = &project.snapshots.snapshot().unwrap();
    std::thread::scope(|scope| {
        for n in 0..16 {
            scope.spawn(move || {
                let worktree = project.snapshots.create_worktree(&format!("w{n}"), base).unwrap();
                let line = 100 + n * 6;
                sh(worktree.path(), &format!("sed s/{line}/done/ shared > new; mv new shared"));
                worktree.apply(&|_| true).unwrap();
            });
        }
    });
    assert_eq!(project.sh("grep -c done shared; ls -A"), "16\n.git\nshared\n");
    assert!(project.snapshots.worktrees().unwrap().is_empty());
}

#[test]
fn every_kind_of_change_is_applied_after_a_restart() {
    let project =
        Project::committed("mkdir d; echo 1 > d/x; echo 2 > f; echo 3 > tool; seq 50 > old");
    let swaps = "rm -r d f; echo 4 > d; mkdir f; echo 5 > f/y; chmod +x tool; mv old new";
    let big = "head -c 10000001 /dev/zero > large; git init -q cloned; echo 6 > cloned/z";
    let worktree = project.child("w", &format!("{VARIED}\n{swaps}; {big}"));
    let mut expected = state(worktree.path());
    expected.retain(|path, _| !path.starts_with("cloned/.git"));
    project.restarted().worktrees().unwrap()[0].apply(&|_| true).unwrap();
    assert_eq!(differing(&project.state(), &expected), paths(&[]));
}

#[test]
fn an_edit_follows_a_rename_and_keeps_private_permissions() {
    let project = Project::committed("seq 50 > old; echo 1 > key");
    let worktree = project.child("w", "echo 51 >> old; echo 2 > key");
    project.sh("mv old new; chmod 600 key");
    worktree.apply(&|_| true).unwrap();
    assert_eq!(project.sh("ls; tail -1 new; ls -l key | cut -c1-10"), "key\nnew\n51\n-rw-------\n");
}

#[test]
fn a_conflict_changes_nothing_and_names_the_file() {
    for (child, parent) in [
        ("echo child > a", "echo parent > a"),
        ("echo child > a; echo '* merge=union' > .gitattributes", "echo parent > a"),
        ("printf '\\0c' > a", "printf '\\0p' > a"),
        ("rm a", "echo parent > a"),
        ("rm a; mkdir a; touch a/b", "echo parent > a"),
    ] {
        let project = Project::committed("echo 0 > a");
        let worktree = project.child("w", &format!("{child}; touch fine"));
        project.sh(parent);
        let before = project.state();
        let error = worktree.apply(&|_| true).unwrap_err();
        assert!(matches!(&error, Error::Conflict(files) if *files == paths(&["a"])), "{error}");
        assert_eq!(project.state(), before);
        project.sh("echo 0 > a");
        worktree.apply(&|_| true).unwrap();
    }
}

#[test]
fn an_ignored_file_in_the_way_is_a_conflict() {
    let project = Project::committed("echo .env > .gitignore; echo secret > .env");
    let worktree = project.child("w", "test ! -e .env; : > .gitignore; echo other > .env");
    assert!(matches!(worktree.apply(&|_| true), Err(Error::Conflict(f)) if f == paths(&[".env"])));
    assert_eq!(project.sh("cat .gitignore .env"), ".env\nsecret\n");
}

#[test]
fn a_forbidden_path_changes_nothing() {
    let project = Project::committed("echo 1 > .mcp.json");
    let worktree = project.child("w", "mv .mcp.json fine");
    let result = worktree.apply(&|path| path != project.root.join(".mcp.json"));
    assert!(matches!(result, Err(Error::Forbidden(files)) if files == paths(&[".mcp.json"])));
    assert_eq!(project.sh("ls -A"), ".git\n.mcp.json\n");
}

#[test]
fn the_diffstat_is_exact_and_bounded() {
    let project = Project::committed("seq 3 > a; seq 50 > b; echo 1 > d; echo '*.o' > .gitignore");
    let script = "seq 2 5 > a; mv b c; rm d; printf '\\0' > \"$(printf 'e\\nf')\"; touch x.o";
    let worktree = project.child("w", script);
    assert_eq!(
        worktree.changes().unwrap().to_string(),
        "M a | +2 -1\nR b -> c | +0 -0\nD d | +0 -1\nA \"e\\nf\" | binary\n4 files changed, +2 -2"
    );
    assert!(worktree.diff().unwrap().contains("-1\n 2\n 3\n+4\n+5\n"));
    sh(worktree.path(), "for n in $(seq 96); do echo x$n > n$n; done");
    assert!(
        worktree.changes().unwrap().to_string().ends_with("and 60 more\n100 files changed, +98 -2")
    );
}

#[test]
fn names_are_checked_and_never_shared() {
    let project = Project::new("touch a");
    let (snapshots, first) = (&project.snapshots, project.child("w", "true"));
    let base = snapshots.snapshot().unwrap();
    for name in ["", "..", "a/b", "/a"] {
        assert!(matches!(snapshots.create_worktree(name, &base), Err(Error::BadName(_))));
    }
    assert!(matches!(snapshots.create_worktree("w", &base), Err(Error::WorktreeExists(_))));
    first.discard().unwrap();
    let second = project.child("w", "mkdir ro; touch ro/x; chmod 500 ro");
    assert!(matches!(first.discard(), Err(Error::WorktreeGone(_))));
    second.discard().unwrap();
}
