//! An output stream whose slow reader holds up neither the agents nor Ctrl+C.

use std::io;

use tokio::io::{AsyncWrite, AsyncWriteExt};

/// The most that goes to the writing thread at once.
const CHUNK_BYTES: usize = 64 * 1024;

pub struct Sink<W> {
    writer: W,
    pending: Vec<u8>,
    written: usize,
    /// Once set, all further text is dropped.
    pub failure: Option<io::Error>,
}

impl<W: AsyncWrite + Unpin> Sink<W> {
    pub fn new(writer: W) -> Self {
        Self { writer, pending: Vec::new(), written: 0, failure: None }
    }

    pub fn push(&mut self, text: &str) {
        if self.failure.is_none() {
            self.pending.extend_from_slice(text.as_bytes());
        }
    }

    /// Cancel-safe: the next call goes on where this one stopped.
    pub async fn flush(&mut self) {
        if !self.pending.is_empty() {
            self.failure = self.write_pending().await.err();
            (self.pending, self.written) = (Vec::new(), 0);
        }
    }

    async fn write_pending(&mut self) -> io::Result<()> {
        while let Some(chunk) = self.pending[self.written..].chunks(CHUNK_BYTES).next() {
            self.written += self.writer.write(chunk).await?;
        }
        self.writer.flush().await
    }
}
