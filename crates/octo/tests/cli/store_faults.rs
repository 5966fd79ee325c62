//! A store that can't be written or read.

use std::fs;

use octo_testkit::{Call, Reply, steps};

use crate::world::{OCTO, ROOT, World, assert_has, run};

#[tokio::test]
async fn a_full_disk_stops_the_run_before_an_unrecorded_write_and_loses_nothing() {
    let world = World::new().await;
    let too_long = Reply::text("word ".repeat(400_000)).call(Call::write("unrecorded.txt", "x"));
    let first = Call::shell("echo x >> ran.log");
    world.model.plan(ROOT, steps![first.clone(), too_long.usage(10, 10)]);

    // At most a megabyte, whichever block size the shell counts in.
    let limited = ["-c", "ulimit -f 1024; exec \"$@\"", "sh", OCTO, "--output-format=json", ROOT];
    let stopped = run(world.with_model("sh").args(limited)).await.expect(1);
    assert_has(&stopped.err, &["disk is full", "sessions.sqlite3", "resume"]);
    assert_eq!(stopped.json()["status"], "failed");
    assert_eq!(world.scratch.read("unrecorded.txt"), None);

    world.model.plan(ROOT, steps![first, "ANSWER"]);
    assert_eq!(world.ok(&["--continue"]).await.out, "ANSWER\n");
    assert_eq!(world.scratch.read("ran.log").unwrap(), "x\n");
}

#[tokio::test]
async fn a_damaged_store_is_explained_and_left_as_it_is() {
    let world = World::new().await;
    world.ok(&[ROOT]).await;
    let file = world.octo_home().join("sessions.sqlite3");
    let _ = fs::remove_file(file.with_extension("sqlite3-wal"));
    let damaged = b"not a database ".repeat(1000);
    fs::write(&file, &damaged).unwrap();

    for arguments in [&["something new"][..], &["--continue"], &["sessions", "list"]] {
        world.run(arguments).await.expect_error(1, &["damaged", "sessions.sqlite3"]);
    }
    assert_eq!(fs::read(&file).unwrap(), damaged);
    assert_eq!(world.model.requests().len(), 1);
}

#[tokio::test]
async fn octo_home_moves_the_store() {
    let world = World::new().await;
    run(world.octo(&[ROOT]).env("OCTO_HOME", "~/moved")).await.expect(0);
    assert!(world.scratch.home.join("moved/sessions.sqlite3").exists());
    assert!(!world.octo_home().join("sessions.sqlite3").exists());
}
