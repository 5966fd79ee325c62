//! Branching a session from a message.

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use octo_protocol::{AgentId, Command, Item, ItemKind, Seq, Source};
use octo_store::SessionInfo;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::app::{App, Found};
use crate::error::{Body, Failure, Result};
use crate::reading::Reading;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/sessions/{id}/branch", post(branch))
        .route("/sessions/{id}/family", get(family))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Point {
    message_id: usize,
    /// Takes the place of the user's message.
    text: Option<String>,
}

async fn branch(
    State(app): State<App>,
    Found(source): Found,
    Body(point): Body<Point>,
) -> Result<(StatusCode, Json<Value>)> {
    let (branch, text) = app
        .blocking(move |app| {
            let (up_to, text) = cut(&*Reading::load(app, source.clone(), AgentId::ROOT)?, point)?;
            Ok((octo_engine::branch(&app.store, &source, up_to)?, text))
        })
        .await?;
    if let Some(text) = text
        && let Err(failure) = tell_root(&app, branch.clone(), text).await
    {
        app.drivers.close(&branch.id).await?;
        app.blocking(move |app| Ok(app.store.delete(&branch)?)).await?;
        return Err(failure);
    }
    Ok((StatusCode::CREATED, Json(json!({"id": branch.id}))))
}

/// The last entry to copy, and what to send then.
fn cut(reading: &Reading, point: Point) -> Result<(Seq, Option<String>)> {
    let item = reading.message(point.message_id)?;
    let Some(edited) = point.text else {
        return Ok((reading.links(item).ended.unwrap_or(item.seq), None));
    };
    if typed(item).is_none() {
        return Err(Failure::bad_request("only a message of the user's can be given a new `text`"));
    }
    // Messages that waited for one round share an entry, and the earlier ones must not be lost.
    let earlier = &reading.transcript.items[..point.message_id];
    let same_round = earlier.iter().filter(|earlier| earlier.seq == item.seq);
    let texts: Vec<&str> = same_round.filter_map(typed).chain([edited.as_str()]).collect();
    Ok((item.seq - 1, Some(texts.join("\n\n"))))
}

pub fn typed(item: &Item) -> Option<&str> {
    match &item.kind {
        ItemKind::Input { from: Source::User, text } => Some(text),
        _ => None,
    }
}

/// A branch bears its source's title only until its own first message tells it apart.
pub async fn tell_root(app: &App, info: SessionInfo, text: String) -> Result<()> {
    app.drivers.send(&info, Command::Send { agent: AgentId::ROOT, text }).await?;
    if info.branched_from.is_none() {
        return Ok(());
    }
    app.blocking(move |app| {
        let family = app.store.family(&info)?;
        let mut elders = family.iter().take_while(|member| member.id != info.id);
        if elders.any(|elder| elder.title == info.title) {
            // As it was stored, which is without any key in it.
            let transcript = &Reading::load(app, info.clone(), AgentId::ROOT)?.transcript;
            let waiting = transcript.waiting.last().map(|(_, text)| text.as_str());
            let said = waiting.or_else(|| transcript.items.iter().rev().find_map(typed));
            app.store.rename(&info, said.unwrap_or(&info.title))?;
        }
        Ok(())
    })
    .await
}

async fn family(State(app): State<App>, Found(info): Found) -> Result<Json<Vec<Value>>> {
    let family = app.blocking(move |app| Ok(app.store.family(&info)?)).await?;
    Ok(Json(family.iter().map(super::sessions::summary).collect()))
}
