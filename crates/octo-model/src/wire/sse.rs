//! Server-sent events. Unlike the libraries for them, this shows how much it holds, lends each
//! event instead of allocating it, and keeps what is no event, so that a wrong answer can be quoted.

const KEPT_STRAY_BYTES: usize = 4096;

#[derive(Default)]
pub struct EventSplitter {
    line: Vec<u8>,
    data: Vec<u8>,
    after_carriage_return: bool,
    stray: Vec<u8>,
    saw_field: bool,
}

impl EventSplitter {
    /// Calls `handle` with the data of each event that `chunk` completes.
    pub fn feed<E>(
        &mut self,
        mut chunk: &[u8],
        mut handle: impl FnMut(&str) -> Result<(), E>,
    ) -> Result<(), E> {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', chunk) {
            let ends_crlf =
                self.after_carriage_return && end == 0 && chunk[0] == b'\n' && self.line.is_empty();
            self.after_carriage_return = chunk[end] == b'\r';
            self.line.extend_from_slice(&chunk[..end]);
            chunk = &chunk[end + 1..];
            if !self.line.is_empty() {
                self.end_line();
            } else if !ends_crlf {
                let data = String::from_utf8_lossy(self.data.trim_ascii());
                let handled = if data.is_empty() { Ok(()) } else { handle(&data) };
                self.data.clear();
                handled?;
            }
        }
        self.line.extend_from_slice(chunk);
        Ok(())
    }

    /// The size of the event under way.
    pub fn pending(&self) -> usize {
        self.line.len() + self.data.len()
    }

    pub fn is_event_stream(&self) -> bool {
        self.saw_field
    }

    /// The start of the lines that were no part of an event.
    pub fn stray(&self) -> String {
        String::from_utf8_lossy(&self.stray).into_owned()
    }

    fn end_line(&mut self) {
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.saw_field = true;
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if ["event:", "id:", "retry:", ":"]
            .iter()
            .any(|field| line.starts_with(field.as_bytes()))
        {
            self.saw_field = true;
        } else {
            // Older llama.cpp reports errors in a field of its own.
            let line = line.strip_prefix(b"error:").unwrap_or(line);
            self.stray.extend(line.iter().take(KEPT_STRAY_BYTES - self.stray.len()));
        }
        self.line.clear();
    }
}
