//! What can be written, and what can be read.

use std::os::unix::fs::symlink;

use octo_sandbox::{Error, Exit};

use crate::scene::{Scene, confining, full, python};

#[tokio::test]
async fn only_writable_folders_change() {
    for scene in confining().map(Scene::new) {
        symlink(scene.path("home"), scene.path("project/link")).unwrap();
        scene.ok("mkdir a b && echo x > a/f && ln a/f b/f && chmod +x a/f && rm -r a").await;
        scene.ok("echo made > $TMPDIR/t && mv $TMPDIR/t moved").await;
        assert_eq!(scene.read("project/moved"), "made\n");
        let truncate = python("import os; os.truncate('link/file', 0)");
        scene.refused(&["echo > ~/new", "echo > link/file", "mkdir ../new", &truncate]).await;
        scene
            .refused(&["rm ~/file", "mv ~/file ~/new", "ln ~/file hard", "mv ../project ../p"])
            .await;
        assert_eq!(scene.read("home/file"), "plain");
        assert_eq!(scene.list("home"), [".netrc", ".octo", ".ssh", "file"]);
    }
}

#[tokio::test]
async fn a_read_only_command_changes_no_metadata() {
    for mut scene in confining().map(Scene::new) {
        scene.ok("git init -q ~/.octo/tmp/r && cd $TMPDIR/r && echo new > f && git add f").await;
        scene.bounds.writable.remove(0);
        scene.bounds.read_only = true;
        let xattr = python("import os; os.setxattr('file', 'user.a', b'')");
        scene.refused(&["echo > file", "chmod 0 file", "touch -d 2001-01-01 file", &xattr]).await;
        scene.refused(&["chgrp $(id -g) file", "mkdir .claude"]).await;
        assert_eq!(scene.ok("cat file > $TMPDIR/t && cat $TMPDIR/t").await, "plain");
        assert!(scene.ok("git -C $TMPDIR/r diff --cached").await.contains("+new"));
    }
}

#[tokio::test]
async fn hidden_paths_are_unreadable_except_where_revealed() {
    for scene in confining().map(Scene::new) {
        symlink(scene.path("home/.ssh"), scene.path("project/link")).unwrap();
        let script = "cat ~/.ssh/key ~/.netrc ~/.octo/store link/key $TMPDIR/../store \
                      /proc/self/root$HOME/.netrc; ln ~/.netrc hard; cat hard";
        let (_, output) = scene.run(script).await;
        assert!(!output.contains("SECRET"), "{output}");
        assert_eq!(scene.ok("cat ~/file ~/.octo/skills/a ~/.octo/notes").await, "plain".repeat(3));
        scene.refused(&["echo > ~/.octo/skills/a", "echo > ~/.octo/notes", "mkdir ~/.ssh/a"]).await;
    }
}

#[tokio::test]
async fn a_hidden_path_in_a_writable_folder_cannot_be_moved_into_sight() {
    for mut scene in full().map(Scene::new) {
        scene.write("project/config/tool/token", "SECRET");
        scene.bounds.hidden.push(scene.path("project/config/tool"));
        scene.refused(&["cat config/tool/token", "mv config c", "mv config/tool t"]).await;
        scene.ok("ln file config/other").await;
    }
}

#[tokio::test]
async fn a_writable_folder_cannot_be_swapped_for_a_link() {
    for mut scene in full().map(Scene::new) {
        scene.write("project/cache/a", "");
        scene.bounds.writable.push(scene.path("project/cache"));
        scene.refused(&["rm -r cache && ln -s ~ cache"]).await;
    }
}

#[tokio::test]
async fn a_writable_root_keeps_the_inner_layers() {
    for mut scene in full().map(Scene::new) {
        scene.bounds.writable = vec!["/".into()];
        assert_eq!(scene.run("echo > ~/new; ls ~/.ssh").await, (Exit::Code(0), String::new()));
        assert!(scene.path("home/new").exists());
        scene.refused(&["echo > .git/config"]).await;
    }
}

#[tokio::test]
async fn a_failure_to_confine_runs_nothing() {
    for mut scene in full().map(Scene::new) {
        scene.bounds.hidden.push("/".into());
        let result = scene.sandbox.spawn(scene.command("echo > ran")).await;
        assert!(matches!(result, Err(Error::Setup(_))), "{result:?}");
        assert_eq!(scene.list("project"), ["file"]);
    }
}

#[tokio::test]
async fn a_sticky_writable_folder_is_not_taken_for_a_stand_in() {
    for scene in confining().map(Scene::new) {
        scene.ok("chmod 1700 $TMPDIR").await;
        scene.ok("echo > $TMPDIR/made").await;
    }
}
