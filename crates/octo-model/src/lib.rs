//! Messages in, blocks out: wire formats, retries and the rate gate.

mod message;

pub use message::*;
