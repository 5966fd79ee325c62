//! Copying the start of a session's log into a new session.

use std::path::Path;
use std::{fs, io};

use octo_protocol::{Entry, Seq, now_ms};
use rusqlite::{TransactionBehavior, params};

use crate::database::private_folder;
use crate::driver::LOCK_FILE;
use crate::log::{insert, json};
use crate::store::{INFO, new_id};
use crate::{SessionInfo, Store, StoreError, Summary};

impl Store {
    /// Stores a new session: the source's entries up to `up_to`, then those that `closing` gives.
    /// That is told where the source's working files are in the branch, if it has any.
    pub fn branch(
        &self,
        source: &SessionInfo,
        up_to: Seq,
        closing: impl FnOnce(Option<&Path>) -> (Vec<Entry>, Summary),
    ) -> Result<SessionInfo, StoreError> {
        let id = new_id();
        let (from, to) = (self.work_dir(&source.id), self.work_dir(&id));
        private_folder(&to)?;
        let shared = link_files(&from, &to).map_err(|error| StoreError::io(&to, &error))?;
        let (entries, summary) = closing(shared.then_some(&to));
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let session = "INSERT INTO sessions (id, cwd, title, created_ms, updated_ms, summary, source_id, source_seq, family)
                           SELECT ?2, cwd, title, ?3, ?3, ?4, id, ?5, family FROM sessions WHERE id = ?1";
            if transaction.execute(session, params![source.id, id, now_ms() as i64, json(&summary)?, up_to as i64])? == 1 {
                let key = transaction.last_insert_rowid();
                let log = "INSERT INTO entries SELECT ?2, seq, agent, at_ms, record FROM entries
                           WHERE session = (SELECT key FROM sessions WHERE id = ?1) AND seq <= ?3";
                transaction.execute(log, params![source.id, key, up_to as i64])?;
                entries.iter().try_for_each(|entry| insert(&transaction, key, entry))?;
            }
            transaction.commit()
        })?;
        self.find(&id)
    }

    /// The session's whole tree of branches, oldest first.
    pub fn family(&self, session: &SessionInfo) -> Result<Vec<SessionInfo>, StoreError> {
        let sql = format!(
            "{INFO} WHERE family = (SELECT family FROM sessions WHERE id = ?1) ORDER BY key"
        );
        self.sessions(&sql, [&session.id])
    }
}

/// Hard links cost no space, and outlive the source. Tells whether there was any file.
fn link_files(from: &Path, to: &Path) -> io::Result<bool> {
    let mut any = false;
    for file in fs::read_dir(from).into_iter().flatten().flatten() {
        if file.file_type()?.is_file() && file.file_name() != LOCK_FILE {
            fs::hard_link(file.path(), to.join(file.file_name()))?;
            any = true;
        }
    }
    Ok(any)
}
