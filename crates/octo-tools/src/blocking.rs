//! Blocking work, kept off the runtime's thread and bounded for the whole process.

use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use tokio::sync::Semaphore;

use crate::Failure;

pub static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// Never so few that two long searches hold up every read.
static THREADS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new((*CORES).clamp(4, 16)));

/// Raised when nobody waits for the work any more.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// A reader that fails once this is raised.
    pub fn watch<R: Read>(&self, reader: R) -> Watched<'_, R> {
        Watched(self, reader)
    }
}

pub struct Watched<'a, R>(&'a Stop, R);

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.is_raised() { Err(io::Error::other("interrupted")) } else { self.1.read(buffer) }
    }
}

struct RaiseOnDrop(Stop);

impl Drop for RaiseOnDrop {
    fn drop(&mut self) {
        self.0.0.store(true, Ordering::Relaxed);
    }
}

pub async fn run<T: Send + 'static>(
    work: impl FnOnce(&Stop) -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let permit = THREADS.acquire().await;
    let stop = Stop::default();
    let _waiting = RaiseOnDrop(stop.clone());
    let task = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        work(&stop)
    });
    task.await.map_err(|cause| format!("The tool failed inside octo: {cause}"))?
}
