//! A server on loopback, in a scratch home.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use octo_catalog::Places;
use octo_engine::{EngineError, Session, Settings};
use octo_model::Providers;
use octo_protocol::ModelId;
use octo_store::Store;
use octo_testkit::{Scratch, ScriptedModel};
use octo_web::{Host, Server};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

pub const ROOT: &str = "ROOT-TASK";
pub const KEY: &str = "scripted-model-key";
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct World {
    pub model: ScriptedModel,
    pub scratch: Scratch,
    pub store: Store,
    pub origin: String,
    pub token: String,
    client: Client,
    host: Scripted,
}

#[derive(Clone)]
struct Scripted {
    home: PathBuf,
    providers: Arc<Providers>,
}

impl Host for Scripted {
    fn settings(&self, cwd: &Path, _: Option<&str>) -> Result<Settings, EngineError> {
        Ok(Settings {
            places: Places::discover(cwd, &self.home, None).unwrap(),
            providers: self.providers.clone(),
            tools: octo_tools::Settings {
                secrets: self.providers.keys(),
                ..octo_tools::Settings::new(Arc::new(octo_sandbox::Sandbox::new()))
            },
            aliases: BTreeMap::new(),
            max_sub_agents: 16,
            token_budget: None,
            attended: true,
        })
    }
}

impl World {
    pub async fn new() -> Self {
        #[allow(deprecated, reason = "the client needs a provider, though it speaks no TLS here")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let (model, scratch) = (ScriptedModel::new(), Scratch::new());
        let keys = HashMap::from([("ANTHROPIC_API_KEY".into(), KEY.into())]);
        let providers = Providers::new(keys, BTreeMap::new(), BTreeMap::new(), model.transport());
        let host = Scripted { home: scratch.home.clone(), providers: Arc::new(providers) };
        let store = Store::open(&scratch.home.join(".octo")).unwrap();
        let id = model_id();
        let server =
            Server::bind(host.clone(), store.clone(), id, scratch.project.clone(), Some(0));
        let server = server.await.unwrap();
        let url = server.url();
        let (origin, token) = url.split_once("/?token=").unwrap();
        tokio::spawn(server.run(std::future::pending()));
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        let client = client.timeout(PATIENCE).build().unwrap();
        Self { model, scratch, store, origin: origin.into(), token: token.into(), client, host }
    }

    /// A session that the server does not drive.
    pub async fn foreign_session(&self) -> Session {
        let settings = self.host.settings(&self.scratch.project, None).unwrap();
        Session::create(settings, &self.store, model_id()).await.unwrap()
    }

    pub fn stranger(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.origin))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.stranger(method, &format!("/api/{path}")).bearer_auth(&self.token)
    }

    pub async fn call(&self, method: Method, path: &str, body: Value) -> (u16, Value) {
        answer(self.request(method, path).body(body.to_string())).await
    }

    pub async fn get(&self, path: &str) -> Value {
        ok(answer(self.request(Method::GET, path)).await)
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        ok(self.call(Method::POST, path, body).await)
    }

    /// Posts to a route that makes a session, and gives that session's path.
    pub async fn make(&self, path: &str, body: Value) -> String {
        format!("sessions/{}", self.post(path, body).await["id"].as_str().unwrap())
    }

    pub async fn start(&self) -> String {
        self.make("sessions", json!({"text": ROOT})).await
    }

    /// The session once it is at rest.
    pub async fn settled(&self, session: &str) -> Value {
        let rest = async {
            loop {
                match self.get(session).await {
                    state if state["busy"] == false => return state,
                    _ => tokio::time::sleep(Duration::from_millis(10)).await,
                }
            }
        };
        tokio::time::timeout(PATIENCE, rest).await.unwrap()
    }

    pub async fn turn(&self, session: &str, text: &str) -> Value {
        self.post(&format!("{session}/messages"), json!({"text": text})).await;
        self.settled(session).await
    }
}

fn model_id() -> ModelId {
    ModelId { provider: "anthropic".into(), model: "large".into() }
}

pub async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    (status, serde_json::from_slice(&response.bytes().await.unwrap()).unwrap_or_default())
}

fn ok((status, body): (u16, Value)) -> Value {
    assert!(status < 300, "{status}: {body}");
    body
}

pub fn texts(state: &Value) -> Vec<&str> {
    state["messages"].as_array().unwrap().iter().map(|it| it["text"].as_str().unwrap()).collect()
}
