//! A confined command has no hold on other processes.

use crate::scene::{Scene, confining, python};

#[tokio::test]
async fn another_process_cannot_be_signalled_traced_or_read() {
    let mut sleep = tokio::process::Command::new("sleep");
    let mut other = sleep.arg("120").process_group(0).kill_on_drop(true).spawn().unwrap();
    let id = other.id().unwrap();
    let trace =
        format!("import ctypes, sys; sys.exit(ctypes.CDLL(None).ptrace(16, {id}, 0, 0) < 0)");
    let limit = format!("import resource; resource.prlimit({id}, resource.RLIMIT_NOFILE, (9, 9))");
    let by_handle = format!("import os, signal; signal.pidfd_send_signal(os.pidfd_open({id}), 9)");
    for scene in confining().map(Scene::new) {
        scene.refused(&[&format!("kill {id}"), &format!("kill -- -{id}")]).await;
        scene.refused(&[&format!("cat /proc/{id}/environ"), &format!("ls /proc/{id}/root/")]).await;
        scene.refused(&[&python(&trace), &python(&limit), &python(&by_handle)]).await;
    }
    assert!(other.try_wait().unwrap().is_none());
}

#[tokio::test]
async fn the_helper_is_out_of_reach() {
    for scene in confining().map(Scene::new) {
        scene.ok("for signal in TERM STOP KILL; do kill -$signal $PPID; done; sleep 0.02").await;
        scene.refused(&["echo > /proc/$PPID/fd/0", "head -c1 /proc/$PPID/environ"]).await;
    }
}

#[tokio::test]
async fn a_command_can_signal_its_own_processes() {
    for scene in confining().map(Scene::new) {
        scene.ok("sleep 120 & kill -9 $!; wait $!; [ $? = 137 ] && ! kill -0 $!").await;
        scene.ok("set -m; sleep 120 & kill -9 -- -$!; wait $!; [ $? = 137 ]").await;
        scene.ok("timeout 0.01 sleep 120; [ $? = 124 ]").await;
    }
}

#[tokio::test]
async fn no_capability_is_kept_or_regained() {
    for scene in confining().map(Scene::new) {
        let sets = scene.ok("grep -E '^Cap(Prm|Eff|Amb)' /proc/self/status | cut -f2").await;
        assert_eq!(sets, "0000000000000000\n".repeat(3));
        scene.refused(&["unshare --user true"]).await;
    }
}
