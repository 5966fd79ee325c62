use serde_json::{Value, json};

use crate::rig::*;

fn project() -> Rig {
    let rig = Rig::new();
    rig.write(".gitignore", "built/\n*.log\n");
    for path in
        ["src/b.rs", "src/a.rs", "src/deep/c.ts", ".hidden/d.rs", "built/e.rs", "f.log", ".git/g"]
    {
        rig.write(path, "before\r\nNeedle here\r\nafter\r\n");
    }
    rig.write("blob.bin", b"\0Needle");
    rig
}

#[tokio::test]
async fn grep_filters_and_sorts() {
    let rig = project();
    let grep = async |arguments: Value| rig.root_agent.call("grep", arguments).await.text();
    let files =
        async |glob| grep(json!({"pattern": "Needle", "files_only": true, "glob": glob})).await;
    assert_eq!(files("").await, ".hidden/d.rs:1\nsrc/a.rs:1\nsrc/b.rs:1\nsrc/deep/c.ts:1\n");
    assert_eq!(files("*.ts").await, "src/deep/c.ts:1\n");
    assert_eq!(files("!src").await, ".hidden/d.rs:1\n");
    assert_eq!(files("src/a.*").await, "src/a.rs:1\n");
    assert_eq!(
        grep(
            json!({"pattern": "^needle here$", "ignore_case": true, "context": 1, "path": "built"})
        )
        .await,
        "built/e.rs-1-before\nbuilt/e.rs:2:Needle here\nbuilt/e.rs-3-after\n"
    );
    holds(&grep(json!({"pattern": "needle"})).await, "No matches in 7 files");
    rig.root_agent.call("grep", json!({"pattern": "f("})).await.fails_with("backslash");
    rig.root_agent
        .call("grep", json!({"pattern": "x", "path": "no"}))
        .await
        .fails_with("does not exist");
}

#[tokio::test]
async fn grep_shows_the_part_of_a_long_line_that_matched() {
    let rig = Rig::new();
    rig.write("min.js", format!("{0}wanted={KEY}{0}", "x".repeat(100_000)));
    let text = rig.root_agent.call("grep", json!({"pattern": "wanted"})).await.text();
    assert!(text.len() < 500 && text.contains("xwanted=[key hidden by octo]x"), "{text}");
}

#[tokio::test]
async fn glob_matches_names_paths_and_other_folders() {
    let rig = project();
    let glob = async |pattern: &str, path| {
        rig.root_agent.call("glob", json!({"pattern": pattern, "path": path})).await.text()
    };
    assert_eq!(glob("*.rs", "").await, ".hidden/d.rs\nsrc/a.rs\nsrc/b.rs\n");
    assert_eq!(glob("src/*", "").await, "src/a.rs\nsrc/b.rs\n");
    assert_eq!(glob("**/{a,c}.*", "src").await, "src/a.rs\nsrc/deep/c.ts\n");
    assert_eq!(glob("../built/*.rs", "src").await, "built/e.rs\n");
    assert_eq!(glob(&format!("{}/src/b.rs", rig.project.display()), "").await, "src/b.rs\n");
    holds(&glob("*.go", "").await, "No files match");
    rig.root_agent.call("glob", json!({"pattern": "[a"})).await.fails_with("Bad glob");
}

#[tokio::test]
async fn a_large_tree_gives_the_first_results_in_order() {
    let rig = Rig::new();
    let paths: Vec<_> = (0..4500).map(|n| format!("t/{:02}/{n:04}.txt", n / 100)).collect();
    paths.iter().for_each(|path| _ = rig.write(path, "hit\n"));
    let text = rig.root_agent.call("grep", json!({"pattern": "hit"})).await.text();
    let (found, note) = text.rsplit_once('\n').unwrap();
    holds(note, "There is more");
    assert!(found.lines().count() > 1000);
    assert!(found.lines().zip(&paths).all(|(line, path)| line == format!("{path}:1:hit")));
    rig.write(&paths[4499], "last\n");
    assert_eq!(
        rig.root_agent.call("grep", json!({"pattern": "^last$"})).await.text(),
        "t/44/4499.txt:1:last\n"
    );
    let listed = rig.root_agent.call("glob", json!({"pattern": "t/**"})).await.text();
    assert_eq!(listed, paths[..500].join("\n") + "\n[500 of 4500 files. Narrow the pattern.]");
}

#[tokio::test]
async fn globs_are_read_as_they_were_meant() {
    let rig = Rig::new();
    for path in ["app/[user-id]/a.tsx", "app/[id]/b.tsx", "app/i/c.tsx", "src/d.rs", "e, f.md"] {
        rig.write(path, "hit\n");
    }
    let app = "app/[id]/b.tsx app/[user-id]/a.tsx app/i/c.tsx";
    for (glob, expected) in [
        ("app/[user-id]/*.tsx", "app/[user-id]/a.tsx"),
        ("app/[id]/*.tsx", "app/[id]/b.tsx app/i/c.tsx"),
        (r"app/\[id\]/*.tsx", "app/[id]/b.tsx"),
        ("app/**.tsx", app),
        ("app/", app),
        ("src/*.rs,*.md", "e, f.md src/d.rs"),
        ("*.{rs,tsx} !app/", "src/d.rs"),
        ("e, f.*", "e, f.md"),
    ] {
        let listed = rig.root_agent.call("glob", json!({"pattern": glob})).await.text();
        assert_eq!(listed.trim().replace('\n', " "), expected, "{glob}");
        let found = rig.root_agent.call("grep", json!({"pattern": "hit", "glob": glob})).await;
        assert_eq!(found.text().replace(":1:hit\n", " ").trim(), expected, "{glob}");
    }
}

#[tokio::test]
async fn a_search_without_matches_names_a_likely_slip() {
    let rig = project();
    let grep = async |arguments: Value| rig.root_agent.call("grep", arguments).await.text();
    holds(&grep(json!({"pattern": "Needle", "glob": "rs"})).await, "The glob fits no file");
    holds(&grep(json!({"pattern": r"Needle\|after"})).await, "write `a|b`");
}

#[tokio::test]
async fn searches_made_together_find_what_each_would_alone_and_see_only_what_each_may() {
    let rig = Rig::new();
    for number in 0..300 {
        rig.write(
            format!("src/{number:03}.txt"),
            format!("mark-{number}-\n{}", "common line\n".repeat(20)),
        );
    }
    rig.write("large.txt", format!("{}mark-7-\nmark-9-\n", "filler\n".repeat(100_000)));
    let narrow = rig.child(1, "tools: Grep(src/00*)");
    let mut searches = vec![(&narrow, json!({"pattern": "mark", "files_only": true}))];
    searches.extend(
        (0..40).map(|it| {
            (&rig.root_agent, json!({"pattern": format!("mark-{it}-"), "context": it % 3}))
        }),
    );
    searches.push((&rig.root_agent, json!({"pattern": "common"})));
    let together = searches.iter().map(|(agent, arguments)| agent.call("grep", arguments.clone()));
    let together = futures_util::future::join_all(together).await;
    for ((agent, arguments), found) in searches.iter().zip(&together) {
        assert_eq!(*found, agent.call("grep", arguments.clone()).await);
    }
    assert_eq!(together[0].text.lines().count(), 10);
    holds(&together[10].text, "large.txt:100002:mark-9-");
    holds(&together[41].text, "There is more");
}
