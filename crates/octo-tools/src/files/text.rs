//! A file's text, apart from the byte order mark that it is stored with.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};

/// The encoding that a file's byte order mark names, if it has one.
#[derive(Clone, Copy, Default)]
pub struct Mark(Option<&'static Encoding>);

impl Mark {
    /// UTF-16 becomes UTF-8. All else keeps its bytes, so that invalid ones survive an edit.
    pub fn strip(bytes: &[u8]) -> (Self, Cow<'_, [u8]>) {
        let Some((encoding, length)) = Encoding::for_bom(bytes) else {
            return (Self(None), bytes.into());
        };
        let body = &bytes[length..];
        if encoding == UTF_8 {
            return (Self(Some(encoding)), body.into());
        }
        match encoding.decode_without_bom_handling_and_without_replacement(body) {
            Some(text) => (Self(Some(encoding)), text.into_owned().into_bytes().into()),
            None => (Self(None), bytes.into()),
        }
    }

    pub fn restore(self, text: &[u8]) -> Vec<u8> {
        const BOM: &[u8] = "\u{feff}".as_bytes();
        let Some(encoding) = self.0 else { return text.to_vec() };
        let marked = [BOM, text.strip_prefix(BOM).unwrap_or(text)].concat();
        if encoding == UTF_8 {
            return marked;
        }
        let order = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        String::from_utf8_lossy(&marked).encode_utf16().flat_map(order).collect()
    }
}

/// Git's test: a NUL near the start.
pub fn is_binary(text: &[u8]) -> bool {
    text[..text.len().min(8000)].contains(&0)
}

pub fn is_utf8(text: &[u8]) -> bool {
    str::from_utf8(text).is_ok()
}

pub fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

pub fn with_crlf(text: &str) -> String {
    with_lf(text).replace('\n', "\r\n")
}
