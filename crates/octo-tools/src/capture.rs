//! Long output in bounded memory: its head and tail for the agent, and more of it in a file.

use std::collections::VecDeque;
use std::io;
use std::mem::take;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::fs::File;
use tokio::io::AsyncWriteExt;

use crate::{Workspace, blocking};

const HEAD_BYTES: usize = 10_000;
const TAIL_BYTES: usize = 20_000;
const SPILL_BYTES: usize = 10_000_000;

/// The head and tail of what has come since it was last taken.
#[derive(Default)]
pub struct Excerpt {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    skipped: u64,
    /// Tells the agent where the skipped part is.
    whereabouts: String,
}

impl Excerpt {
    fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        let excess = (self.tail.len() + rest.len()).saturating_sub(TAIL_BYTES);
        let from_tail = excess.min(self.tail.len());
        self.tail.drain(..from_tail);
        self.tail.extend(&rest[excess - from_tail..]);
        self.skipped += excess as u64;
    }

    pub fn take(&mut self) -> String {
        let mut bytes = take(&mut self.head);
        if self.skipped > 0 {
            let (skipped, whereabouts) = (take(&mut self.skipped), &self.whereabouts);
            bytes.extend(format!("\n[... {skipped} bytes left out; {whereabouts} ...]\n").bytes());
        }
        bytes.extend(take(&mut self.tail));
        String::from_utf8_lossy(&bytes).replace('\0', "␀")
    }

    /// At most the last `most` bytes, which stay to be taken.
    pub fn ending(&self, most: usize) -> String {
        let all = self.head.iter().chain(&self.tail).copied();
        let before = (self.head.len() + self.tail.len()).saturating_sub(most);
        let ending: Vec<u8> = all.skip(before).collect();
        format!("{}{}", if before > 0 { "..." } else { "" }, String::from_utf8_lossy(&ending))
    }
}

enum Spill {
    /// Everything so far, while it is little enough to show whole.
    NotYet(Vec<u8>),
    Open {
        file: File,
        path: PathBuf,
        room: usize,
    },
    Closed,
}

/// Takes a stream, redacted, into an [`Excerpt`] and a spill file.
pub struct Capture {
    workspace: Arc<Workspace>,
    pub excerpt: Arc<Mutex<Excerpt>>,
    /// The end of the last chunk, which may be the start of a key.
    held: Vec<u8>,
    spill: Spill,
}

impl Capture {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        let (excerpt, spill) = (Arc::default(), Spill::NotYet(Vec::new()));
        Self { workspace, excerpt, held: Vec::new(), spill }
    }

    /// For a stream that is kept in a file already.
    pub fn of_file(workspace: Arc<Workspace>, path: &std::path::Path) -> Self {
        let capture = Self { spill: Spill::Closed, ..Self::new(workspace) };
        capture.excerpt.lock().whereabouts = format!("all of it is in {}", path.display());
        capture
    }

    pub async fn push(&mut self, chunk: &[u8]) {
        let mut pending = take(&mut self.held);
        pending.extend_from_slice(chunk);
        let (redacted, doubtful) = self.workspace.secrets.redact_open_ended(&pending);
        let (settled, held) = redacted.split_at(redacted.len() - doubtful);
        self.held = held.to_vec();
        self.keep(settled).await;
    }

    pub async fn finish(mut self) -> Arc<Mutex<Excerpt>> {
        let held = take(&mut self.held);
        self.keep(&held).await;
        self.excerpt
    }

    async fn keep(&mut self, bytes: &[u8]) {
        self.excerpt.lock().push(bytes);
        if let Err(cause) = self.spill(bytes).await {
            self.spill = Spill::Closed;
            self.excerpt.lock().whereabouts = format!("they could not be saved ({cause})");
        }
    }

    async fn spill(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Spill::NotYet(earlier) = &mut self.spill {
            if earlier.len() + bytes.len() <= HEAD_BYTES + TAIL_BYTES {
                earlier.extend_from_slice(bytes);
                return Ok(());
            }
            let workspace = self.workspace.clone();
            let made = blocking::run(move |_| Ok(workspace.new_output_file())).await;
            let (file, path) = made.map_err(|_| io::Error::other("no thread"))??;
            let mut file = File::from_std(file);
            file.write_all(earlier).await?;
            self.excerpt.lock().whereabouts = format!("all of it is in {}", path.display());
            self.spill = Spill::Open { file, path, room: SPILL_BYTES - earlier.len() };
        }
        if let Spill::Open { file, path, room } = &mut self.spill {
            file.write_all(&bytes[..bytes.len().min(*room)]).await?;
            file.flush().await?;
            match room.checked_sub(bytes.len()) {
                Some(left) => *room = left,
                None => {
                    let whereabouts = format!("the first 10 MB are in {}", path.display());
                    self.excerpt.lock().whereabouts = whereabouts;
                    self.spill = Spill::Closed;
                }
            }
        }
        Ok(())
    }
}
