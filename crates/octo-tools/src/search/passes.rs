//! Searches of the same files share one pass over them.
//!
//! Listing and reading files is most of a search, and a fan-out sends many at once. Those that
//! arrive during a pass ride the next one together. So nothing is cached, and each search sees the
//! files as they are after it was asked for.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use rustix::fs::OFlags;
use tokio::sync::oneshot;

use super::RESULT_BYTES;
use super::filter::Filter;
use super::scan::{Query, Scanner};
use super::walk::{SMALL_TREE, Walk};
use crate::agent::Agent;
use crate::blocking::{self, CORES, Stop};
use crate::policy::Sight;
use crate::{Failure, paths};

const FILES_PER_BATCH: usize = 64;
/// Bounds how long a quick search is held up by those it rides with.
const MOST_RIDERS: usize = 32;
/// Searches that queue up are a burst, and the rest of it is worth this short a wait.
const GATHERING: Duration = Duration::from_millis(1);

/// The files below a folder that an agent may search.
#[derive(Clone)]
pub struct Ground {
    pub agent: Arc<Agent>,
    pub root: PathBuf,
    pub glob: String,
}

/// What a search found, and in how many files it looked.
pub type Found = Result<(String, usize), Failure>;

/// Each ground that is being searched, with the searches that wait for its next pass.
#[derive(Default)]
pub struct Passes(Mutex<Vec<(Ground, Vec<Rider>)>>);

type Rider = (Query, oneshot::Sender<Found>);

impl PartialEq for Ground {
    fn eq(&self, other: &Self) -> bool {
        (&self.root, &self.glob, &self.agent.power)
            == (&other.root, &other.glob, &other.agent.power)
    }
}

impl Ground {
    pub async fn search(self, query: Query) -> Found {
        let (sender, found) = oneshot::channel();
        {
            let mut lines = self.agent.workspace.passes.0.lock();
            match lines.iter_mut().find(|(ground, _)| *ground == self) {
                Some((_, waiting)) => waiting.push((query, sender)),
                None => {
                    lines.push((self.clone(), vec![(query, sender)]));
                    tokio::spawn(self.clone().drive());
                }
            }
        }
        found.await.unwrap_or_else(|_| Err(Failure::interrupted()))
    }

    async fn drive(self) {
        while let Some(riders) = self.next_riders() {
            let (queries, mut senders): (Vec<_>, Vec<_>) = riders.into_iter().unzip();
            let ground = self.clone();
            let passed = tokio::select! {
                passed = blocking::run(move |stop| ground.pass(&queries, stop)) => passed,
                _ = join_all(senders.iter_mut().map(oneshot::Sender::closed)) => continue,
            };
            for (place, sender) in senders.into_iter().enumerate() {
                let found = passed.as_ref().map(|(texts, files)| (texts[place].clone(), *files));
                // A rider that has left needs no answer.
                let _ = sender.send(found.map_err(Failure::clone));
            }
            if self.has_waiting() {
                tokio::time::sleep(GATHERING).await;
            }
        }
    }

    fn has_waiting(&self) -> bool {
        let lines = self.agent.workspace.passes.0.lock();
        lines.iter().any(|(ground, waiting)| ground == self && !waiting.is_empty())
    }

    fn next_riders(&self) -> Option<Vec<Rider>> {
        let mut lines = self.agent.workspace.passes.0.lock();
        let place = lines.iter().position(|(ground, _)| ground == self)?;
        let waiting = &mut lines[place].1;
        if waiting.is_empty() {
            lines.swap_remove(place);
            return None;
        }
        Some(waiting.drain(..waiting.len().min(MOST_RIDERS)).collect())
    }

    fn pass(&self, queries: &[Query], stop: &Stop) -> Result<(Vec<String>, usize), Failure> {
        let Self { agent, root, glob } = self;
        let bases = [&**root, &agent.workspace.places.cwd];
        let filter = (!glob.is_empty()).then(|| Filter::new(glob, &bases)).transpose()?;
        let files = Walk { agent, sight: Sight::new(agent, "grep"), root, filter, links: false }
            .files(stop)?;
        let texts = self
            .scan_all(queries, &files, stop)
            .map_err(|cause| agent.workspace.cannot("search", root, &cause))?;
        Ok((texts, files.len()))
    }

    /// Batches are claimed in order, and a query leaves only between batches or when one alone
    /// fills its result. So the result is the same however many threads and riders there are.
    fn scan_all(
        &self,
        queries: &[Query],
        files: &[PathBuf],
        stop: &Stop,
    ) -> std::io::Result<Vec<String>> {
        let folder = paths::open(&self.root, OFlags::RDONLY | OFlags::DIRECTORY)?;
        // With its slash. Cutting bytes is much quicker than `strip_prefix`.
        let root_bytes = self.root.join("").as_os_str().len();
        let batches = Mutex::new(files.chunks(FILES_PER_BATCH).enumerate());
        let sizes: Vec<_> = queries.iter().map(|_| AtomicUsize::new(0)).collect();
        let pieces = Mutex::new(Vec::new());
        let work = || {
            let mut scanner = Scanner::new(&self.agent.workspace, queries, stop);
            while !stop.is_raised() {
                let hungry =
                    (0..queries.len()).filter(|query| sizes[*query].load(Relaxed) <= RESULT_BYTES);
                let mut texts: Vec<_> = hungry.map(|query| (query, String::new())).collect();
                let Some((index, batch)) = batches.lock().next().filter(|_| !texts.is_empty())
                else {
                    break;
                };
                for path in batch {
                    let within =
                        Path::new(OsStr::from_bytes(&path.as_os_str().as_bytes()[root_bytes..]));
                    scanner.scan(paths::open_in(&folder, within, OFlags::RDONLY), path, &mut texts);
                }
                for (query, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
                    sizes[query].fetch_add(text.len(), Relaxed);
                    pieces.lock().push((index, query, text));
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..(files.len() / SMALL_TREE + 1).min(*CORES).min(8) {
                scope.spawn(work);
            }
            work();
        });
        let (mut pieces, mut texts) = (pieces.into_inner(), vec![String::new(); queries.len()]);
        pieces.sort_unstable();
        pieces.into_iter().for_each(|(_, query, text)| texts[query] += &text);
        Ok(texts)
    }
}
