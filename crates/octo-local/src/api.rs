//! JSON over HTTP, to one server.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use octo_model::{HttpRequest, HttpResponse, Transport};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::timeout;

/// For questions that a server answers from memory.
const PATIENCE: Duration = Duration::from_secs(5);
pub const MAX_ANSWER_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct Api {
    /// Without a closing slash.
    pub address: String,
    pub transport: Arc<dyn Transport>,
}

pub enum Failure {
    /// Nothing listens, or nothing answers.
    Silent(String),
    Refused(String),
}

impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        let (Failure::Silent(cause) | Failure::Refused(cause)) = failure;
        cause
    }
}

impl Api {
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        let request = self.request(path, None);
        let answer =
            async { self.parse(self.accepted(self.transport.get(request).await).await?).await };
        timeout(PATIENCE, answer).await.map_err(|_| self.silent("no answer"))?
    }

    /// `patience` covers the whole answer.
    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: Value,
        patience: Duration,
    ) -> Result<T, Failure> {
        let answer = async { self.parse(self.stream(path, body).await?).await };
        timeout(patience, answer).await.map_err(|_| self.silent("no answer"))?
    }

    pub async fn stream(&self, path: &str, body: Value) -> Result<HttpResponse, Failure> {
        self.accepted(self.transport.post(self.request(path, Some(body))).await).await
    }

    fn request(&self, path: &str, body: Option<Value>) -> HttpRequest {
        HttpRequest {
            url: format!("{}{path}", self.address),
            headers: vec![("content-type".into(), "application/json".into())],
            body: body.iter().map(|body| body.to_string().into()).collect(),
        }
    }

    async fn accepted(&self, sent: Result<HttpResponse, String>) -> Result<HttpResponse, Failure> {
        let response = sent.map_err(|cause| self.silent(&cause))?;
        let status = response.status;
        if status == 200 {
            return Ok(response);
        }
        let body: Value = self.parse(response).await.unwrap_or_default();
        let words = body["error"].as_str().or(body["error"]["message"].as_str());
        Err(Failure::Refused(words.map_or_else(|| format!("status {status}"), Into::into)))
    }

    async fn parse<T: DeserializeOwned>(&self, mut response: HttpResponse) -> Result<T, Failure> {
        let mut body = Vec::new();
        while body.len() <= MAX_ANSWER_BYTES
            && let Some(chunk) = response.body.next().await
        {
            body.extend_from_slice(&chunk.map_err(|cause| self.silent(&cause))?);
        }
        serde_json::from_slice(&body)
            .map_err(|cause| Failure::Refused(format!("an answer that can't be read ({cause})")))
    }

    fn silent(&self, cause: &str) -> Failure {
        Failure::Silent(format!("{}: {cause}", self.address))
    }
}
