//! The HTTP API. Each feature brings its own routes.

mod agent_types;
mod branches;
pub mod changes;
mod commands;
mod events;
mod sessions;

use axum::Router;

pub use self::agent_types::{Folder, Resolved, Types};
pub use self::branches::typed;
use crate::app::App;
use crate::error::Failure;

pub fn routes() -> Router<App> {
    Router::new()
        .merge(agent_types::routes())
        .merge(branches::routes())
        .merge(changes::routes())
        .merge(commands::routes())
        .merge(events::routes())
        .merge(sessions::routes())
        .fallback(async || Failure::not_found("the API has no such route"))
}
