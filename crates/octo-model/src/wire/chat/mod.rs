//! Chat Completions, as its many servers speak it. The opaque part of reasoning is the name of the
//! field that it came in, or OpenRouter's list of details; of a call, it is its `extra_content`.

mod decode;
mod encode;
mod think_tags;

pub use decode::Chunks;
pub use encode::{assistant, head, results, tool};
