//! Notices an agent that goes round in circles.
//!
//! A call that gives the same result again counts only while nothing new happens in between. So
//! `cargo test` after each of ten different edits is work, and A, B, A, B, A, B is a loop.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use octo_protocol::{Call, CallResult};

use crate::delegation;

const WARN_AT: u32 = 3;
const STOP_AT: u32 = 6;

#[derive(Default)]
pub struct Repetition {
    seen: HashSet<u64>,
    /// How many rounds have held each pair of call and result, since the last new pair.
    counts: HashMap<u64, u32>,
    most: u32,
    due_warning: bool,
}

impl Repetition {
    pub fn add_round<'a>(&mut self, pairs: impl Iterator<Item = (&'a Call, &'a CallResult)>) {
        let pairs: HashSet<u64> = pairs.map(|(call, result)| fingerprint(call, result)).collect();
        if !pairs.is_subset(&self.seen) {
            self.counts.clear();
            self.most = 0;
        }
        let before = self.most;
        for pair in pairs {
            self.seen.insert(pair);
            let count = self.counts.entry(pair).or_default();
            *count += 1;
            self.most = self.most.max(*count);
        }
        self.due_warning = before < WARN_AT && self.most >= WARN_AT;
    }

    pub fn deserves_warning(&self) -> bool {
        self.due_warning
    }

    pub fn is_hopeless(&self) -> bool {
        self.most >= STOP_AT
    }
}

fn fingerprint(call: &Call, result: &CallResult) -> u64 {
    let mut hasher = DefaultHasher::new();
    // A status holds times and counts, so it would never be the same twice.
    let text = (!delegation::polls(&call.name)).then_some(&result.text);
    (&call.name, &call.arguments, text, result.image.as_ref().map(|image| &image.base64))
        .hash(&mut hasher);
    hasher.finish()
}
