//! `octo sessions`.

use octo_testkit::{Call, Reply, Tokens, steps};

use crate::world::{MODEL, ROOT, World, assert_has, assert_lacks, column, run};

/// Runs a session with one child, and gives its id.
async fn delegate(world: &World) -> String {
    world.configure(format!("[models.{MODEL}]\nprices = {{ input = 10, output = 100 }}"));
    world.scratch.write("long.md", format!("```\n{}LAST-LINE\n", "line\n".repeat(30)));
    let spawn = Call::spawn("explore", "BRIEF").with("description", "look <b>around");
    world.model.plan(ROOT, steps![spawn, "ANSWER\n## not a heading"]);
    let tokens = Tokens { input: 500, cached: 1500, output: 50 };
    let replies = [Reply::from(Call::read("long.md")), Reply::text("REPORT")];
    world.model.plan("BRIEF", replies.map(|reply| reply.tokens(tokens).into()).into());
    world.ok(&[ROOT]).await;
    world.latest_session().await
}

#[tokio::test]
async fn list_is_this_directorys_newest_first() {
    let world = World::new().await;
    assert_has(&world.ok(&["sessions", "list"]).await.err, &["no sessions"]);
    world.ok(&["older"]).await;
    world.ok(&["newer"]).await;
    run(world.octo(&["elsewhere"]).current_dir(&world.scratch.home)).await.expect(0);

    let listings: [(&[&str], &[&str]); 3] = [
        (&[], &["newer", "older"]),
        (&["--all"], &["elsewhere", "newer", "older"]),
        (&["--limit", "1"], &["newer"]),
    ];
    for (flags, titles) in listings {
        let listed = world.ok(&[&["sessions", "list", "--json"], flags].concat()).await;
        assert_eq!(column(&listed.json(), "title"), titles);
        assert_eq!(listed.err.contains("--limit"), titles.len() == 1);
    }
    let table = world.ok(&["sessions", "list"]).await.out;
    let newest = table.lines().nth(1).unwrap();
    assert_has(newest, &[&world.latest_session().await, "completed", MODEL, "newer"]);
}

#[tokio::test]
async fn show_has_each_childs_model_tokens_cache_share_cost_and_transcript() {
    let world = World::new().await;
    let id = delegate(&world).await;

    let whole = world.ok(&["sessions", "show", &id]).await.out;
    let row = whole.lines().find(|line| line.starts_with("agent_1")).unwrap();
    assert_has(row, &["explore", MODEL, "completed", "4.1k", "75%", "$0.050", "look <b>around"]);
    assert_has(&whole, &["user:\n  ROOT-TASK", "root:\n  ANSWER"]);

    let child = world.ok(&["sessions", "show", &id, "agent_1"]).await.out;
    assert_has(&child, &["root:\n  BRIEF", "call read_file:", "more lines", "agent_1:\n  REPORT"]);
    assert_lacks(&child, &["ANSWER", "LAST-LINE"]);
    world.run(&["sessions", "show", &id, "agent_2"]).await.expect_error(2, &["no agent_2"]);
}

#[tokio::test]
async fn a_markdown_export_is_whole_and_no_text_breaks_its_structure() {
    let world = World::new().await;
    let id = delegate(&world).await;
    let markdown = world.ok(&["sessions", "export", &id]).await.out;

    assert_has(&markdown, &["> ANSWER", "> REPORT", "LAST-LINE\n````\n", "look \\<b\\>around"]);
    let sections: Vec<_> = markdown.lines().filter(|line| line.starts_with("## ")).collect();
    assert_eq!(sections, ["## root", "## agent_1"]);
}

#[tokio::test]
async fn delete_wants_every_id_whole_and_leaves_nothing() {
    let world = World::new().await;
    world.ok(&["kept"]).await;
    let id = delegate(&world).await;
    world.run(&["sessions", "delete", &id[..6]]).await.expect_error(2, &["whole id", &id]);
    world.run(&["sessions", "delete", &id, "0"]).await.expect_error(2, &["no session"]);

    assert_has(&world.ok(&["sessions", "delete", &id]).await.out, &[&id]);
    assert_eq!(column(&world.ok(&["sessions", "list", "--json"]).await.json(), "title"), ["kept"]);
    assert!(!world.octo_home().join("work").join(&id).exists());
}
