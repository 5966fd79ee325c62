//! The list of sessions, and the page that starts one.

use std::collections::BTreeSet;

use axum::Router;
use axum::extract::{Query, State};
use axum::routing::get;
use maud::{Html, html};
use octo_protocol::{Status, text};
use octo_store::SessionInfo;
use serde::Deserialize;

use super::session::drawer_button;
use crate::app::App;
use crate::error::Result;
use crate::render::icon::Icon;
use crate::render::{self, mark};

const MOST_LISTED: u32 = 200;

pub fn routes() -> Router<App> {
    Router::new().route("/new", get(start)).route("/sessions", get(list))
}

#[derive(Deserialize)]
struct Search {
    q: String,
}

async fn list(State(app): State<App>, Query(Search { q }): Query<Search>) -> Result<Html> {
    app.blocking(move |app| {
        let sessions = app.list(&q, MOST_LISTED)?;
        Ok(html! {
            @for info in &sessions { (row(info, asks(app, info))) }
            @match sessions.len() as u32 {
                0 if q.is_empty() => p.empty { "No sessions yet." },
                0 => p.empty { "No session matches." },
                MOST_LISTED => p.empty { "Search to find older sessions." },
                _ => {}
            }
        })
    })
    .await
}

fn asks(app: &App, info: &SessionInfo) -> bool {
    app.drivers.get(&info.id).is_some_and(|held| !held.present.borrow().roster.questions.is_empty())
}

fn row(info: &SessionInfo, asks: bool) -> Html {
    let summary = &info.summary;
    html! {
        a.session href={"/s/" (info.id)} data-session=(info.id) title=(info.title) {
            span.name {
                @if info.branched_from.is_some() { (Icon::Branch) }
                span { (render::title(info)) }
                @if asks {
                    span.mark.incomplete role="img" aria-label="needs your approval" { (Icon::Shield) }
                } @else if summary.status != Status::Completed { (mark(summary.status)) }
            }
            span.facts {
                span { (render::folder_name(info)) }
                span { (text::age(info.updated_ms)) }
                @if summary.children > 0 { span { (text::count(summary.children as usize, "agent")) } }
            }
        }
    }
}

async fn start(State(app): State<App>) -> Result<Html> {
    let recent = app.blocking(|app| app.list("", MOST_LISTED)).await?;
    let greeting = app.host.greeting();
    let folders: BTreeSet<_> = recent.iter().map(|info| &info.cwd).collect();
    Ok(html! {
        section.pane {
            header.top.bare { (drawer_button()) }
            form.start data-call="POST /api/sessions" data-then="open" {
                h1 { "New session" }
                p { (greeting.note) }
                div.composer {
                    textarea name="text" aria-label="Message" data-draft="new" required autofocus
                        placeholder="Map this repository with three explore agents, then…" { (greeting.draft) }
                    button.primary aria-label="Send" { (Icon::Send) }
                }
                div.fields {
                    label { "Folder" input name="cwd" list="folders" value=(app.cwd.display()) spellcheck="false" required; }
                    label { "Model" input name="model" value=(app.model.model) spellcheck="false" required; }
                }
                datalist #folders { @for folder in folders { option value=(folder) {} } }
            }
        }
    })
}
