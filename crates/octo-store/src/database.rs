//! Creating, checking and migrating the database file.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{M, Migrations};

use crate::StoreError;

/// "octo" in ASCII.
const APPLICATION_ID: u32 = 0x6f63_746f;
/// A released step never changes. The format's version is the number of steps.
const STEPS: &[M<'static>] = &[M::up(include_str!("../migrations/1-sessions.sql"))];
/// Other octo processes hold the write lock for milliseconds, or seconds when one deletes a lot.
const PATIENCE: Duration = Duration::from_secs(60);

pub fn open(path: &Path) -> Result<Connection, StoreError> {
    match fs::metadata(path) {
        // SQLite would take an emptied file for a new one, and delete the write-ahead log beside it.
        Ok(file) if file.len() == 0 => {
            return Err(StoreError::Damaged {
                path: path.into(),
                cause: "the file is empty".into(),
            });
        }
        Ok(_) => {}
        Err(error) if error.kind() == ErrorKind::NotFound => create(path)?,
        Err(error) => return Err(StoreError::io(path, &error)),
    }
    let failed = |error| StoreError::sqlite(path, &error);
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(path, flags).map_err(failed)?;
    connection.busy_timeout(PATIENCE).map_err(failed)?;
    // Until the file is known to be ours, not even closing it may write to it.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).map_err(failed)?;
    let pragma = |name| {
        connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0)).map_err(failed)
    };
    let (found, known) = (pragma("user_version")? as u32, STEPS.len() as u32);
    if pragma("application_id")? != i64::from(APPLICATION_ID) {
        return Err(StoreError::Foreign { path: path.into() });
    } else if found > known {
        return Err(StoreError::Newer { path: path.into(), found, known });
    } else if found < known {
        migrate(&mut connection, path)?;
    }
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false).map_err(failed)?;
    let tuning = "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -512;
                  PRAGMA journal_size_limit = 8388608; PRAGMA secure_delete = ON";
    connection.execute_batch(tuning).map_err(failed)?;
    Ok(connection)
}

/// Builds the file under another name, so that a crash or a second octo never sees half of it.
fn create(path: &Path) -> Result<(), StoreError> {
    let folder = path.parent().unwrap_or(Path::new("."));
    private_folder(folder)?;
    // Temporary files are readable by their owner alone, and SQLite gives its side files the same mode.
    let draft =
        tempfile::NamedTempFile::new_in(folder).map_err(|error| StoreError::io(path, &error))?;
    let failed = |error| StoreError::sqlite(path, &error);
    let mut connection = Connection::open(draft.path()).map_err(failed)?;
    let setup = format!(
        "PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = {APPLICATION_ID}"
    );
    connection.execute_batch(&setup).map_err(failed)?;
    migrate(&mut connection, path)?;
    connection.execute_batch("PRAGMA journal_mode = WAL").map_err(failed)?;
    connection.close().map_err(|(_, error)| failed(error))?;
    draft.as_file().sync_all().map_err(|error| StoreError::io(path, &error))?;
    match draft.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => {
            Err(StoreError::io(path, &lost.error))
        }
        _ => Ok(()),
    }
}

fn migrate(connection: &mut Connection, path: &Path) -> Result<(), StoreError> {
    Migrations::from_slice(STEPS).to_latest(connection).map_err(|error| match error {
        rusqlite_migration::Error::RusqliteError { err, .. } => StoreError::sqlite(path, &err),
        other => StoreError::Damaged { path: path.into(), cause: other.to_string() },
    })
}

pub fn private_folder(path: &Path) -> Result<(), StoreError> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .map_err(|error| StoreError::io(path, &error))
}
