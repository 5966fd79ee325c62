//! The agent types that a folder's sessions can use.

use std::path::PathBuf;

use axum::extract::{Query, State};
use axum::routing::get;
use axum::{Json, Router};
use octo_catalog::{AgentType, Catalog, Problem, ToolGrant};
use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::error::Result;

pub fn routes() -> Router<App> {
    Router::new().route("/agent-types", get(list))
}

#[derive(Deserialize)]
pub struct Folder {
    #[serde(default)]
    pub cwd: String,
}

#[derive(Serialize)]
pub struct Types {
    pub cwd: PathBuf,
    pub types: Vec<Resolved>,
    pub problems: Vec<Problem>,
}

#[derive(Serialize)]
pub struct Resolved {
    #[serde(flatten)]
    pub kind: AgentType,
    /// What a child of this type is given here, and the scoped uses that are taken away.
    pub allowed: Vec<String>,
    pub denied: Vec<String>,
}

impl Types {
    /// Blocks.
    pub fn of(app: &App, folder: &Folder) -> Result<Self> {
        let cwd = app.folder(&folder.cwd)?;
        let settings = app.host.settings(&cwd, None)?;
        let listing = Catalog::new(settings.places.clone()).list();
        let written = |grants: &[ToolGrant]| grants.iter().map(ToString::to_string).collect();
        let types = listing.types.into_iter().map(|kind| {
            let power = octo_engine::tools_of(&settings.tools, &settings.places, &kind);
            Resolved { kind, allowed: written(&power.allowed), denied: written(&power.denied) }
        });
        Ok(Self { cwd, types: types.collect(), problems: listing.problems })
    }
}

async fn list(State(app): State<App>, Query(folder): Query<Folder>) -> Result<Json<Types>> {
    app.blocking(move |app| Types::of(app, &folder)).await.map(Json)
}
