//! The session logs, in SQLite.
