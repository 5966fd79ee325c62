//! JSON that is written once and then sent by reference, with or without some of its parts.

use std::ops::Range;

use bytes::Bytes;
use serde::Serialize;

pub const CACHE_MARK: &str = r#","cache_control":{"type":"ephemeral"}"#;

pub fn tokens_in(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}

/// What a request can do without, should the provider refuse it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Reasoning,
    Image,
}

#[derive(Clone)]
struct Optional {
    part: Part,
    span: Range<usize>,
    substitute: &'static str,
}

#[derive(Default)]
pub struct Writer {
    json: Vec<u8>,
    optional: Vec<Optional>,
    mark_at: Option<usize>,
}

impl Writer {
    pub fn raw(&mut self, json: &str) -> &mut Self {
        self.json.extend_from_slice(json.as_bytes());
        self
    }

    pub fn raw_if(&mut self, condition: bool, json: &str) -> &mut Self {
        if condition { self.raw(json) } else { self }
    }

    pub fn value(&mut self, value: &(impl Serialize + ?Sized)) -> &mut Self {
        // Strings, numbers and JSON values always serialise, and a vector takes every write.
        let _ = serde_json::to_writer(&mut self.json, value);
        self
    }

    /// A further member of the open object.
    pub fn field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> &mut Self {
        self.raw(",").value(name).raw(":").value(value)
    }

    pub fn separated<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T),
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            write(self.raw_if(index > 0, ","), item);
        }
        self
    }

    /// Writes something that `substitute` replaces in a request that goes without such parts.
    pub fn optional(
        &mut self,
        part: Part,
        substitute: &'static str,
        write: impl FnOnce(&mut Self),
    ) -> &mut Self {
        let start = self.json.len();
        write(self);
        self.optional.push(Optional { part, span: start..self.json.len(), substitute });
        self
    }

    /// The cache mark goes here while this is the newest message. The last such place counts.
    pub fn cache_point(&mut self) -> &mut Self {
        self.mark_at = Some(self.json.len());
        self
    }

    pub fn into_bytes(self) -> Bytes {
        self.json.into_boxed_slice().into()
    }

    pub fn finish(mut self) -> Encoded {
        let optional = std::mem::take(&mut self.optional).into();
        Encoded { optional, mark_at: self.mark_at, json: self.into_bytes() }
    }
}

/// Elements of a request's list of messages, each after a comma.
#[derive(Clone)]
pub struct Encoded {
    json: Bytes,
    optional: Box<[Optional]>,
    mark_at: Option<usize>,
}

impl Encoded {
    pub fn has(&self, part: Part) -> bool {
        self.optional.iter().any(|optional| optional.part == part)
    }

    pub fn takes_cache_mark(&self) -> bool {
        self.mark_at.is_some()
    }

    /// The encoded size of each image.
    pub fn images(&self) -> impl Iterator<Item = usize> {
        self.optional
            .iter()
            .filter(|optional| optional.part == Part::Image)
            .map(|image| image.span.len())
    }

    pub fn text_tokens(&self) -> u64 {
        tokens_in(self.json.len() - self.images().sum::<usize>())
    }

    pub fn emit(&self, body: &mut Vec<Bytes>, omits: impl Fn(Part) -> bool, marked: bool) {
        let omitted = self
            .optional
            .iter()
            .filter(|it| omits(it.part))
            .map(|it| (it.span.clone(), it.substitute));
        let mark = self.mark_at.filter(|_| marked).map(|at| (at..at, CACHE_MARK));
        let mut edits: Vec<_> = omitted.chain(mark).collect();
        edits.sort_by_key(|(span, _)| (span.start, span.end));
        let mut from = 0;
        for (span, substitute) in edits {
            let pieces =
                [self.json.slice(from..span.start), Bytes::from_static(substitute.as_bytes())];
            body.extend(pieces.into_iter().filter(|piece| !piece.is_empty()));
            from = span.end;
        }
        if from < self.json.len() {
            body.push(self.json.slice(from..));
        }
    }
}
