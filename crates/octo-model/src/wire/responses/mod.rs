//! OpenAI Responses, with nothing stored on the server. The opaque part of reasoning is its whole
//! item; of text or a call, it is the members of the item that the block does not hold itself.

mod decode;
mod encode;

pub use decode::Events;
pub use encode::{assistant, head, results, tool};
