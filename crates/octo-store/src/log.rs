//! Appending to the log of a session that this process drives.

use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use octo_protocol::{Entry, Record, Seq, text};
use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior, params};
use tokio::sync::watch;

use crate::driver::Driver;
use crate::{Store, StoreError, Summary};

pub(crate) const TITLE_LENGTH: usize = 100;

/// Whatever is appended while one commit is under way goes into the next, so a busy fleet shares
/// its commits and a quiet session waits for none.
#[derive(Clone)]
pub struct Log(Arc<Shared>);

struct Shared {
    store: Store,
    id: String,
    queue: Mutex<Queue>,
    /// The last entry committed, or why nothing more will be.
    progress: watch::Sender<Result<Seq, StoreError>>,
}

struct Queue {
    /// `None` once closed.
    driver: Option<Driver>,
    /// The working directory of a session that has no row yet.
    unborn: Option<String>,
    entries: Vec<Arc<Entry>>,
    summary: Option<Summary>,
    appended: Seq,
    writing: bool,
}

struct Batch {
    unborn: Option<String>,
    entries: Vec<Arc<Entry>>,
    summary: Summary,
}

impl Log {
    pub(crate) fn new(store: Store, id: String, unborn: Option<String>, driver: Driver) -> Self {
        let queue = Queue {
            driver: Some(driver),
            unborn,
            entries: Vec::new(),
            summary: None,
            appended: 0,
            writing: false,
        };
        Self(Arc::new(Shared {
            store,
            id,
            queue: Mutex::new(queue),
            progress: watch::Sender::new(Ok(0)),
        }))
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub fn store(&self) -> &Store {
        &self.0.store
    }

    pub fn work_dir(&self) -> PathBuf {
        self.0.store.work_dir(&self.0.id)
    }

    /// Queues entries that commit together or not at all. After a failure or a close, drops them.
    pub fn append(&self, entries: &[Arc<Entry>], summary: Summary) {
        let mut queue = self.0.queue.lock();
        let (Some(last), Some(_)) = (entries.last(), &queue.driver) else { return };
        queue.appended = last.seq;
        if self.0.progress.borrow().is_err() {
            return;
        }
        queue.entries.extend_from_slice(entries);
        queue.summary = Some(summary);
        if !mem::replace(&mut queue.writing, true) {
            let shared = self.0.clone();
            tokio::task::spawn_blocking(move || shared.drain());
        }
    }

    /// Waits until all that was appended before this call is stored.
    pub async fn committed(&self) -> Result<(), StoreError> {
        let wanted = self.0.queue.lock().appended;
        self.wait(wanted).await
    }

    /// Waits for a commit to fail, which is final.
    pub async fn failure(&self) -> StoreError {
        match self.wait(Seq::MAX).await {
            Err(error) => error,
            Ok(()) => std::future::pending().await,
        }
    }

    /// Commits what is queued, and frees the session for another driver.
    pub async fn close(&self) -> Result<(), StoreError> {
        let (driver, unused) = {
            let mut queue = self.0.queue.lock();
            (queue.driver.take(), queue.unborn.is_some() && queue.appended == 0)
        };
        self.committed().await?;
        driver.filter(|_| unused).map_or(Ok(()), |driver| driver.remove_work_dir())
    }

    async fn wait(&self, wanted: Seq) -> Result<(), StoreError> {
        let mut progress = self.0.progress.subscribe();
        let reached =
            progress.wait_for(|progress| !matches!(progress, Ok(stored) if *stored < wanted)).await;
        reached.map_or(Ok(()), |progress| progress.clone().map(drop))
    }
}

impl Shared {
    fn drain(&self) {
        while let Some(batch) = self.next_batch() {
            let result = self.store.with(|connection| self.commit(connection, &batch));
            let failed = result.is_err();
            self.progress.send_modify(|progress| *progress = result);
            if failed {
                // `writing` stays set: a later commit would leave a gap in the log.
                return;
            }
        }
    }

    fn next_batch(&self) -> Option<Batch> {
        let mut queue = self.queue.lock();
        let summary = queue.summary.take();
        queue.writing = summary.is_some();
        summary.map(|summary| Batch {
            unborn: queue.unborn.take(),
            entries: mem::take(&mut queue.entries),
            summary,
        })
    }

    fn commit(&self, connection: &mut Connection, batch: &Batch) -> rusqlite::Result<Seq> {
        // A plain commit survives the process. That a change was begun must survive a power cut
        // too, or the change could be made twice.
        if !batch.entries.iter().any(|entry| matches!(entry.record, Record::CallBegan { .. })) {
            return self.write(connection, batch);
        }
        connection.pragma_update(None, "synchronous", "FULL")?;
        let written = self.write(connection, batch);
        connection.pragma_update(None, "synchronous", "NORMAL").and(written)
    }

    fn write(&self, connection: &mut Connection, batch: &Batch) -> rusqlite::Result<Seq> {
        let (seq, at_ms) =
            batch.entries.last().map_or((0, 0), |last| (last.seq, last.at_ms as i64));
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if let Some(cwd) = &batch.unborn {
            let sql =
                "INSERT INTO sessions (id, cwd, title, created_ms, updated_ms, summary, family)
                       VALUES (?1, ?2, '', ?3, ?3, '', ?1)";
            transaction.execute(sql, params![self.id, cwd, at_ms])?;
        }
        let key: i64 = transaction
            .prepare_cached(
                "UPDATE sessions SET updated_ms = max(updated_ms, ?2), summary = ?3,
                 title = iif(title = '', ?4, title)
                 WHERE id = ?1 RETURNING key",
            )?
            .query_row(
                params![self.id, at_ms, json(&batch.summary)?, title(&batch.entries)],
                |row| row.get(0),
            )?;
        batch.entries.iter().try_for_each(|entry| insert(&transaction, key, entry))?;
        transaction.commit().map(|()| seq)
    }
}

pub(crate) fn insert(connection: &Connection, session: i64, entry: &Entry) -> rusqlite::Result<()> {
    let sql =
        "INSERT INTO entries (session, seq, agent, at_ms, record) VALUES (?1, ?2, ?3, ?4, ?5)";
    let row =
        params![session, entry.seq as i64, entry.agent.0, entry.at_ms as i64, json(&entry.record)?];
    connection.prepare_cached(sql)?.execute(row).map(drop)
}

pub(crate) fn json(value: &impl serde::Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn title(entries: &[Arc<Entry>]) -> String {
    let first = entries.iter().find_map(|entry| match &entry.record {
        Record::Mail { text, .. } => Some(text),
        _ => None,
    });
    first.map(|first| text::one_line(first, TITLE_LENGTH)).unwrap_or_default()
}
