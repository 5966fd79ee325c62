#![allow(clippy::unwrap_used)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use octo_protocol::{AgentId, Entry, Record, Source, Status, Usage};
use octo_store::{Log, Selection, Store, StoreError, Summary};
use rusqlite::Connection;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

fn say(log: &Log, seq: u64, agent: u32, text: &str, status: Status) {
    let record = Record::Mail { from: Source::User, text: text.into(), call_id: None };
    let entry = Arc::new(Entry { seq, at_ms: seq, agent: AgentId(agent), record });
    log.append(
        &[entry],
        Summary {
            status,
            provider: "p".into(),
            model: "m".into(),
            children: 0,
            usage: Usage::default(),
        },
    );
}

fn seqs(store: &Store, id: &str, selection: Selection) -> Result<Vec<u64>, StoreError> {
    let mut seqs = Vec::new();
    store.read(id, selection, |entry| seqs.push(entry.seq)).map(|()| seqs)
}

fn file(home: &TempDir) -> PathBuf {
    home.path().join("sessions.sqlite3")
}

/// On a runtime of its own, whose end waits until the writer has let go of the file.
fn home_with_a_session() -> (TempDir, String) {
    let runtime = || tokio::runtime::Builder::new_current_thread().build().unwrap();
    std::thread::spawn(move || runtime().block_on(write_a_session())).join().unwrap()
}

async fn write_a_session() -> (TempDir, String) {
    let home = tempdir().unwrap();
    let log = Store::open(home.path()).unwrap().create(Path::new("/project")).unwrap();
    for seq in 1..=300 {
        say(
            &log,
            seq,
            seq as u32 % 2,
            &format!("first\nwords {}", "x".repeat(3000)),
            Status::Completed,
        );
    }
    log.close().await.unwrap();
    (home, log.id().into())
}

#[tokio::test]
async fn entries_come_back_in_order_whole_or_by_agent() {
    let (home, id) = home_with_a_session();
    let store = Store::open(home.path()).unwrap();
    assert_eq!(seqs(&store, &id, Selection::default()).unwrap(), Vec::from_iter(1..=300));
    assert_eq!(
        seqs(&store, &id, Selection { agent: Some(AgentId(1)), after: 295 }).unwrap(),
        [297, 299]
    );
    assert!(store.find(&id[..5]).unwrap().title.starts_with("first words x"));
    assert_eq!(store.list(Some(Path::new("/project")), 9).unwrap().len(), 1);
    assert_eq!(store.list(Some(Path::new("/other")), 9).unwrap(), []);
    assert_eq!(store.find(""), Err(StoreError::NoSession(String::new())));
    assert_eq!(fs::metadata(file(&home)).unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn a_session_has_one_driver_and_runs_only_while_it_has_one() {
    let home = tempdir().unwrap();
    let (store, other) = (Store::open(home.path()).unwrap(), Store::open(home.path()).unwrap());
    let log = store.create(Path::new("/project")).unwrap();
    say(&log, 1, 0, "hello", Status::Running);
    log.committed().await.unwrap();
    let session = other.find(log.id()).unwrap();
    assert_eq!(session.summary.status, Status::Running);
    let refusal = other.drive(&session).err().unwrap().to_string();
    assert!(refusal.contains(&format!("process {}", std::process::id())), "{refusal}");
    assert!(matches!(other.delete(&session), Err(StoreError::Driven { .. })));
    log.close().await.unwrap();
    assert_eq!(other.find(log.id()).unwrap().summary.status, Status::Interrupted);
    assert!(other.drive(&session).is_ok());
}

#[tokio::test]
async fn deleted_and_unused_sessions_leave_nothing() {
    let (home, id) = home_with_a_session();
    let store = Store::open(home.path()).unwrap();
    store.create(Path::new("/project")).unwrap().close().await.unwrap();
    store.delete(&store.find(&id).unwrap()).unwrap();
    assert_eq!(store.list(None, 9).unwrap(), []);
    drop(store);
    assert_eq!(fs::read_dir(home.path().join("work")).unwrap().count(), 0);
    let bytes = fs::read(file(&home)).unwrap();
    assert!(bytes.len() < 100_000 && !bytes.windows(5).any(|word| word == b"words"));
}

#[tokio::test]
async fn a_store_that_cannot_be_used_is_explained_and_left_untouched() {
    let pragma = |sql: &'static str| {
        move |path: &Path| Connection::open(path).unwrap().execute_batch(sql).unwrap()
    };
    type Spoil<'a> = &'a dyn Fn(&Path);
    let cases: [(Spoil, &str); 4] = [
        (&pragma("PRAGMA user_version = 99"), "newer octo"),
        (&pragma("PRAGMA application_id = 7"), "another program's"),
        (&|path| fs::write(path, "not a database ".repeat(500)).unwrap(), "damaged"),
        (&|path| fs::write(path, "").unwrap(), "damaged"),
    ];
    for (spoil, explanation) in cases {
        let (home, _) = home_with_a_session();
        spoil(&file(&home));
        let before = fs::read(file(&home)).unwrap();
        let error = Store::open(home.path()).err().unwrap().to_string();
        assert!(error.contains(explanation), "{error}");
        assert_eq!(fs::read(file(&home)).unwrap(), before);
    }
}

#[tokio::test]
async fn a_missing_or_garbled_entry_is_an_error_and_not_a_shorter_history() {
    for sql in
        ["DELETE FROM entries WHERE seq = 7", "UPDATE entries SET record = '{' WHERE seq = 7"]
    {
        let (home, id) = home_with_a_session();
        Connection::open(file(&home)).unwrap().execute_batch(sql).unwrap();
        let error = seqs(&Store::open(home.path()).unwrap(), &id, Selection::default())
            .unwrap_err()
            .to_string();
        assert!(error.contains("damaged") && error.contains("entry 7"), "{error}");
    }
}

#[tokio::test]
async fn nothing_is_stored_after_a_failed_commit() {
    let (home, id) = home_with_a_session();
    let store = Store::open(home.path()).unwrap();
    let log = store.drive(&store.find(&id).unwrap()).unwrap();
    say(&log, 300, 0, "a number that is taken", Status::Running);
    assert_eq!(log.committed().await, Err(log.failure().await));
    say(&log, 301, 0, "later", Status::Running);
    assert!(log.close().await.is_err());
    assert_eq!(seqs(&store, &id, Selection::default()).unwrap().len(), 300);
}

#[test]
fn processes_that_start_together_share_one_new_store() {
    let home = tempdir().unwrap();
    std::thread::scope(|scope| {
        let opening =
            Vec::from_iter((0..8).map(|_| scope.spawn(|| Store::open(home.path())?.list(None, 1))));
        opening.into_iter().for_each(|thread| assert_eq!(thread.join().unwrap(), Ok(Vec::new())));
    });
}

#[test]
fn a_store_of_the_first_format_opens_whole() {
    let home = tempdir().unwrap();
    let old = Connection::open(file(&home)).unwrap();
    old.execute_batch(include_str!("../../migrations/1-sessions.sql")).unwrap();
    old.execute_batch(include_str!("format-1.sql")).unwrap();
    let mut stored = old.prepare("SELECT record FROM entries ORDER BY seq").unwrap();
    let stored = stored.query_map([], |row| row.get::<_, String>(0)).unwrap();
    let stored: Vec<Value> =
        stored.map(|json| serde_json::from_str(&json.unwrap()).unwrap()).collect();

    let (store, mut read) = (Store::open(home.path()).unwrap(), Vec::new());
    store.read("first", Selection::default(), |entry| read.push(json!(entry.record))).unwrap();
    assert_eq!(read.len(), stored.len());
    read.iter().zip(&stored).for_each(|(read, stored)| assert_eq!(read, stored));
    let [session] = &store.search("HELLO", 9).unwrap()[..] else { panic!("not one session") };
    assert_eq!(
        (session.summary.usage.total(), session.branched_from.as_ref().unwrap().seq),
        (100, 7)
    );
}
