//! The routes that each give a session one command.

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{MethodRouter, post};
use octo_protocol::{AgentId, Answer, Command, Seq};
use octo_store::SessionInfo;
use serde::Deserialize;

use crate::app::{App, Found};
use crate::error::{Body, Failure, Result};

const MODEL_BYTES: usize = 200;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/sessions/{id}/messages", post(tell_root))
        .route("/sessions/{id}/interrupt", plain(Command::Interrupt))
        .route("/sessions/{id}/resume", plain(Command::Resume))
        .route("/sessions/{id}/compact", plain(Command::Compact))
        .route("/sessions/{id}/background", plain(Command::Promote { agent: None }))
        .route("/sessions/{id}/release", post(release))
        .route("/sessions/{id}/model", post(choose_model))
        .route("/sessions/{id}/questions/{question}", post(answer))
        .route("/sessions/{id}/agents/{agent}/messages", post(tell_child))
        .route("/sessions/{id}/agents/{agent}/kill", on_child(|agent| Command::Kill { agent }))
        .route(
            "/sessions/{id}/agents/{agent}/background",
            on_child(|agent| Command::Promote { agent: Some(agent) }),
        )
}

async fn obey(app: &App, info: &SessionInfo, command: Command) -> Result<StatusCode> {
    app.drivers.send(info, command).await.map(|()| StatusCode::NO_CONTENT)
}

fn plain(command: Command) -> MethodRouter<App> {
    post(move |State(app): State<App>, Found(info): Found| async move {
        obey(&app, &info, command).await
    })
}

async fn release(State(app): State<App>, Found(info): Found) -> Result<StatusCode> {
    app.drivers.hand_over(&info.id).await.map(|()| StatusCode::NO_CONTENT)
}

pub type Child = Path<(String, AgentId)>;

fn on_child(command: fn(AgentId) -> Command) -> MethodRouter<App> {
    post(move |State(app): State<App>, Found(info): Found, Path((_, agent)): Child| async move {
        obey(&app, &info, command(agent)).await
    })
}

#[derive(Deserialize)]
struct Message {
    text: String,
}

async fn tell_root(
    State(app): State<App>,
    Found(info): Found,
    Body(Message { text }): Body<Message>,
) -> Result<StatusCode> {
    super::branches::tell_root(&app, info, text).await.map(|()| StatusCode::NO_CONTENT)
}

async fn tell_child(
    State(app): State<App>,
    Found(info): Found,
    Path((_, agent)): Child,
    Body(Message { text }): Body<Message>,
) -> Result<StatusCode> {
    obey(&app, &info, Command::Send { agent, text }).await
}

#[derive(Deserialize)]
struct Choice {
    provider: Option<String>,
    model: String,
}

async fn choose_model(
    State(app): State<App>,
    Found(info): Found,
    Body(choice): Body<Choice>,
) -> Result<StatusCode> {
    let provider =
        choice.provider.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty());
    obey(&app, &info, Command::SetModel { provider, model: model_id(&choice.model)? }).await
}

pub fn model_id(typed: &str) -> Result<String> {
    match typed.trim() {
        model if (1..=MODEL_BYTES).contains(&model.len()) => Ok(model.into()),
        _ => Err(Failure::bad_request(format!("a model's id has 1 to {MODEL_BYTES} bytes"))),
    }
}

#[derive(Deserialize)]
#[serde(tag = "answer", rename_all = "snake_case")]
enum Verdict {
    Once,
    Always,
    Refuse {
        #[serde(default)]
        reason: String,
    },
}

async fn answer(
    State(app): State<App>,
    Found(info): Found,
    Path((_, question)): Path<(String, Seq)>,
    Body(verdict): Body<Verdict>,
) -> Result<StatusCode> {
    let answer = match verdict {
        Verdict::Once => Answer::Once,
        Verdict::Always => Answer::Always,
        Verdict::Refuse { reason } => Answer::Refuse(reason),
    };
    obey(&app, &info, Command::Answer { question, answer }).await
}
