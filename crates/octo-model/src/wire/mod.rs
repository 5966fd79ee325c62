//! The three wire formats: messages to JSON, and streamed events to a reply.

mod chat;
mod dialect;
mod draft;
mod encoded;
mod messages;
mod responses;
mod sse;

use std::borrow::Cow;
use std::ops::Deref;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub use dialect::{Dialect, opening};
pub use draft::{Draft, Ending};
pub use encoded::{Encoded, Part, Writer, tokens_in};
pub use sse::EventSplitter;

use crate::{CallResult, Image, Protocol, Usage};

/// What the model reads in place of an image that its provider refused.
macro_rules! image_left_out {
    ($part_type:literal) => {
        concat!(
            r#"{"type":""#,
            $part_type,
            r#"","text":"(The image is left out: this model did not accept it.)"}"#
        )
    };
}
use image_left_out;

const BREAKPOINT: &str = r#","prompt_cache_breakpoint":{"mode":"explicit"}"#;

/// A block of a past reply, as it is sent back.
pub enum Echo<'a> {
    Text { text: &'a str, opaque: Option<&'a Value> },
    Reasoning { text: &'a str, opaque: &'a Value },
    Call(EchoedCall<'a>),
}

pub struct EchoedCall<'a> {
    id: String,
    name: String,
    /// A valid JSON object.
    arguments: Cow<'a, str>,
    opaque: Option<&'a Value>,
}

impl Echo<'_> {
    pub fn is_reasoning(&self) -> bool {
        matches!(self, Self::Reasoning { .. })
    }
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// Providers refuse blank text.
pub fn or_if_blank<'a>(text: &'a str, substitute: &'a str) -> &'a str {
    if text.trim().is_empty() { substitute } else { text }
}

fn result_text(result: &CallResult) -> &str {
    or_if_blank(&result.text, "(no output)")
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}

/// Why a stream can't be read on.
pub enum StreamError {
    /// The server reported an error, as this JSON.
    Reported(String),
    Malformed(serde_json::Error),
}

impl From<serde_json::Error> for StreamError {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(error)
    }
}

pub trait Decoder: Send {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), StreamError>;
}

pub fn decoder(protocol: Protocol, max_output: Option<u64>) -> Box<dyn Decoder> {
    match protocol {
        Protocol::Messages => Box::<messages::Events>::default(),
        Protocol::Responses => Box::new(responses::Events::new(max_output)),
        Protocol::Chat => Box::<chat::Chunks>::default(),
    }
}

/// A string that is borrowed from its event unless it holds escapes. Null or absent is empty.
#[derive(Default, Deserialize)]
struct Str<'a>(#[serde(borrow)] Option<Borrowed<'a>>);

/// Serde borrows a `Cow` only when it is a field itself.
#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Str<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        self.0.as_ref().map_or("", |text| &text.0)
    }
}

/// Reads a member whose shape depends on the event's type. Unknown events then can't fail to parse.
fn member<'a, T: Deserialize<'a> + Default>(raw: Option<&'a RawValue>) -> serde_json::Result<T> {
    raw.map_or_else(|| Ok(T::default()), |raw| serde_json::from_str(raw.get()))
}

/// Usage as Chat and Responses report it, where the input includes what was cached.
#[derive(Default, Deserialize)]
struct InclusiveUsage {
    prompt_tokens: Option<u64>,
    input_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    output_tokens: Option<u64>,
    prompt_tokens_details: Option<CacheDetails>,
    input_tokens_details: Option<CacheDetails>,
    /// DeepSeek's name.
    prompt_cache_hit_tokens: Option<u64>,
    /// Kimi's name.
    cached_tokens: Option<u64>,
}

#[derive(Default, Deserialize)]
struct CacheDetails {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

impl From<InclusiveUsage> for Usage {
    fn from(usage: InclusiveUsage) -> Self {
        let details =
            usage.prompt_tokens_details.or(usage.input_tokens_details).unwrap_or_default();
        let read = details
            .cached_tokens
            .max(usage.prompt_cache_hit_tokens)
            .max(usage.cached_tokens)
            .unwrap_or(0);
        let written = details.cache_write_tokens.unwrap_or(0);
        let sent = usage.prompt_tokens.max(usage.input_tokens).unwrap_or(0);
        Self {
            input_tokens: sent.saturating_sub(read).saturating_sub(written),
            cache_read_tokens: read,
            cache_write_tokens: written,
            output_tokens: usage.completion_tokens.max(usage.output_tokens).unwrap_or(0),
            cost_usd: None,
        }
    }
}
