//! The page's views, as HTML. The script fetches `/ui` plus the address bar's path, and follows
//! the `live` stream of each pane in it.

mod agent_types;
mod branches;
mod conversation;
mod fleet;
mod frame;
mod live;
mod questions;
mod session;
mod sessions;
mod timeline;
mod undo;
mod worktrees;

use axum::Router;

use crate::app::App;
use crate::error::Failure;

pub fn routes() -> Router<App> {
    Router::new()
        .merge(agent_types::routes())
        .merge(branches::routes())
        .merge(conversation::routes())
        .merge(fleet::routes())
        .merge(live::routes())
        .merge(session::routes())
        .merge(sessions::routes())
        .merge(timeline::routes())
        .merge(undo::routes())
        .merge(worktrees::routes())
        .fallback(async || Failure::not_found("there is no such page"))
}
