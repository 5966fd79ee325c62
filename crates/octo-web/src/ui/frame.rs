//! One update of a pane.
//!
//! A pane has named regions, each a list of keyed parts. A frame holds the parts that differ from
//! the last one.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use maud::Html;
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Frame {
    regions: Vec<Region>,
    /// The first item that the page may lack or have in an old state.
    pub resume: Option<usize>,
    /// Ends the stream for good.
    pub error: Option<String>,
    #[serde(skip)]
    pub more_at_once: bool,
    #[serde(skip)]
    sent: Sent,
}

#[derive(Serialize)]
struct Region {
    name: &'static str,
    /// All its keys in order. Absent where parts are only ever added at the end.
    keys: Option<Vec<String>>,
    parts: Vec<(String, String)>,
}

/// The keys and hashes of the parts that the page has.
#[derive(Default)]
struct Sent {
    hasher: RandomState,
    regions: HashMap<&'static str, Vec<(String, u64)>>,
}

impl Frame {
    /// Starts the next frame, and remembers what the page has.
    pub fn begin(&mut self) {
        self.regions.clear();
    }

    pub fn has_news(&self) -> bool {
        !self.regions.is_empty() || self.error.is_some()
    }

    /// The region holds these parts and no others.
    pub fn list<K: ToString>(
        &mut self,
        name: &'static str,
        parts: impl IntoIterator<Item = (K, Html)>,
    ) {
        self.compare(name, parts, true);
    }

    pub fn one(&mut self, name: &'static str, part: impl Into<Option<Html>>) {
        self.list(name, part.into().map(|part| (name, part)));
    }

    /// These parts are new or may have changed. The region keeps its others.
    pub fn extend(&mut self, name: &'static str, parts: Vec<(usize, Html)>) {
        self.compare(name, parts, false);
    }

    fn compare<K: ToString>(
        &mut self,
        name: &'static str,
        parts: impl IntoIterator<Item = (K, Html)>,
        whole: bool,
    ) {
        let before = self.sent.regions.remove(name);
        let known: HashMap<_, _> =
            before.iter().flatten().map(|(key, hash)| (key, *hash)).collect();
        let (mut now, mut changed) = (Vec::new(), Vec::new());
        for (key, part) in parts {
            let part = part.into_string();
            let (key, hash) = (key.to_string(), self.sent.hasher.hash_one(&part));
            if known.get(&key) != Some(&hash) {
                changed.push((key.clone(), part));
            }
            now.push((key, hash));
        }
        if !changed.is_empty() || whole && before.as_ref() != Some(&now) {
            let keys = whole.then(|| now.iter().map(|(key, _)| key.clone()).collect());
            self.regions.push(Region { name, keys, parts: changed });
        }
        self.sent.regions.insert(name, now);
    }
}
