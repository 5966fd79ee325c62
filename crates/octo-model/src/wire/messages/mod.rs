//! Anthropic Messages. A thinking block's opaque part is its signature, or its redacted data.

mod decode;
mod encode;

pub use decode::Events;
pub use encode::{assistant, head, results, tool};
