//! The prompt, stdin, and slips on the command line.

use std::process::Stdio;

use crate::world::{KEY, OCTO, ROOT, World, assert_has, assert_lacks, finish, run};

fn last_prompt(world: &World) -> String {
    world.model.requests().last().unwrap().said()
}

#[tokio::test]
async fn words_make_one_prompt_wherever_the_flags_are() {
    let world = World::new().await;
    let prompts: [(&[&str], &str); 4] = [
        (&["list", "the", "agents", "--model", "m"], "list the agents"),
        (&["agents are slow, why?"], "agents are slow, why?"),
        (&["--allow-network", "--", "sessions", "list"], "sessions list"),
        (&["--", "- first\n- second"], "- first\n- second"),
    ];
    for (arguments, prompt) in prompts {
        world.ok(arguments).await;
        assert_has(&last_prompt(&world), &[prompt]);
    }
    let listed = world.ok(&["--model", "m", "sessions", "ls", "--output-format", "json"]).await;
    assert_eq!(listed.json().as_array().unwrap().len(), prompts.len());
}

#[tokio::test]
async fn a_slip_is_explained_and_costs_no_request() {
    let world = World::new().await;
    let slips: [(&[&str], &str); 11] = [
        (&[], "give a prompt"),
        (&["  "], "give a prompt"),
        (&["-"], "stdin was empty"),
        (&["sesions", "list"], "`octo sessions list`"),
        (&["agents", "lsit"], "'list'"),
        (&["agents", "are", "slow"], "octo -- "),
        (&["help", "me", "debug"], "octo -- "),
        (&["--continue", "sessions", "list"], "octo -- "),
        (&["--max-sub-agents", "0", ROOT], "from 1 up"),
        (&["--provider", "antropic", ROOT], "anthropic"),
        (&["--add-dir", "absent", ROOT], "not a folder"),
    ];
    for (arguments, advice) in slips {
        world.run(arguments).await.expect_error(2, &[advice]);
    }
    assert!(world.model.requests().is_empty());
}

#[tokio::test]
async fn stdin_is_the_prompt_or_joins_it_at_the_dash() {
    let world = World::new().await;
    world.run_with_stdin(&[], "\u{feff}PIPED").await.expect(0);
    assert_has(&last_prompt(&world), &["PIPED"]);
    assert_lacks(&last_prompt(&world), &["\u{feff}"]);

    world.run_with_stdin(&["review", "-", "briefly"], b"caf\xe9").await.expect(0);
    assert_has(&last_prompt(&world), &["review\n\ncaf\u{fffd}\n\nbriefly"]);

    world.run_with_stdin(&["--continue"], "FOLLOW-UP").await.expect(0);
    assert_has(&last_prompt(&world), &["briefly", "FOLLOW-UP"]);
}

#[tokio::test]
async fn without_a_dash_a_prompt_never_waits_for_stdin() {
    let world = World::new().await;
    let mut octo = world.octo(&[ROOT]).stdin(Stdio::piped()).spawn().unwrap();
    let _idle_pipe = octo.stdin.take();
    assert_lacks(&finish(octo).await.expect(0).err, &["stdin"]);

    let file = std::fs::File::open(world.scratch.project.join("notes.txt")).unwrap();
    let unread = run(world.octo(&[ROOT]).stdin(file)).await.expect(0);
    assert_has(&unread.err, &["stdin was not read"]);
    assert_lacks(&last_prompt(&world), &["SWORDFISH"]);
}

#[tokio::test]
async fn stdin_that_is_no_prompt_is_refused() {
    let world = World::new().await;
    world.run_with_stdin(&["-"], b"h\0i\0").await.expect_error(2, &["UTF-16"]);
    world.run_with_stdin(&["-"], vec![b'x'; 9 << 20]).await.expect_error(2, &["8 MB"]);
}

#[tokio::test]
async fn with_no_provider_the_ways_forward_are_listed() {
    let world = World::new().await;
    let ways = ["ANTHROPIC_API_KEY", "--provider local", "--base-url", "config.toml"];
    run(world.keyless(OCTO).arg(ROOT)).await.expect_error(2, &ways);

    let own_server = ["--base-url", world.server.url(), ROOT];
    run(world.keyless(OCTO).args(own_server)).await.expect_error(2, &["--model"]);
    run(world.keyless(OCTO).args(own_server).args(["--model", "m"])).await.expect(0);
    assert_eq!(world.model.last(ROOT).protocol, octo_testkit::Protocol::Chat);
}

#[tokio::test]
async fn the_manual_names_every_flag_and_command() {
    let (world, manual) = (World::new().await, include_str!("../../../../docs/cli.md"));
    let mut pending = vec![Vec::<String>::new()];
    while let Some(path) = pending.pop() {
        let help = run(world.octo(&[]).args(&path).arg("--help")).await.expect(0).out;
        let words = help.split(|c: char| !c.is_alphanumeric() && c != '-');
        assert_has(manual, &words.filter(|word| word.starts_with("--")).collect::<Vec<_>>());
        assert_has(manual, &[&format!("octo {}", path.join(" "))]);
        let commands = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let names = commands.map_while(|line| line.split_whitespace().next());
        let deeper = |name: &str| [path.clone(), vec![name.into()]].concat();
        pending.extend(names.filter(|name| *name != "help").map(deeper));
    }
}

#[tokio::test]
async fn an_address_with_no_provider_gets_no_key_that_happens_to_be_set() {
    let world = World::new().await;
    let address = world.server.url();
    for variable in ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"] {
        let octo = || {
            let mut octo = world.keyless(OCTO);
            octo.env(variable, KEY).args(["--model", "m", ROOT]);
            octo
        };
        let words = ["without its provider", variable, "--provider openai-compatible"];
        run(octo().args(["--base-url", address])).await.expect_error(2, &words);
        run(octo().env("OCTO_BASE_URL", address)).await.expect_error(2, &words);
        world.configure(format!("base_url = \"{address}\""));
        run(&mut octo()).await.expect_error(2, &words);
        world.configure("");
    }
    assert!(world.model.requests().is_empty());
}
