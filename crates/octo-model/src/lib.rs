//! Messages in, blocks out: wire formats, retries and the rate gate.
//!
//! [`Providers`] resolves a name to a [`Provider`]. A [`Conversation`] holds a history, encoded for
//! that provider, and asks it for the next [`Reply`].

mod conversation;
mod error;
mod exchange;
mod message;
mod provider;
mod transport;
mod wire;

pub use conversation::{Conversation, Progress, ToolUse};
pub use error::{ConfigError, ModelError};
pub use message::*;
pub use provider::{
    ANY_LOCAL_MODEL, LOCAL, LocalHost, ModelConfig, Prices, Protocol, Provider, ProviderConfig,
    Providers, Serving, ollama_url,
};
pub use transport::{
    HttpRequest, HttpResponse, HttpTransport, Transport, client_builder, is_loopback,
};
