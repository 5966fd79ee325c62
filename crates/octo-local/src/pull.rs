//! Has Ollama download a model, and follows its progress.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use crate::User;
use crate::api::{Api, MAX_ANSWER_BYTES};

/// Ollama says nothing while it checks a large file.
const PATIENCE: Duration = Duration::from_secs(900);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    status: String,
    error: Option<String>,
    digest: Option<String>,
    completed: u64,
    total: u64,
}

pub async fn pull(api: &Api, model: &str, user: &dyn User) -> Result<(), String> {
    let silent = |_| "it stopped answering".to_owned();
    let request = api.stream("/api/pull", json!({"model": model}));
    let mut response = timeout(PATIENCE, request).await.map_err(silent)??;
    let (mut pending, mut parts) = (Vec::new(), HashMap::new());
    while pending.len() <= MAX_ANSWER_BYTES
        && let Some(chunk) = timeout(PATIENCE, response.body.next()).await.map_err(silent)?
    {
        pending.extend_from_slice(&chunk?);
        let whole = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        for line in serde_json::Deserializer::from_slice(&pending[..whole]).into_iter() {
            match line.map_err(|cause| cause.to_string())? {
                Line { error: Some(error), .. } => return Err(error),
                Line { status, .. } if status == "success" => return Ok(()),
                Line { digest: Some(digest), completed, total, .. } => {
                    parts.insert(digest, (completed, total));
                    let (done, total) = parts.values().fold((0_u64, 0_u64), |sum, part| {
                        (sum.0.saturating_add(part.0), sum.1.saturating_add(part.1))
                    });
                    user.progress(done, total);
                }
                _ => {}
            }
        }
        pending.drain(..whole);
    }
    Err("the download broke off".into())
}
