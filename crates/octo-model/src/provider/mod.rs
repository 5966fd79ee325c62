//! Where models are served, and what is known of them.

mod config;
mod keys;
mod local;
mod models;
mod ollama;
mod registry;
mod table;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqwest::Url;

pub use config::{ModelConfig, Prices, Protocol, ProviderConfig};
pub use local::{ANY_LOCAL_MODEL, LocalHost, Serving};
pub(crate) use models::ModelFacts;
pub use ollama::host_url as ollama_url;
pub use registry::Providers;
pub use table::LOCAL;

use crate::exchange::{Gate, Warmups};
use crate::{HttpRequest, ModelError, Transport};

const LONGEST_QUOTE: usize = 600;

pub struct Provider {
    name: String,
    url: Url,
    headers: Vec<(String, String)>,
    secrets: Vec<String>,
    default_model: Option<String>,
    models: Arc<BTreeMap<String, ModelConfig>>,
    ollama: Option<ollama::Windows>,
    pub(crate) local: Option<local::Hosted>,
    pub(crate) protocol: Protocol,
    pub(crate) key_variable: Option<String>,
    pub(crate) stall_timeout: Duration,
    pub(crate) max_retries: u32,
    pub(crate) transport: Arc<dyn Transport>,
    pub(crate) gate: Gate,
    pub(crate) warmups: Warmups,
}

impl Provider {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn default_model(&self) -> Option<&str> {
        self.default_model.as_deref()
    }

    /// The current model of the family `sonnet`, `opus` or `haiku`, on Anthropic only.
    pub fn family_model(&self, alias: &str) -> Option<&str> {
        match (self.name(), alias) {
            (table::ANTHROPIC, "sonnet") => Some("claude-sonnet-5-6"),
            (table::ANTHROPIC, "opus") => Some("claude-opus-5-6"),
            (table::ANTHROPIC, "haiku") => Some("claude-haiku-5-5"),
            _ => None,
        }
    }

    /// On a local server this can change after the model's first reply.
    pub fn context_window(&self, model: &str) -> u64 {
        self.facts(model).window
    }

    /// Where requests go, without the parts of the URL that may hold a secret.
    pub fn address(&self) -> String {
        if let Some(address) = self.local.as_ref().and_then(local::Hosted::address) {
            return address;
        }
        format!("{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }

    pub(crate) fn is_at(&self, host: &str) -> bool {
        self.url.host_str() == Some(host)
    }

    pub(crate) fn facts(&self, model: &str) -> ModelFacts {
        let free = |window: Option<u64>| ModelFacts::free(window.unwrap_or(ollama::ASSUMED_WINDOW));
        let known = match (&self.ollama, &self.local) {
            (Some(_), _) if model.ends_with("cloud") => ModelFacts::UNKNOWN,
            (Some(windows), _) => free(windows.get(model)),
            (_, Some(hosted)) => free(hosted.window(model)),
            _ => ModelFacts::of(model),
        };
        self.models.get(model).map_or(known, |config| known.overridden(config))
    }

    pub(crate) fn reasoning_effort(&self, model: &str) -> Option<&str> {
        self.models.get(model)?.reasoning_effort.as_deref()
    }

    pub(crate) fn request(&self, body: Vec<Bytes>) -> HttpRequest {
        HttpRequest { url: self.url.to_string(), headers: self.headers.clone(), body }
    }

    /// Fails if the prompt just answered is known to have been cut.
    pub(crate) async fn check_prompt_was_whole(
        &self,
        model: &str,
        tokens: u64,
    ) -> Result<(), ModelError> {
        match &self.ollama {
            Some(windows) => windows.check(self, model, tokens).await,
            None => Ok(()),
        }
    }

    /// A server's words, fit to show and store: one short line, with no keys or control characters.
    pub(crate) fn quote(&self, text: &str) -> String {
        let text =
            self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[key]"));
        let words = text
            .split(|c: char| c.is_whitespace() || c.is_control())
            .filter(|word| !word.is_empty());
        let line: String =
            words.flat_map(|word| word.chars().chain([' '])).take(LONGEST_QUOTE).collect();
        line.trim_end_matches([' ', '.']).to_owned()
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} at {}", self.name, self.address())
    }
}
