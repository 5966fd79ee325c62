//! Nothing outlives its command, unless that is detached.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use octo_sandbox::{Command, Exit, Process};
use rustix::process::{Pid, Signal, kill_process};

use crate::scene::{Scene, every, until, wait_for};

/// Starts five processes that each slip away differently, and makes `ready` once all run.
const SCATTER: &str = r#"
stay() { exec bash -c 'trap "" TERM HUP; echo >> started; exec sleep 120'; }; export -f stay
: > started
stay &
setsid bash -c stay &
(set -m; stay &)
( (setsid bash -c '(stay &)' &) & )
nohup bash -c stay > /dev/null 2>&1 &
until [ $(wc -l < started) = 5 ]; do sleep 0.01; done; echo > ready
"#;

/// Counts the processes that have this home in their environment.
fn alive(home: &Path) -> usize {
    let mark = format!("HOME={}", home.display());
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let environments = entries.filter_map(|entry| fs::read(entry.path().join("environ")).ok());
    environments.filter(|all| all.split(|&b| b == 0).any(|one| one == mark.as_bytes())).count()
}

async fn scattered(scene: &Scene) -> Process {
    let process = scene.spawn(&format!("{SCATTER} sleep 120")).await;
    scene.until_exists("project/ready").await;
    until(|| alive(&scene.path("home")) >= 6).await;
    process
}

#[tokio::test]
async fn the_shells_exit_ends_the_tree() {
    for scene in every().map(Scene::new) {
        let mut process = scene.spawn(&format!("{SCATTER} exit 3")).await;
        assert_eq!(process.wait().await.unwrap(), Exit::Code(3));
        assert_eq!(alive(&scene.path("home")), 0);
    }
}

#[tokio::test]
async fn a_kill_after_a_timeout_ends_the_tree() {
    for scene in every().map(Scene::new) {
        let mut process = scattered(&scene).await;
        tokio::time::timeout(Duration::from_millis(10), process.wait()).await.unwrap_err();
        for _ in 0..2 {
            process.kill();
            assert_eq!(process.wait().await.unwrap(), Exit::Signal(9));
            assert_eq!(alive(&scene.path("home")), 0);
        }
    }
}

#[tokio::test]
async fn dropping_the_handle_ends_the_tree() {
    for scene in every().map(Scene::new) {
        drop(scattered(&scene).await);
        until(|| alive(&scene.path("home")) == 0).await;
    }
}

#[tokio::test]
async fn a_process_that_keeps_changing_its_id_is_caught() {
    let script = r#"export HOP='echo > ready; [ $1 = 0 ] || setsid -f sh -c "$HOP" sh $(($1 - 1))'
                    sh -c "$HOP" sh 20000; sleep 120"#;
    for scene in every().map(Scene::new) {
        let mut process = scene.spawn(script).await;
        scene.until_exists("project/ready").await;
        process.kill();
        process.wait().await.unwrap();
        fs::remove_file(scene.path("project/ready")).unwrap();
        tokio::time::sleep(Duration::from_millis(30)).await;
        assert!(!scene.path("project/ready").exists());
    }
}

#[tokio::test]
async fn signalling_its_own_group_spares_the_helper() {
    for scene in every().map(Scene::new) {
        assert_eq!(scene.run(&format!("{SCATTER} kill -9 0")).await.0, Exit::Signal(9));
        assert_eq!(alive(&scene.path("home")), 0);
    }
}

fn detached(scene: &Scene, script: &str) -> Command {
    Command { detached_output: Some(scene.path("home/.octo/log")), ..scene.command(script) }
}

#[tokio::test]
async fn a_detached_command_outlives_its_handle_and_its_shell() {
    for scene in every().map(Scene::new) {
        let script = format!("echo a; ({}; echo b >> /dev/stderr; echo > done) &", wait_for("go"));
        let mut process = scene.sandbox.spawn(detached(&scene, &script)).await.unwrap();
        assert!(process.take_output().is_none());
        drop(process);
        tokio::time::sleep(Duration::from_millis(30)).await;
        scene.write("project/go", "");
        until(|| scene.list("project") == ["done", "file", "go"]).await;
        assert_eq!(scene.read("home/.octo/log"), "a\nb\n");
    }
}

#[tokio::test]
async fn a_detached_command_ends_on_request() {
    for sandbox in every() {
        for by_id in [false, true] {
            let scene = Scene::new(sandbox.clone());
            let mut process = scene.sandbox.spawn(detached(&scene, SCATTER)).await.unwrap();
            scene.until_exists("project/ready").await;
            if by_id {
                kill_process(Pid::from_raw(process.id() as i32).unwrap(), Signal::TERM).unwrap();
            } else {
                process.kill();
            }
            process.wait().await.unwrap();
            assert_eq!(alive(&scene.path("home")), 0);
        }
    }
}

/// Runs again in a process of its own, as the caller that gets killed.
#[tokio::test]
async fn sigkill_of_the_caller_ends_every_tree_and_leaves_no_litter() {
    if std::env::var_os("BE_THE_CALLER").is_some() {
        let mut running = Vec::new();
        for scene in every().map(Scene::new) {
            running.push((scattered(&scene).await, scene));
        }
        fs::write(std::env::temp_dir().join("ready"), "").unwrap();
        return tokio::time::sleep(Duration::from_secs(120)).await;
    }
    let scratch = tempfile::tempdir().unwrap();
    let mut caller = tokio::process::Command::new(std::env::current_exe().unwrap());
    caller.arg("sigkill_of_the_caller").env("BE_THE_CALLER", "1").env("TMPDIR", scratch.path());
    let mut caller = caller.stdout(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    until(|| scratch.path().join("ready").exists()).await;
    caller.kill().await.unwrap();
    let entries = fs::read_dir(&scratch).unwrap().map(|entry| entry.unwrap().path());
    let scenes: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert_eq!(scenes.len(), every().count());
    for scene in scenes {
        until(|| alive(&scene.join("home")) == 0).await;
        until(|| fs::read_dir(scene.join("project")).unwrap().count() == 3).await;
    }
}
