//! Read-only paths inside a writable folder, whatever they are and whether or not they exist.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use octo_sandbox::Exit;
use rustix::process::{Pid, Signal, kill_process};

use crate::scene::{Scene, finish, full, until, wait_for};

#[tokio::test]
async fn folders_and_files_stay_as_they_are() {
    for scene in full().map(Scene::new) {
        scene.write("project/.octo/agents/a.md", "mine");
        scene.write("project/.git", "gitdir: elsewhere");
        fs::create_dir(scene.path("project/.claude")).unwrap();
        scene.refused(&["echo > .octo/agents/a.md", "rm -r .octo", "mv .octo old"]).await;
        scene.refused(&["echo > .git", "rm .git", "mv file .git", "ln .git hard"]).await;
        assert_eq!(scene.ok("cat .octo/agents/a.md .git").await, "minegitdir: elsewhere");
        assert_eq!(scene.list("project"), [".claude", ".git", ".octo", "file"]);
    }
}

#[tokio::test]
async fn a_symlink_and_the_way_to_its_target_stay() {
    for scene in full().map(Scene::new) {
        scene.write("project/config/claude/settings.json", "mine");
        symlink("config/claude", scene.path("project/.claude")).unwrap();
        symlink("dangling", scene.path("project/.octo")).unwrap();
        symlink(".git", scene.path("project/.git")).unwrap();
        scene.refused(&["rm .claude", "ln -sfn . .claude", "mv config old", "rm .git"]).await;
        scene.refused(&["echo > config/claude/settings.json", "mkdir -p dangling/agents"]).await;
        assert_eq!(scene.ok("cat .claude/settings.json; echo > config/other").await, "mine");
        assert_eq!(scene.list("project"), [".claude", ".git", ".octo", "config", "file"]);
    }
}

#[tokio::test]
async fn a_missing_path_cannot_be_made_and_leaves_no_trace() {
    for mut scene in full().map(Scene::new) {
        scene.bounds.protected.push(scene.path("project/a/b/c"));
        scene.refused(&["mkdir -p .octo/agents", "echo > .claude/settings.json"]).await;
        scene.refused(&["rmdir .claude", "ln -sT . .octo", "mkdir -p a/b/c"]).await;
        scene.refused(&["mkdir -p new/agents && mv -T new .octo"]).await;
        scene.ok("rm -r new; chmod 555 .").await;
        scene.refused(&["chmod 755 .; mkdir -p .octo/agents"]).await;
        assert_eq!(scene.list("project"), ["file"]);
    }
}

#[tokio::test]
async fn git_does_not_list_the_stand_ins() {
    for scene in full().map(Scene::new) {
        let mut git = std::process::Command::new("git");
        assert!(git.args(["init", "-q"]).arg(scene.path("project")).status().unwrap().success());
        assert_eq!(scene.ok("git status --short").await, "?? file\n");
    }
}

#[tokio::test]
async fn a_command_that_ends_leaves_the_guard_up_for_the_others() {
    for scene in full().map(Scene::new) {
        let first = scene.spawn(&wait_for("first")).await;
        let second = scene.spawn(&format!("{}; mkdir -p .octo/agents", wait_for("second"))).await;
        scene.write("project/first", "");
        finish(first).await;
        scene.write("project/second", "");
        assert_eq!(finish(second).await.0, Exit::Code(1));
        assert_eq!(scene.list("project"), ["file", "first", "second"]);
    }
}

#[tokio::test]
async fn commands_that_come_and_go_together_plant_nothing() {
    for scene in full().take(1).map(Scene::new) {
        let tries = ["mkdir -p .octo/agents || mkdir -p .claude/agents"; 25];
        let lane = || scene.refused(&tries);
        tokio::join!(lane(), lane(), lane(), lane());
        assert_eq!(scene.list("project"), ["file"]);
    }
}

#[tokio::test]
async fn what_the_user_puts_in_a_stand_in_is_kept() {
    for scene in full().map(Scene::new) {
        let running = scene.spawn(&wait_for(".octo/memory.md")).await;
        scene.write("project/.octo/memory.md", "mine");
        finish(running).await;
        assert_eq!(scene.read("project/.octo/memory.md"), "mine");
        assert_eq!(scene.path("project/.octo").metadata().unwrap().mode() & 0o1000, 0);
    }
}

#[tokio::test]
async fn the_next_command_clears_up_after_a_killed_helper() {
    for scene in full().map(Scene::new) {
        let mut running = scene.spawn("sleep 60").await;
        kill_process(Pid::from_raw(running.id() as i32).unwrap(), Signal::KILL).unwrap();
        running.wait().await.unwrap_err();
        // The lock goes a moment after the socket does.
        let unlocked = |path| fs::File::open(path).unwrap().try_lock().is_ok();
        until(|| scene.bounds.protected.iter().all(unlocked)).await;
        scene.ok("true").await;
        assert_eq!(scene.list("project"), ["file"]);
    }
}
