//! Changes to files: children's worktrees, undo and redo.

use std::hash::{BuildHasher, RandomState};
use std::path::{self, PathBuf};
use std::sync::LazyLock;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use octo_engine::{EngineError, Session, snapshots_of, worktree_name};
use octo_protocol::{AgentId, AgentRow, Command, text};
use octo_store::SessionInfo;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::commands::Child;
use crate::app::{App, Found};
use crate::error::{Body, Failure, Result};
use crate::reading::Reading;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/sessions/{id}/worktrees", get(list))
        .route("/sessions/{id}/agents/{agent}/diff", get(diff))
        .route("/sessions/{id}/agents/{agent}/apply", close(|agent| Command::Apply { agent }))
        .route("/sessions/{id}/agents/{agent}/discard", close(|agent| Command::Discard { agent }))
        .route("/sessions/{id}/undo", reverse(false))
        .route("/sessions/{id}/redo", reverse(true))
}

async fn list(State(app): State<App>, Found(info): Found) -> Result<Json<Vec<AgentRow>>> {
    app.blocking(|app| {
        let reading = Reading::load(app, info, AgentId::ROOT)?;
        let children = reading.roster.children().iter();
        Ok(Json(children.filter(|row| text::unapplied(row).is_some()).cloned().collect()))
    })
    .await
}

/// Read from the disk, so that looking does not take the session. Blocks.
pub fn patch(app: &App, info: &SessionInfo, agent: AgentId) -> Result<String> {
    let places = app.host.settings(path::Path::new(&info.cwd), None)?.places;
    let worktree = snapshots_of(&places).worktree(&worktree_name(&info.id, agent));
    let gone = || Failure::not_found(format!("{agent} has no worktree, or no longer has one"));
    worktree.ok_or_else(gone)?.diff().map_err(|error| Failure::conflict(error.to_string()))
}

async fn diff(
    State(app): State<App>,
    Found(info): Found,
    Path((_, agent)): Child,
) -> Result<Json<Value>> {
    let diff = app.blocking(move |app| patch(app, &info, agent)).await?;
    Ok(Json(json!({"fingerprint": fingerprint(&diff), "diff": diff})))
}

/// Keyed anew at each start, so that no child can write two patches that share one.
pub fn fingerprint(patch: &str) -> String {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    format!("{:016x}", KEY.hash_one(patch))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Seen {
    /// Of the patch that the user decided on. A follow-up may have changed the worktree since.
    pub fingerprint: Option<String>,
}

fn close(command: fn(AgentId) -> Command) -> MethodRouter<App> {
    post(
        move |State(app): State<App>,
              Found(info): Found,
              Path((_, agent)): Child,
              Body(seen): Body<Seen>| async move {
            let work = move |session: Session| async move {
                if let Some(seen) = seen.fingerprint
                    && seen != fingerprint(&session.worktree_diff(agent).await?)
                {
                    let why = format!(
                        "the work of {agent} has changed since it was shown. Review it again"
                    );
                    return Err(EngineError::Rejected(why));
                }
                session.send(command(agent)).await
            };
            app.drivers.drive(&info, work).await.map(|()| StatusCode::NO_CONTENT)
        },
    )
}

#[derive(Serialize)]
pub struct Undone {
    pub label: String,
    pub restored: Vec<String>,
    pub removed: Vec<String>,
    pub left_alone: Vec<String>,
    #[serde(skip)]
    pub changed_files: bool,
}

pub async fn undo(app: &App, info: &SessionInfo, redo: bool) -> Result<Undone> {
    let undone =
        app.drivers.drive(info, move |session| async move { session.undo(redo).await }).await?;
    let names = |paths: &[PathBuf]| paths.iter().map(|path| path.display().to_string()).collect();
    Ok(Undone {
        restored: names(&undone.restored),
        removed: names(&undone.removed),
        left_alone: names(&undone.left_alone),
        changed_files: undone.changed_files(),
        label: undone.label,
    })
}

fn reverse(redo: bool) -> MethodRouter<App> {
    post(move |State(app): State<App>, Found(info): Found| async move {
        undo(&app, &info, redo).await.map(Json)
    })
}
