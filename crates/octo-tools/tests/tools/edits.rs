use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use futures_util::future::join_all;
use serde_json::json;

use crate::rig::*;

#[tokio::test]
async fn an_overwrite_needs_the_current_version_and_names_who_changed_it() {
    let rig = Rig::new();
    let (first, second) = (rig.child(1, ""), rig.child(2, ""));
    first.write("notes.txt", "x").await.fails_with("you have not read it");
    first.read("notes.txt").await.text();
    second.edit("notes.txt", "first", "1st").await.text();
    first.write("notes.txt", "x").await.fails_with("agent_2 has changed it");
    // Its own edit does not show it the other's.
    first.edit("notes.txt", "last", "final").await.text();
    first.write("notes.txt", "x").await.fails_with("since you read it");
    first.read("notes.txt").await.text();
    rig.write("notes.txt", "the user's");
    first.write("notes.txt", "x").await.fails_with("a command or the user");
    assert_eq!(rig.read("notes.txt").unwrap(), "the user's");

    let seen = first.read("notes.txt").await.facts;
    let revived = rig.child(1, "");
    revived.belt.recall(&seen);
    revived.edit("notes.txt", "the", "a").await.text();
    let change = revived.write("notes.txt", "new\n").await.facts.change.unwrap();
    assert_eq!(change.path, "notes.txt");
    holds(&change.diff, "+new\n");
}

#[tokio::test]
async fn edits_by_many_agents_all_land() {
    let rig = Rig::new();
    let lines = |word: &str| (1..=32).map(|n| format!("{word}-{n:02}\n")).collect::<String>();
    rig.write("shared.txt", lines("old"));
    let edit = async |n| {
        rig.child(n, "")
            .edit("shared.txt", &format!("old-{n:02}"), &format!("new-{n:02}"))
            .await
            .text()
    };
    join_all((1..=32).map(edit)).await;
    assert_eq!(rig.read("shared.txt").unwrap(), lines("new"));
    assert_eq!(rig.git(&["status", "--short"]), "?? shared.txt\n");
}

#[tokio::test]
async fn an_edit_changes_no_other_byte() {
    let rig = Rig::new();
    let cases: [(&[u8], &[u8]); 6] = [
        (b"a\r\nb\r\nc", b"a\r\nx\r\ny\r\nc"),
        (b"a\r\nb", b"a\r\nx\r\ny"),
        (b"a\r\nb\nc\r\n", b"a\r\nx\ny\nc\r\n"),
        (b"\xef\xbb\xbfb\n", b"\xef\xbb\xbfx\ny\n"),
        (b"caf\xe9 b \xff", b"caf\xe9 x\ny \xff"),
        (b"\xfe\xff\0b\0\r\0\n", b"\xfe\xff\0x\0\r\0\n\0y\0\r\0\n"),
    ];
    for (before, after) in cases {
        let file = rig.write("f", before);
        rig.root_agent.edit("f", "b", "x\ny").await.text();
        assert_eq!(fs::read(file).unwrap(), after);
    }
}

#[tokio::test]
async fn random_edits_of_crlf_files_equal_those_of_lf_files() {
    let (rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(7));
    let mut text = |most| -> String {
        (0..random.usize(1..most)).map(|_| ['a', 'é', '\n'][random.usize(..3)]).collect()
    };
    for _ in 0..100 {
        let (file, old, new) = (text(20) + "\n", text(4), text(4) + "z");
        rig.write("f", file.replace('\n', "\r\n"));
        let arguments =
            json!({"path": "f", "old_string": old, "new_string": new, "replace_all": true});
        let output = rig.root_agent.call("edit_file", arguments).await;
        assert_eq!(output.is_error, !file.contains(&old));
        assert_eq!(rig.read("f").unwrap(), file.replace(&old, &new).replace('\n', "\r\n"));
    }
}

#[tokio::test]
async fn a_write_keeps_endings_mode_owner_and_links() {
    let rig = Rig::new();
    let agent = &rig.root_agent;
    let file = rig.write("run.sh", "\u{feff}a\r\nb\r\n");
    // Only root can give a file away.
    let _ = chown(&file, Some(1234), Some(1234));
    fs::set_permissions(&file, Permissions::from_mode(0o751)).unwrap();
    let identity = || file.metadata().map(|it| (it.mode(), it.uid(), it.gid())).unwrap();
    let before = identity();
    symlink("run.sh", rig.project.join("link")).unwrap();
    agent.read("link").await.text();
    agent.write("link", "c\nd\n").await.text();
    assert_eq!((rig.read("run.sh").unwrap().as_str(), identity()), ("\u{feff}c\r\nd\r\n", before));
    assert!(rig.project.join("link").is_symlink());

    fs::hard_link(&file, rig.project.join("twin")).unwrap();
    for (old, new) in [("c\nd", "a much longer text"), ("a much longer text", "e")] {
        agent.edit("run.sh", old, new).await.text();
        assert_eq!(rig.read("twin").unwrap(), format!("\u{feff}{new}\r\n"));
    }
    fs::set_permissions(&file, Permissions::from_mode(0o444)).unwrap();
    assert!(agent.edit("run.sh", "e", "f").await.is_error);
    agent.write("new/deep/file", "x").await.text();
    assert_eq!(rig.read("new/deep/file").unwrap(), "x");
}

#[tokio::test]
async fn a_bad_edit_says_why_and_does_nothing() {
    let rig = Rig::new();
    let code = "fn one() {\n\tlet total = 1;\n}\n\nfn two() {\n\tlet count = items.len();\n}\naaa";
    rig.write("f.rs", code);
    let edit = |old, new| rig.root_agent.edit("f.rs", old, new);
    edit("fn two() {\n    let count = item.len();", "x")
        .await
        .fails_with("6\t\tlet count = items.len();");
    edit("2\t\tlet total = 1;", "x").await.fails_with("line numbers");
    edit("let total = 0;", "let total = 1;").await.fails_with("made already");
    edit("zebra", "x").await.fails_with("Nothing in the file");
    edit("let", "x").await.fails_with("2 times, first at lines 2 and 6");
    edit("aa", "x").await.fails_with("2 times");
    edit("", "x").await.fails_with("empty");
    edit("one", "one").await.fails_with("the same");
    rig.root_agent.edit("absent", "a", "b").await.fails_with("does not exist");
    assert_eq!((rig.read("f.rs").unwrap().as_str(), *rig.host.begun.lock()), (code, 0));
}

#[tokio::test]
async fn what_the_agent_could_not_see_is_not_destroyed() {
    let rig = Rig::new();
    let agent = &rig.root_agent;
    rig.write(".env", format!("KEY={KEY}\nPORT=1\n"));
    assert_eq!(agent.read(".env").await.text(), "1\tKEY=[key hidden by octo]\n2\tPORT=1\n");
    agent.write(".env", "KEY=[key hidden by octo]\nPORT=2\n").await.fails_with("real key");
    assert!(
        !agent
            .edit(".env", "KEY=[key hidden by octo]", "x")
            .await
            .fails_with("around them")
            .contains(KEY)
    );
    assert!(!agent.edit(".env", "PORT=1", "PORT=2").await.facts.change.unwrap().diff.contains(KEY));
    assert_eq!(rig.read(".env").unwrap(), format!("KEY={KEY}\nPORT=2\n"));

    let latin = rig.write("latin", b"caf\xe9 x");
    agent.read("latin").await.text();
    agent.write("latin", "caf\u{fffd} y").await.fails_with("destroy");
    agent.edit("latin", "x", "é").await.fails_with("mix two encodings");
    assert_eq!(fs::read(latin).unwrap(), b"caf\xe9 x");
}
