//! Keeps provider keys out of what is shown and stored.

use std::borrow::Cow;
use std::cmp::Reverse;

use memchr::memmem::{self, Finder};

pub const MARKER: &str = "[key hidden by octo]";

/// Shorter keys are placeholders such as "ollama", which ordinary text holds too.
pub const SHORTEST: usize = 12;

pub struct Secrets(Vec<Finder<'static>>);

impl Secrets {
    pub fn new(values: &[String]) -> Self {
        let mut values: Vec<_> = values.iter().map(|value| value.trim()).collect();
        values.retain(|value| value.chars().count() >= SHORTEST);
        // One key may hold another.
        values.sort_by_key(|value| Reverse(value.len()));
        Self(values.into_iter().map(|value| Finder::new(value).into_owned()).collect())
    }

    pub fn occur_in(&self, bytes: &[u8]) -> bool {
        self.0.iter().any(|secret| secret.find(bytes).is_some())
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.redact_bytes(text.as_bytes()) {
            Cow::Borrowed(_) => Cow::Borrowed(text),
            Cow::Owned(bytes) => Cow::Owned(String::from_utf8_lossy(&bytes).into_owned()),
        }
    }

    pub fn redact_in_place(&self, text: &mut String) {
        if let Cow::Owned(redacted) = self.redact(text) {
            *text = redacted;
        }
    }

    pub fn redact_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.iter().fold(Cow::Borrowed(bytes), |bytes, secret| {
            let (mut redacted, mut done) = (Vec::new(), 0);
            for start in secret.find_iter(&bytes) {
                redacted.extend_from_slice(&bytes[done..start]);
                redacted.extend_from_slice(MARKER.as_bytes());
                done = start + secret.needle().len();
            }
            if done == 0 {
                return bytes;
            }
            redacted.extend_from_slice(&bytes[done..]);
            Cow::Owned(redacted)
        })
    }

    /// For bytes that were cut from more: redacts them, and says how many at the end of the result
    /// may be the start of a key.
    pub fn redact_open_ended<'a>(&self, bytes: &'a [u8]) -> (Cow<'a, [u8]>, usize) {
        let bytes = self.redact_bytes(bytes);
        let begun = |secret: &Finder| {
            (1..secret.needle().len()).rev().find(|&n| bytes.ends_with(&secret.needle()[..n]))
        };
        let doubtful = self.0.iter().filter_map(begun).max().unwrap_or(0);
        (bytes, doubtful)
    }

    /// Whether writing `new` over `old` would put the marker where a key was.
    pub fn would_be_masked(&self, old: &[u8], new: &[u8]) -> bool {
        let markers = |bytes| memmem::find_iter(bytes, MARKER).count();
        self.occur_in(old) && markers(new) > markers(old)
    }
}
