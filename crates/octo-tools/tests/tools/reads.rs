use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::rig::*;

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

#[tokio::test]
async fn pages_are_numbered_and_say_how_to_go_on() {
    let rig = Rig::new();
    rig.write("n.txt", (1..=2500).map(|n| format!("L{n}\r\n")).collect::<String>());
    let page = |offset, limit| {
        rig.root_agent.call("read_file", json!({"path": "n.txt", "offset": offset, "limit": limit}))
    };
    assert_eq!(
        page(7, 2).await.text(),
        "7\tL7\n8\tL8\n[Lines 7-8 of 2500. Go on with offset 9.]\n"
    );
    assert_eq!(page(2500, 9).await.text(), "2500\tL2500\n");
    page(2501, 1).await.fails_with("has 2500 lines");
    holds(&rig.root_agent.read("n.txt").await.text(), "Go on with offset 2001.");
}

#[tokio::test]
async fn odd_files_give_a_short_useful_result() {
    let rig = Rig::new();
    let agent = &rig.root_agent;
    rig.write("empty", "");
    rig.write("latin", b"caf\xe9\n");
    rig.write("bom", "\u{feff}text");
    rig.write("utf16", b"\xff\xfeh\0\xe9\0\r\0\n\0");
    rig.write("binary", b"\x7fELF\0\0");
    rig.write("sub/a", "");
    assert!(rig.command("mkfifo").arg("fifo").status().unwrap().success());
    std::os::unix::fs::symlink("loop", rig.project.join("loop")).unwrap();
    holds(&agent.read("empty").await.text(), "empty");
    holds(&agent.read("latin").await.text(), "caf\u{fffd}\n[Bytes that are not valid UTF-8");
    assert_eq!(agent.read("bom").await.text(), "1\ttext\n");
    assert_eq!(agent.read("utf16").await.text(), "1\thé\n");
    holds(&agent.read(".").await.text(), "notes.txt\nsub/\n");
    agent.read("binary").await.fails_with("binary file of 6 bytes");
    agent.read("absent").await.fails_with("does not exist");
    for looped in ["loop", "loop/../sub"] {
        agent.read(looped).await.fails_with("loop of symbolic links");
    }
    for special in ["fifo", "/dev/zero"] {
        agent.read(special).await.fails_with("not a regular file");
        agent
            .call("grep", json!({"pattern": "x", "path": special}))
            .await
            .fails_with("not a regular file");
    }
    agent.write("fifo", "x").await.fails_with("not a regular file");
    holds(&agent.call("grep", json!({"pattern": "hé$"})).await.text(), "utf16:1:hé");
}

#[tokio::test]
async fn a_huge_line_is_cut_and_a_key_at_the_cut_does_not_show() {
    let rig = Rig::new();
    let line = format!("{}{KEY}{}", "a".repeat(3985), "b".repeat(20_000_000));
    rig.write("huge", format!("{line}\nsecond\n"));
    let text = rig.root_agent.read("huge").await.text();
    assert!(
        text.len() < 4100 && !text.contains("sk-") && text.ends_with("more bytes]\n2\tsecond\n")
    );
    let found = rig.root_agent.call("grep", json!({"pattern": "line|second"})).await.text();
    holds(&found, "[huge was not fully searched: a line is over 16 MB]\nnotes.txt:1:first line");
    rig.root_agent.edit("huge", "second", "2nd").await.fails_with("over 16 MB");
}

#[tokio::test]
async fn images_go_by_content_and_bad_ones_are_not_sent() {
    let rig = Rig::new();
    let mut pixel = BASE64_STANDARD.decode(PIXEL).unwrap();
    rig.write("shot.jpg", &pixel);
    let image = rig.root_agent.read("shot.jpg").await.image.unwrap();
    assert_eq!((&*image.media_type, &*image.base64), ("image/png", PIXEL));
    rig.write("cut.png", &pixel[..40]);
    rig.root_agent.read("cut.png").await.fails_with("binary");
    pixel[16..20].copy_from_slice(&9000_u32.to_be_bytes());
    rig.write("wide.png", &pixel);
    rig.root_agent.read("wide.png").await.fails_with("smaller copy");
}
