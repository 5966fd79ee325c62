//! Listing, starting, reading, renaming and deleting sessions.

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use octo_protocol::{AgentId, Command, Item, ItemKind, ModelId, Source, Status, text};
use octo_store::SessionInfo;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::app::{App, Found};
use crate::error::{Body, Failure, Result};
use crate::reading::{Driver, Reading};

const USUAL_LIMIT: u32 = 1_000;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/sessions", get(list).post(create))
        .route("/sessions/{id}", get(show).patch(rename).delete(delete))
        .route("/sessions/{id}/agents/{agent}", get(show_agent))
        .route("/sessions/{id}/timeline", get(timeline))
}

#[derive(Deserialize)]
struct Search {
    #[serde(default)]
    q: String,
    limit: Option<u32>,
}

async fn list(State(app): State<App>, Query(search): Query<Search>) -> Result<Json<Vec<Value>>> {
    app.blocking(move |app| {
        let sessions = app.list(&search.q, search.limit.unwrap_or(USUAL_LIMIT))?;
        Ok(Json(sessions.iter().map(summary).collect()))
    })
    .await
}

pub fn summary(info: &SessionInfo) -> Value {
    let mut summary = json!(info);
    summary["branched_from"] = json!(info.branched_from.as_ref().map(|point| &point.session));
    summary["branched_at"] = json!(info.branched_from.as_ref().map(|point| point.seq));
    summary["busy"] = info.summary.status.is_active().into();
    summary
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Start {
    #[serde(default)]
    cwd: String,
    provider: Option<String>,
    model: Option<String>,
    text: Option<String>,
}

async fn create(
    State(app): State<App>,
    Body(start): Body<Start>,
) -> Result<(StatusCode, Json<Value>)> {
    let Start { cwd, provider, model, text } = start;
    let model = match (provider, model) {
        (None, None) => app.model.clone(),
        (Some(_), None) => return Err(Failure::bad_request("a `provider` needs a `model`")),
        (provider, Some(model)) => ModelId {
            provider: provider.unwrap_or_else(|| app.model.provider.clone()),
            model: super::commands::model_id(&model)?,
        },
    };
    let cwd = app.blocking(move |app| app.folder(&cwd)).await?;
    let info = app.drivers.create(&cwd, model).await?;
    if let Some(text) = text
        && let Err(failure) =
            app.drivers.send(&info, Command::Send { agent: AgentId::ROOT, text }).await
    {
        app.drivers.close(&info.id).await?;
        return Err(failure);
    }
    Ok((StatusCode::CREATED, Json(json!({"id": info.id}))))
}

async fn show(State(app): State<App>, Found(info): Found) -> Result<Json<Value>> {
    app.blocking(|app| {
        let reading = Reading::load(app, info, AgentId::ROOT)?;
        let (roster, mut session) = (&reading.roster, summary(&reading.info));
        // The store's row was read first, and may be older than the log.
        let at_rest = roster.root().map_or(Status::Completed, |root| root.status);
        session["status"] = json!(if roster.is_busy() { Status::Running } else { at_rest });
        session["children"] = roster.children().len().into();
        session["busy"] = roster.is_busy().into();
        session["driven_elsewhere"] = (reading.driver == Driver::Elsewhere).into();
        session["seq"] = roster.seq.into();
        session["usage"] = json!(roster.usage);
        session["root"] = json!(roster.root());
        session["agents"] = json!(roster.children());
        session["questions"] = json!(roster.questions);
        session["jobs"] = json!(roster.jobs);
        Ok(Json(with_messages(session, &reading)))
    })
    .await
}

async fn show_agent(
    State(app): State<App>,
    Found(info): Found,
    Path((_, agent)): Path<(String, AgentId)>,
) -> Result<Json<Value>> {
    app.blocking(move |app| {
        let reading = Reading::load(app, info, agent)?;
        Ok(Json(with_messages(json!(reading.row()), &reading)))
    })
    .await
}

fn with_messages(mut whole: Value, reading: &Reading) -> Value {
    let transcript = &reading.transcript;
    whole["messages"] = transcript.items.iter().enumerate().filter_map(message).collect();
    whole["waiting"] = transcript.waiting.iter().map(|(_, text)| text.as_str()).collect();
    whole
}

/// A message's id is its place in the transcript, which a branch keeps.
fn message((id, item): (usize, &Item)) -> Option<Value> {
    let said =
        |role, text: &str| json!({"id": id, "role": role, "text": text, "at_ms": item.at_ms});
    Some(match &item.kind {
        ItemKind::Input { from: Source::User | Source::Parent, text } => said("user", text),
        ItemKind::Input { text, .. } => said("notice", text),
        ItemKind::Text { text } => said("assistant", text),
        ItemKind::Call(item) => {
            let mut message = said("tool", &text::call(&item.call));
            (message["call"], message["result"]) = (json!(item.call), json!(item.result));
            message
        }
        _ => return None,
    })
}

async fn timeline(State(app): State<App>, Found(info): Found) -> Result<Json<Value>> {
    app.blocking(|app| {
        let reading = Reading::load(app, info, AgentId::ROOT)?;
        let length_ms = reading.timeline.length_ms(reading.now_ms());
        let lanes = reading.roster.everyone().iter().map(|row| {
            json!({"id": row.id, "usage": row.usage, "spans": reading.timeline.spans(row, length_ms)})
        });
        Ok(Json(json!({"length_ms": length_ms, "agents": lanes.collect::<Value>()})))
    })
    .await
}

#[derive(Deserialize)]
struct Title {
    title: String,
}

async fn rename(
    State(app): State<App>,
    Found(info): Found,
    Body(Title { title }): Body<Title>,
) -> Result<StatusCode> {
    if title.trim().is_empty() {
        return Err(Failure::bad_request("the title is empty"));
    } else if app.drivers.blank(&info.id).is_some() {
        return Err(Failure::conflict("a session can be renamed once it has a message"));
    }
    app.blocking(move |app| Ok(app.store.rename(&info, &title)?)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn delete(State(app): State<App>, Found(info): Found) -> Result<StatusCode> {
    app.drivers.close(&info.id).await?;
    app.readings.forget(&info.id);
    app.blocking(move |app| Ok(app.store.delete(&info)?)).await?;
    Ok(StatusCode::NO_CONTENT)
}
