//! The provider `local` has no fixed address. Its host finds a server when a request needs one.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::wire::opening;
use crate::{HttpRequest, ModelError};

/// The model id that leaves the choice to the host.
pub const ANY_LOCAL_MODEL: &str = "auto";

pub trait LocalHost: Send + Sync {
    /// Called before every request. An error is for the user, and final.
    fn serve<'a>(&'a self, model: &'a str) -> BoxFuture<'a, Result<Serving, String>>;

    /// A request could not reach its server, so earlier answers may no longer hold.
    fn doubt(&self);
}

/// A server that is ready to run a model with tools.
#[derive(Debug, Clone)]
pub struct Serving {
    /// The server's root, without `/v1`.
    pub address: String,
    /// What the server calls the model.
    pub model: String,
    pub window: u64,
    /// Requests wait here, not at the server, where a long wait would pass for a stall.
    pub slots: Arc<Semaphore>,
}

impl Serving {
    /// Points a request that was written for the id `written_for` at this server and model.
    pub(crate) fn redirect(&self, request: &mut HttpRequest, written_for: &str) {
        request.url = format!("{}/v1/chat/completions", self.address);
        if let Some(head) = request.body.first_mut() {
            *head = head.slice(opening(written_for).into_bytes().len()..);
            request.body.insert(0, opening(&self.model).into_bytes());
        }
    }
}

pub struct Hosted {
    pub host: Arc<dyn LocalHost>,
    windows: Mutex<HashMap<String, u64>>,
    latest_address: Mutex<Option<String>>,
}

impl Hosted {
    pub fn new(host: Arc<dyn LocalHost>) -> Self {
        Self { host, windows: Mutex::default(), latest_address: Mutex::default() }
    }

    pub fn window(&self, model: &str) -> Option<u64> {
        self.windows.lock().get(model).copied()
    }

    pub fn address(&self) -> Option<String> {
        self.latest_address.lock().clone()
    }

    /// Refuses a prompt of about `tokens` that the server might cut without saying so.
    pub async fn serve(&self, model: &str, tokens: u64) -> Result<Serving, ModelError> {
        let serving = self.host.serve(model).await.map_err(ModelError::Other)?;
        let window = serving.window;
        self.windows.lock().insert(model.to_owned(), window);
        *self.latest_address.lock() = Some(serving.address.clone());
        if tokens <= window {
            return Ok(serving);
        }
        let message = format!(
            "{} runs with a window of {window} tokens, and this conversation has about {tokens}. \
             Shorten it, or give the server a larger context length.",
            serving.model
        );
        Err(ModelError::Overflow { message, window: Some(window) })
    }
}
