//! Changes to files: children's worktrees, undo and redo.

use std::path::{self, PathBuf};

use axum::extract::{Path, State};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use octo_engine::{snapshots_of, worktree_name};
use octo_protocol::{AgentId, AgentRow, Command, Roster, WorktreeState};
use octo_store::SessionInfo;
use serde::Serialize;
use serde_json::{Value, json};

use super::commands::on_child;
use crate::app::{App, Found};
use crate::error::{Failure, Result};
use crate::reading::Reading;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/sessions/{id}/worktrees", get(list))
        .route("/sessions/{id}/agents/{agent}/diff", get(diff))
        .route("/sessions/{id}/agents/{agent}/apply", on_child(|agent| Command::Apply { agent }))
        .route(
            "/sessions/{id}/agents/{agent}/discard",
            on_child(|agent| Command::Discard { agent }),
        )
        .route("/sessions/{id}/undo", reverse(false))
        .route("/sessions/{id}/redo", reverse(true))
}

/// Whether the child has stopped, and left a worktree that is neither applied nor discarded.
pub fn is_unapplied(row: &AgentRow) -> bool {
    !row.status.is_active() && row.worktree.as_ref().is_some_and(WorktreeState::exists)
}

pub fn unapplied(roster: &Roster) -> impl Iterator<Item = &AgentRow> {
    roster.children().iter().filter(|row| is_unapplied(row))
}

async fn list(State(app): State<App>, Found(info): Found) -> Result<Json<Vec<AgentRow>>> {
    app.blocking(|app| {
        let reading = Reading::load(app, info, AgentId::ROOT)?;
        Ok(Json(unapplied(&reading.roster).cloned().collect()))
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
    Path((_, agent)): Path<(String, AgentId)>,
) -> Result<Json<Value>> {
    app.blocking(move |app| Ok(Json(json!({"diff": patch(app, &info, agent)?})))).await
}

#[derive(Serialize)]
pub struct Undone {
    pub label: String,
    pub restored: Vec<String>,
    pub removed: Vec<String>,
    pub left_alone: Vec<String>,
}

pub async fn undo(app: &App, info: &SessionInfo, redo: bool) -> Result<Undone> {
    let undone =
        app.drivers.drive(info, move |session| async move { session.undo(redo).await }).await?;
    let names = |paths: &[PathBuf]| paths.iter().map(|path| path.display().to_string()).collect();
    Ok(Undone {
        restored: names(&undone.restored),
        removed: names(&undone.removed),
        left_alone: names(&undone.left_alone),
        label: undone.label,
    })
}

fn reverse(redo: bool) -> MethodRouter<App> {
    post(move |State(app): State<App>, Found(info): Found| async move {
        undo(&app, &info, redo).await.map(Json)
    })
}
