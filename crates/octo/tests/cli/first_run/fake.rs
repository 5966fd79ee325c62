//! Stand-ins for local servers and their programs. The scripted model writes their replies.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures_util::TryStreamExt;
use octo_model::HttpRequest;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::process::Command;
use tokio::task::JoinHandle;

use crate::world::{OCTO, World};

pub struct Fake {
    pub address: String,
    /// Each path asked for, with its body.
    asked: Arc<Mutex<Vec<(String, Value)>>>,
    dead: Arc<AtomicBool>,
    serving: JoinHandle<()>,
}

impl Fake {
    async fn start(
        world: &World,
        answer: impl FnMut(&str, &Value) -> Option<String> + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let asked = Arc::<Mutex<Vec<_>>>::default();
        let (log, model, answer) =
            (asked.clone(), world.model.transport(), Arc::new(Mutex::new(answer)));
        let dead = Arc::<AtomicBool>::default();
        let is_dead = dead.clone();
        let app = Router::new().fallback(async move |uri: Uri, body: Bytes| {
            if is_dead.load(Ordering::Relaxed) {
                // Ends the connection's task, and with it the connection.
                std::panic::resume_unwind(Box::new(()));
            }
            let json: Value = serde_json::from_slice(&body).unwrap_or_default();
            log.lock().unwrap().push((uri.path().to_owned(), json.clone()));
            if uri.path() != "/v1/chat/completions" {
                let answer = answer.lock().unwrap()(uri.path(), &json);
                return answer.ok_or(StatusCode::NOT_FOUND).into_response();
            }
            let request = HttpRequest { url: uri.to_string(), headers: vec![], body: vec![body] };
            let reply = model.post(request).await.unwrap().body.map_err(std::io::Error::other);
            Response::new(Body::from_stream(reply))
        });
        let serving = tokio::spawn(async { axum::serve(listener, app).await.unwrap() });
        Self { address, asked, dead, serving }
    }

    /// A server that knows one path.
    pub async fn answering(world: &World, path: &'static str, answer: Value) -> Self {
        Self::start(world, move |asked, _| (asked == path).then(|| answer.to_string())).await
    }

    pub async fn llama_cpp(world: &World, window: u64, tools: bool) -> Self {
        let properties = json!({
            "default_generation_settings": {"n_ctx": window},
            "model_path": "/models/coder.gguf",
            "total_slots": 1,
            "chat_template_caps": {"supports_tools": tools},
        });
        Self::answering(world, "/props", properties).await
    }

    /// A model's name says what it is: `plain` has no tools, `cloud` is remote, `broken` fails to
    /// pull, `short` was trained for a small window, and `huge` fails to load.
    pub async fn ollama(world: &World, window: u64, models: &[&str]) -> Self {
        let mut models: BTreeMap<_, _> = models.iter().map(|it| (it.to_string(), window)).collect();
        Self::start(world, move |path, body| {
            let name = body["model"].as_str().unwrap_or_default().to_owned();
            let answer = match path {
                "/api/tags" | "/api/ps" => {
                    let entry = |(name, window): (&String, &u64)| {
                        let remote = name.contains("cloud").then_some("https://cloud.invalid");
                        json!({"name": name, "context_length": window, "remote_host": remote})
                    };
                    json!({"models": models.iter().map(entry).collect::<Vec<_>>()})
                }
                "/api/show" if name.contains("plain") => json!({"capabilities": ["completion"]}),
                "/api/show" if name.contains("short") => {
                    let info = json!({"general.architecture": "a", "a.context_length": 4096});
                    json!({"capabilities": ["tools"], "model_info": info})
                }
                "/api/generate" if name.contains("huge") => return None,
                "/api/show" => json!({"capabilities": ["completion", "tools"]}),
                "/api/generate" => json!({"done": true}),
                "/api/create" => {
                    models.insert(name, body["parameters"]["num_ctx"].as_u64()?);
                    json!({"status": "success"})
                }
                "/api/pull" if name.contains("broken") => json!({"error": "file does not exist"}),
                "/api/pull" => {
                    models.insert(name, window);
                    let part = |done: u64| json!({"digest": "a", "total": 2_000_000_000, "completed": done});
                    let (half, all) = (part(1_000_000_000), part(2_000_000_000));
                    return Some(format!("{half}\n{all}\n{}\n", json!({"status": "success"})));
                }
                _ => return None,
            };
            Some(format!("{answer}\n"))
        })
        .await
    }

    /// From now on every request loses its connection. The port stays the test's own.
    pub fn die(&self) {
        self.dead.store(true, Ordering::Relaxed);
    }

    pub fn asked(&self, path: &str) -> Vec<Value> {
        let asked = self.asked.lock().unwrap();
        asked.iter().filter(|(it, _)| it == path).map(|(_, body)| body.clone()).collect()
    }

    /// An `ollama` that notes its environment in `served`, announces this server, and has a child.
    pub fn program(&self, world: &World, name: &str) -> PathBuf {
        let root = world.scratch.root.display();
        let script = format!(
            "PATH=/bin:/usr/bin; cd {root}; env >> served\n\
             echo 'level=INFO msg=\"Listening on {} (version 0.24.0)\"' >&2\n\
             sleep 987 & wait",
            self.address
        );
        program(world, name, &script)
    }
}

impl Drop for Fake {
    fn drop(&mut self) {
        self.serving.abort();
    }
}

/// Writes a shell script to the scratch folder's `bin`.
pub fn program(world: &World, name: &str, script: &str) -> PathBuf {
    let path = world.scratch.root.join("bin").join(name);
    world.scratch.write(&path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
    path
}

/// octo with no key, for which only these servers run.
pub fn octo_among(world: &World, servers: &[&Fake], arguments: &[&str]) -> Command {
    let mut octo = world.keyless(OCTO);
    let addresses: Vec<_> = servers.iter().map(|server| server.address.as_str()).collect();
    if !servers.is_empty() {
        octo.env("OCTO_LOCAL_SERVERS", addresses.join(","));
    }
    octo.args(arguments);
    octo
}
