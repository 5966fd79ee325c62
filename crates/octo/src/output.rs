//! Writing for the commands that run no agents, and so may block.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use octo_protocol::text::harmless;
use serde::Serialize;

/// One of octo's own remarks, as it appears on stderr.
pub fn remark(text: impl Display) -> String {
    format!("octo: {}\n", harmless(&text.to_string()))
}

/// Writes a remark. With stderr gone there is nobody left to tell of a failure.
pub fn note(text: impl Display) {
    let _ = io::stderr().write_all(remark(text).as_bytes());
}

/// A terminal gets harmless text. A pipe or a file gets it unchanged.
pub fn fit(text: &str, is_terminal: bool) -> Cow<'_, str> {
    if is_terminal { harmless(text) } else { text.into() }
}

pub struct Stdout {
    writer: BufWriter<StdoutLock<'static>>,
    is_terminal: bool,
}

impl Stdout {
    /// Lends stdout to `write`, and flushes it.
    pub fn with<T>(write: impl FnOnce(&mut Self) -> anyhow::Result<T>) -> anyhow::Result<T> {
        let stdout = io::stdout().lock();
        let mut out = Self { is_terminal: stdout.is_terminal(), writer: BufWriter::new(stdout) };
        let value = write(&mut out)?;
        out.writer.flush()?;
        Ok(value)
    }

    /// A line for a person. It is harmless in a pipe too, since a pager may be at its end.
    pub fn line(&mut self, text: impl Display) -> io::Result<()> {
        writeln!(self.writer, "{}", harmless(&text.to_string()))
    }

    /// A line for a program or a file.
    pub fn data(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.writer, "{}", fit(text, self.is_terminal))
    }

    pub fn json(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.data(&serde_json::to_string(value)?)
    }
}
