//! A server that octo starts. It runs under the sandbox's helper, so it ends whenever octo does.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use octo_protocol::text::one_line;
use octo_sandbox::{Exit, Pipes, Process};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::Surroundings;

/// How much of the end of stderr is kept.
const LAST_WORDS_BYTES: usize = 600;
/// For the exit code of a server whose connection has closed.
const EXIT_WAIT: Duration = Duration::from_secs(2);
/// For each step of a shutdown.
const GRACE: Duration = Duration::from_millis(300);

/// Dropping it kills the server and all that it started.
pub struct Program {
    process: tokio::sync::Mutex<Process>,
    last_words: Arc<Mutex<Vec<u8>>>,
    /// Closed at the end of stderr.
    speaking: watch::Receiver<()>,
}

impl Program {
    pub async fn start<'a>(
        surroundings: &Surroundings,
        words: impl Iterator<Item = &'a String>,
        env: &[(String, String)],
        cwd: &Path,
    ) -> Result<(Self, Pipes), String> {
        let line = shlex::try_join(words.map(String::as_str)).map_err(|cause| cause.to_string())?;
        let own = env.iter().map(|(name, value)| (OsString::from(name), value.into()));
        let env = surroundings.env.iter().cloned().chain(own).collect();
        let (script, cwd) = (format!("exec {line}"), surroundings.project.join(cwd));
        let started = surroundings.sandbox.spawn_piped(script, cwd, env).await;
        let (mut process, pipes) = started.map_err(|cause| cause.to_string())?;
        let (last_words, (speaker, speaking)) = (Arc::default(), watch::channel(()));
        if let Some(stderr) = process.take_output() {
            tokio::spawn(keep_end(stderr, Arc::clone(&last_words), speaker));
        }
        Ok((Self { process: process.into(), last_words, speaking }, pipes))
    }

    /// How it ended, if it does so within a moment.
    pub async fn ending(&self) -> Option<String> {
        let exit = timeout(EXIT_WAIT, async {
            let _ = self.speaking.clone().changed().await;
            self.process.lock().await.wait().await
        });
        Some(match exit.await.ok()? {
            Ok(Exit::Code(code)) => format!("it ended with exit code {code}"),
            Ok(Exit::Signal(signal)) => format!("it was ended by signal {signal}"),
            Err(cause) => cause.to_string(),
        })
    }

    /// Gives it a moment to end by itself, as it should once its stdin is closed.
    pub async fn end(&self) {
        if timeout(GRACE, self.ending()).await.is_err() {
            self.process.lock().await.kill();
            let _ = timeout(GRACE, self.ending()).await;
        }
    }

    /// Adds the end of what the server wrote to stderr.
    pub fn with_last_words(&self, cause: String) -> String {
        match one_line(&String::from_utf8_lossy(&self.last_words.lock()), LAST_WORDS_BYTES) {
            words if words.is_empty() => cause,
            words => format!("{cause}; its last output: {words}"),
        }
    }
}

async fn keep_end(
    mut stderr: impl AsyncRead + Unpin,
    end: Arc<Mutex<Vec<u8>>>,
    _speaker: watch::Sender<()>,
) {
    let mut chunk = vec![0; 8192];
    while let Ok(read @ 1..) = stderr.read(&mut chunk).await {
        let mut end = end.lock();
        end.extend_from_slice(&chunk[..read]);
        let excess = end.len().saturating_sub(LAST_WORDS_BYTES);
        if excess > 0 {
            // Whole words only: the rest of a key that was cut in two would not be redacted.
            let cut = end[excess..].iter().position(u8::is_ascii_whitespace).unwrap_or(0);
            end.drain(..excess + cut);
        }
    }
}
