//! One driver per session. The lock is the kernel's, so it ends with the process, however that ends.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::StoreError;
use crate::database::private_folder;

pub const LOCK_FILE: &str = "driver.lock";
/// A look at who drives holds the lock for an instant, as does a process between fork and exec.
const TRIES: u32 = 20;
const PAUSE: Duration = Duration::from_millis(10);

pub struct Driver {
    file: File,
    work_dir: PathBuf,
}

impl Driver {
    pub fn claim(id: &str, work_dir: &Path) -> Result<Self, StoreError> {
        private_folder(work_dir)?;
        let path = work_dir.join(LOCK_FILE);
        let failed = |error| StoreError::io(&path, &error);
        let mut file = File::options().create(true).append(true).open(&path).map_err(failed)?;
        for _ in 0..TRIES {
            match file.try_lock() {
                Ok(()) => {
                    file.set_len(0)
                        .and_then(|()| write!(file, "{}", std::process::id()))
                        .map_err(failed)?;
                    return Ok(Self { file, work_dir: work_dir.into() });
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
            }
        }
        Err(StoreError::Driven {
            id: id.into(),
            process: fs::read_to_string(&path).unwrap_or_default(),
        })
    }

    pub fn is_claimed(work_dir: &Path) -> bool {
        File::open(work_dir.join(LOCK_FILE)).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    pub fn remove_work_dir(&self) -> Result<(), StoreError> {
        fs::remove_dir_all(&self.work_dir).map_err(|error| StoreError::io(&self.work_dir, &error))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // Closing alone would leave the lock with any process that is between fork and exec.
        let _ = self.file.unlock();
    }
}
