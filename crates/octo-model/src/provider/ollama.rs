//! Ollama cuts a prompt that is too long without an error, so octo has to know its real window.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;

use super::Provider;
use crate::ModelError;

/// Used until the server has loaded the model and can tell.
pub const ASSUMED_WINDOW: u64 = 32_768;

/// The window that the server runs each model with.
#[derive(Default)]
pub struct Windows(Mutex<HashMap<String, u64>>);

#[derive(Deserialize)]
struct Loaded {
    models: Vec<LoadedModel>,
}

#[derive(Deserialize)]
struct LoadedModel {
    name: String,
    context_length: u64,
}

impl Windows {
    pub fn get(&self, model: &str) -> Option<u64> {
        self.0.lock().get(&tagged(model)).copied()
    }

    /// Fails if the server had to cut a prompt of about `tokens` that it has just answered.
    pub async fn check(
        &self,
        provider: &Provider,
        model: &str,
        tokens: u64,
    ) -> Result<(), ModelError> {
        // Asking again before failing notices a server that was restarted with a larger window.
        if self.get(model).is_none_or(|window| tokens > window)
            && let Ok(Some(loaded)) =
                tokio::time::timeout(Duration::from_secs(2), loaded(provider)).await
        {
            self.0
                .lock()
                .extend(loaded.models.into_iter().map(|it| (tagged(&it.name), it.context_length)));
        }
        let Some(window) = self.get(model).filter(|window| tokens > *window) else { return Ok(()) };
        let message = format!(
            "Ollama runs {model} with a window of {window} tokens and cut this conversation of about {tokens}. \
             Restart Ollama with a larger OLLAMA_CONTEXT_LENGTH, such as {ASSUMED_WINDOW}."
        );
        Err(ModelError::Overflow { message, window: Some(window) })
    }
}

async fn loaded(provider: &Provider) -> Option<Loaded> {
    let mut request = provider.request(Vec::new());
    request.url = format!("{}/api/ps", request.url.rsplit_once("/v1/")?.0);
    serde_json::from_str(&provider.transport.get(request).await.ok()?.short_body().await).ok()
}

fn tagged(model: &str) -> String {
    format!("{model}{}", if model.contains(':') { "" } else { ":latest" }).to_lowercase()
}

/// `OLLAMA_HOST` may leave out the scheme and the port.
pub fn host_url(host: &str) -> String {
    let has_port = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    match host {
        _ if host.contains("://") => host.to_owned(),
        _ if host.starts_with(':') => format!("http://localhost{host}"),
        _ if has_port => format!("http://{host}"),
        _ => format!("http://{host}:11434"),
    }
}
