//! Finding, reading and deleting sessions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use octo_protocol::{AgentId, Entry, Seq, Status, Usage, text};
use parking_lot::Mutex;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};

use crate::driver::Driver;
use crate::log::TITLE_LENGTH;
use crate::{Log, StoreError, database};

const FILE_NAME: &str = "sessions.sqlite3";
/// A read gives the connection back after this much, so that it never holds up a writer for long.
const PAGE_BYTES: usize = 256 * 1024;
const ID_LETTERS: &[u8] = b"23456789abcdefghjkmnpqrstuvwxyz";
const ID_LENGTH: usize = 10;
pub(crate) const INFO: &str =
    "SELECT id, cwd, title, created_ms, updated_ms, summary, source_id, source_seq FROM sessions";

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SessionInfo {
    pub id: String,
    pub cwd: String,
    /// The start of the first message.
    pub title: String,
    pub created_ms: u64,
    pub updated_ms: u64,
    pub branched_from: Option<BranchPoint>,
    #[serde(flatten)]
    pub summary: Summary,
}

/// The last entry that a branch shares with its source, which may since have been deleted.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct BranchPoint {
    pub session: String,
    pub seq: Seq,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The root's, or `running` while any agent is at work.
    pub status: Status,
    pub provider: String,
    pub model: String,
    pub children: u32,
    pub usage: Usage,
}

/// Which entries of a session to read.
#[derive(Debug, Clone, Copy, Default)]
pub struct Selection {
    /// `None` for every agent's.
    pub agent: Option<AgentId>,
    pub after: Seq,
}

#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    home: PathBuf,
    path: PathBuf,
    connection: Mutex<Connection>,
}

impl Store {
    /// Opens the store in octo's home folder, and creates it if there is none.
    pub fn open(octo_home: &Path) -> Result<Self, StoreError> {
        let path = octo_home.join(FILE_NAME);
        let connection = Mutex::new(database::open(&path)?);
        Ok(Self(Arc::new(Shared { home: octo_home.into(), path, connection })))
    }

    /// Starts a session. It is stored with its first entry, so an unused one leaves nothing behind.
    pub fn create(&self, cwd: &Path) -> Result<Log, StoreError> {
        let id = new_id();
        let driver = Driver::claim(&id, &self.work_dir(&id))?;
        Ok(Log::new(self.clone(), id, Some(cwd.to_string_lossy().into()), driver))
    }

    /// Becomes the one driver of a stored session.
    pub fn drive(&self, session: &SessionInfo) -> Result<Log, StoreError> {
        let driver = Driver::claim(&session.id, &self.work_dir(&session.id))?;
        Ok(Log::new(self.clone(), session.id.clone(), None, driver))
    }

    /// Where a session's long outputs and reports are kept.
    pub fn work_dir(&self, id: &str) -> PathBuf {
        self.0.home.join("work").join(id)
    }

    /// Whether some octo, this one included, drives the session now.
    pub fn is_driven(&self, id: &str) -> bool {
        Driver::is_claimed(&self.work_dir(id))
    }

    /// By its id, or by a start of it that no other shares.
    pub fn find(&self, id: &str) -> Result<SessionInfo, StoreError> {
        let sql = format!("{INFO} WHERE ?1 != '' AND id >= ?1 AND id < ?1 || '~' LIMIT 2");
        let mut found = self.sessions(&sql, params![id])?;
        match (found.pop(), found.is_empty()) {
            (Some(session), true) => Ok(session),
            (Some(_), false) => Err(StoreError::Ambiguous(id.into())),
            (None, _) => Err(StoreError::NoSession(id.into())),
        }
    }

    /// The latest sessions, newest first: those of one working directory, or all.
    pub fn list(&self, cwd: Option<&Path>, most: u32) -> Result<Vec<SessionInfo>, StoreError> {
        let order = "ORDER BY updated_ms DESC, key DESC LIMIT ?1";
        match cwd {
            Some(cwd) => self.sessions(
                &format!("{INFO} WHERE cwd = ?2 {order}"),
                params![most, cwd.to_string_lossy()],
            ),
            None => self.sessions(&format!("{INFO} {order}"), params![most]),
        }
    }

    /// The latest sessions with this text in their id, title or folder, or in a message of the user.
    pub fn search(&self, text: &str, most: u32) -> Result<Vec<SessionInfo>, StoreError> {
        let sql = format!(
            r#"{INFO} WHERE instr(lower(id || ' ' || title || ' ' || cwd), lower(?1)) OR EXISTS (
                SELECT 1 FROM entries INDEXED BY entries_from_user
                WHERE session = key AND record GLOB '{{"type":"mail","from":"user",*'
                AND instr(lower(record ->> 'text'), lower(?1))
            ) ORDER BY updated_ms DESC, key DESC LIMIT ?2"#
        );
        self.sessions(&sql, params![text, most])
    }

    pub fn rename(&self, session: &SessionInfo, title: &str) -> Result<(), StoreError> {
        let row = params![session.id, text::one_line(title, TITLE_LENGTH)];
        self.with(|connection| {
            connection.execute("UPDATE sessions SET title = ?2 WHERE id = ?1", row).map(drop)
        })
    }

    /// The next entries of a selection, in order. Empty at the end of the log.
    pub fn page(&self, id: &str, selection: Selection) -> Result<Vec<Entry>, StoreError> {
        let whose = if selection.agent.is_some() { "agent = ?3" } else { "?3 IS NULL" };
        let sql = format!(
            "SELECT seq, at_ms, agent, record FROM entries
             WHERE session = (SELECT key FROM sessions WHERE id = ?1) AND seq > ?2 AND {whose} ORDER BY seq"
        );
        let rows = self.with(|connection| {
            let mut statement = connection.prepare_cached(&sql)?;
            let mut rows = statement.query(params![
                id,
                selection.after as i64,
                selection.agent.map(|agent| agent.0)
            ])?;
            let (mut page, mut bytes) = (Vec::<(i64, i64, u32, String)>::new(), 0);
            while bytes < PAGE_BYTES
                && let Some(row) = rows.next()?
            {
                let row: (_, _, _, String) = row.try_into()?;
                bytes += row.3.len();
                page.push(row);
            }
            Ok(page)
        })?;
        let decode = |(seq, at_ms, agent, json): (i64, i64, u32, String)| {
            let record = serde_json::from_str(&json)
                .map_err(|error| self.damaged(format!("session {id}, entry {seq}: {error}")))?;
            Ok(Entry { seq: seq as Seq, at_ms: at_ms as u64, agent: AgentId(agent), record })
        };
        rows.into_iter().map(decode).collect()
    }

    /// Visits a selection's entries in order, with one page in memory at a time.
    pub fn read(
        &self,
        id: &str,
        mut selection: Selection,
        mut visit: impl FnMut(Entry),
    ) -> Result<(), StoreError> {
        loop {
            let page = self.page(id, selection)?;
            if page.is_empty() {
                return Ok(());
            }
            for entry in page {
                if selection.agent.is_none() && entry.seq != selection.after + 1 {
                    return Err(
                        self.damaged(format!("session {id} lacks entry {}", selection.after + 1))
                    );
                }
                selection.after = entry.seq;
                visit(entry);
            }
        }
    }

    /// Removes a session's log and working files. Refused while it has a driver.
    pub fn delete(&self, session: &SessionInfo) -> Result<(), StoreError> {
        let driver = Driver::claim(&session.id, &self.work_dir(&session.id))?;
        self.with(|connection| {
            connection.execute("DELETE FROM sessions WHERE id = ?1", [&session.id])?;
            // Each step of this pragma gives one page back to the file system.
            connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))
        })?;
        driver.remove_work_dir()
    }

    pub(crate) fn sessions(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
    ) -> Result<Vec<SessionInfo>, StoreError> {
        let mut sessions: Vec<_> = self.with(|connection| {
            connection.prepare_cached(sql)?.query_map(parameters, info)?.collect()
        })?;
        for session in &mut sessions {
            if session.summary.status.is_active() && !self.is_driven(&session.id) {
                session.summary.status = Status::Interrupted;
            }
        }
        Ok(sessions)
    }

    fn damaged(&self, cause: String) -> StoreError {
        StoreError::Damaged { path: self.0.path.clone(), cause }
    }

    pub(crate) fn with<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        work(&mut self.0.connection.lock())
            .map_err(|error| StoreError::sqlite(&self.0.path, &error))
    }
}

pub(crate) fn new_id() -> String {
    (0..ID_LENGTH).map(|_| char::from(ID_LETTERS[fastrand::usize(..ID_LETTERS.len())])).collect()
}

fn info(row: &Row<'_>) -> rusqlite::Result<SessionInfo> {
    let (id, cwd, title, created_ms, updated_ms, summary): (_, _, _, i64, i64, String) =
        row.try_into()?;
    let source = Option::zip(row.get(6)?, row.get::<_, Option<i64>>(7)?);
    let branched_from = source.map(|(session, seq)| BranchPoint { session, seq: seq as Seq });
    let summary = serde_json::from_str(&summary).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(5, rusqlite::types::Type::Text, error.into())
    })?;
    Ok(SessionInfo {
        id,
        cwd,
        title,
        created_ms: created_ms as u64,
        updated_ms: updated_ms as u64,
        branched_from,
        summary,
    })
}
