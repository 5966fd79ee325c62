//! Tells other processes that a turn is running and, after a crash, until when it ran.

use std::fs::File;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use crate::disk::Lock;
use crate::error::{At, Result};

const BEAT: Duration = Duration::from_millis(250);

/// A locked file whose time is kept current.
pub struct Presence {
    _lock: Lock,
    _stops_beat: mpsc::Sender<()>,
}

impl Presence {
    pub fn announce(path: &Path) -> Result<Self> {
        let file = File::create(path).at(path)?;
        let lock = Lock::exclusive(path)?;
        let (stops_beat, stopped) = mpsc::channel();
        let beat = move || {
            while stopped.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = file.set_modified(SystemTime::now());
            }
        };
        std::thread::Builder::new().spawn(beat).at(path)?;
        Ok(Self { _lock: lock, _stops_beat: stops_beat })
    }
}

/// When the turn's process died, at the latest. Nothing while it lives.
pub fn died(path: &Path) -> Result<Option<SystemTime>> {
    let Ok(last_beat) = path.metadata().and_then(|file| file.modified()) else {
        return Ok(Some(SystemTime::UNIX_EPOCH));
    };
    Ok(Lock::if_free(path)?.map(|_| last_beat + BEAT))
}
