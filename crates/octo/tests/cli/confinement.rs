//! What commands and file tools can reach, under each flag.

use std::io::ErrorKind;
use std::net::TcpListener;

use octo_sandbox::{Level, Sandbox};
use octo_testkit::{Call, Gate, Scratch, Step, steps};

use crate::world::{KEY, OCTO, ROOT, World, assert_has, assert_lacks, finish, run};

#[tokio::test]
async fn a_read_only_child_changes_nothing_even_in_auto_mode() {
    let world = World::new().await;
    let attempts = ["echo > notes.txt", "mv notes.txt n", "chmod +x notes.txt", "git tag planted"];
    let mut calls = Vec::from(attempts.map(Call::shell));
    calls.push(Call::shell("mkdir lifted && touch lifted/x").with("unsandboxed", true));
    calls.push(Call::shell("git log --format=%s > $TMPDIR/log && cat $TMPDIR/log"));
    world.child_calls("code-review", calls);
    world.ok(&["--permission-mode", "auto", ROOT]).await;

    assert_has(world.model.last("CHILD").last_result(), &["Start"]);
    assert_eq!(world.scratch.read("notes.txt").unwrap(), Scratch::NOTES);
    assert_eq!(world.scratch.git(&["status", "--porcelain"]) + &world.scratch.git(&["tag"]), "");
}

#[tokio::test]
async fn writes_stay_in_the_project_and_the_added_folders() {
    let world = World::new().await;
    let [added, outside] = ["added", "outside"].map(|name| world.scratch.root.join(name));
    [&added, &outside].iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
    std::os::unix::fs::symlink(&outside, world.scratch.project.join("link")).unwrap();
    let folders = [".", "../added", "../outside", "link"];
    let calls = folders.map(|folder| {
        [
            Call::shell(&format!("touch {folder}/by-shell")),
            Call::write(&format!("{folder}/by-tool"), ""),
        ]
    });
    world.child_calls("general", calls.concat());
    let run = world.ok(&["--add-dir", "../added", ROOT]).await;

    for file in ["by-shell", "by-tool"] {
        assert!(world.scratch.project.join(file).exists() && added.join(file).exists(), "{file}");
    }
    assert_eq!(outside.read_dir().unwrap().count(), 0);
    assert_has(world.model.last("CHILD").last_result(), &["--add-dir"]);
    assert_has(&run.err, &["agent_1", "refused"]);
}

#[tokio::test]
async fn git_and_agent_folders_are_out_of_bounds() {
    let world = World::new().await;
    world.agent_file(".octo/agents/own.md", "description: d");
    let files = [".git/planted", ".octo/agents/planted.md"];
    let mut calls = Vec::from(files.map(|file| Call::write(file, "x")));
    if Sandbox::new().level() == Level::Full {
        calls.extend(files.map(|file| Call::shell(&format!("touch {file}"))));
    }
    world.child_calls("general", calls);
    world.ok(&[ROOT]).await;

    assert!(world.model.last("CHILD").results().len() >= 2);
    assert_eq!(files.map(|file| world.scratch.read(file)), [None, None]);
}

#[tokio::test]
async fn commands_reach_the_network_only_with_the_flag() {
    let (world, listener) = (World::new().await, TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    world.child_calls(
        "general",
        [Call::shell(&format!("bash -c ': <> /dev/tcp/127.0.0.1/{port}'"))],
    );

    world.ok(&[ROOT]).await;
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    world.ok(&["--allow-network", ROOT]).await;
    listener.accept().unwrap();
}

#[tokio::test]
async fn no_key_reaches_a_command_the_output_or_the_store() {
    let world = World::new().await;
    let own_key = "own-key-5527f0aa";
    world.configure("[providers.own]\nbase_url = \"http://127.0.0.1:9\"\napi_key_env = \"OWN\"\n");
    world.scratch.write("leak.txt", format!("{KEY} {own_key}"));
    world.model.plan(ROOT, steps![[Call::shell("env"), Call::read("leak.txt")]]);
    let arguments = ["--permission-mode", "auto", "--output-format", "stream-json", ROOT];
    let events = run(world.octo(&arguments).env("OWN", own_key)).await.expect(0);

    let id = world.latest_session().await;
    let stored = world.ok(&["sessions", "export", &id, "--format", "jsonl"]).await;
    for text in [world.model.last(ROOT).body.to_string(), events.out, stored.out] {
        assert_has(&text, &["PATH="]);
        assert_lacks(&text, &[KEY, own_key]);
    }
}

#[tokio::test]
async fn a_childs_command_leaves_nothing_behind() {
    let (world, gate) = (World::new().await, Gate::new());
    let calls = [
        Call::shell("(setsid sleep 7002 &); sleep 7002 & echo FORKED-$((1+1))").in_background(),
        Call::shell("echo SO-FAR-$((1+2)); sleep 7002").with("timeout", 3),
    ];
    world.model.plan(ROOT, steps![Call::spawn("general", "CHILD")]);
    world.model.plan("CHILD", steps![calls, Step::behind(&gate, "done")]);
    let octo = world.start(&["--permission-mode", "auto", ROOT]);
    world.model.has_sent("CHILD", 2).await;
    assert!(world.scratch.processes("sleep 7002").is_empty());
    gate.open();
    finish(octo).await.expect(0);

    let child = world.model.last("CHILD");
    assert_has(child.results()[0], &["FORKED-2"]);
    assert_has(&child.results()[1].to_lowercase(), &["so-far-3", "timed out"]);
    assert_eq!(world.model.sent(ROOT).len(), 2);
}

#[tokio::test]
async fn in_the_home_folder_the_default_is_to_ask() {
    let world = World::new().await;
    let (home, file) = (&world.scratch.home, world.scratch.home.join("made.txt"));
    world.model.plan(ROOT, steps![Call::write("made.txt", "x")]);

    let refused = run(world.octo(&[ROOT]).current_dir(home)).await.expect(0);
    assert_has(&refused.err, &["`ask`"]);
    assert_has(world.model.last(ROOT).last_result(), &["--permission-mode"]);
    assert!(!file.exists());

    run(world.octo(&["--permission-mode", "workspace", ROOT]).current_dir(home)).await.expect(0);
    assert!(file.exists());
}

#[tokio::test]
async fn the_configs_rules_bind_children_and_deny_wins() {
    let world = World::new().await;
    world.configure(
        "permission_mode = \"ask\"\n[permissions]\nallow = [\"write_file(*.md)\"]\n\
         deny = [\"Edit(kept.md)\", \"read_file(notes.txt)\"]\n",
    );
    let files = ["allowed.md", "kept.md", "unnamed.txt"];
    let mut calls = Vec::from(files.map(|file| Call::write(file, "x")));
    calls.push(Call::read("notes.txt"));
    world.child_calls("general", calls);
    world.ok(&[ROOT]).await;

    assert_eq!(files.map(|file| world.scratch.read(file).is_some()), [true, false, false]);
    assert!(!world.model.last("CHILD").mentions("SWORDFISH"));
}

#[tokio::test]
async fn a_lesser_sandbox_is_announced_and_runs_commands_only_once_accepted() {
    let world = World::new().await;
    world.child_calls("general", [Call::shell("touch ran")]);
    let configs = [
        ("max_sandbox_level = \"none\"\naccept_reduced_sandbox = true", false),
        ("max_sandbox_level = \"reduced\"", false),
        ("max_sandbox_level = \"reduced\"\naccept_reduced_sandbox = true", true),
    ];
    for (config, runs) in configs {
        world.configure(config);
        let run = world.ok(&[ROOT]).await;
        assert_eq!(world.scratch.read("ran").is_some(), runs, "{config}");
        assert!(runs || run.err.contains("sandbox"), "{}", run.err);
    }
}

#[tokio::test]
async fn the_flag_that_a_reduced_sandbox_names_accepts_it() {
    let world = World::new().await;
    world.child_calls("general", [Call::shell("touch ran")]);
    world.configure("max_sandbox_level = \"reduced\"");
    let flag = "--accept-reduced-sandbox";
    assert!(world.ok(&[ROOT]).await.err.contains(flag));
    assert_eq!(world.scratch.read("ran"), None);
    world.ok(&[flag, ROOT]).await;
    assert!(world.scratch.read("ran").is_some());
}

#[tokio::test]
async fn a_low_limit_on_open_files_fails_no_child_and_still_binds_their_commands() {
    let world = World::new().await;
    world.model.plan(ROOT, steps![vec![Call::spawn("explore", "CHILD"); 40]]);
    world.model.plan("CHILD", steps![Call::shell("sleep 0.5; echo limit $(ulimit -n)")]);
    let limited = ["-c", "ulimit -Sn 64; exec \"$@\"", "sh", OCTO, "--max-sub-agents=40", ROOT];
    run(world.with_model("sh").args(limited)).await.expect(0);
    let answered = world.model.sent("CHILD").into_iter().filter(|request| request.round == 1);
    assert_eq!(answered.filter(|request| request.last_result().contains("limit 64")).count(), 40);
}
