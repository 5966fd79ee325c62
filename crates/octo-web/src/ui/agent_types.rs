//! The agent types of a folder, and the files that did not load.

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use maud::{Html, html};
use octo_catalog::Problem;
use octo_protocol::text::{self, harmless};

use super::session::drawer_button;
use crate::api::{Folder, Resolved, Types};
use crate::app::{App, Found};
use crate::error::Result;
use crate::render::icon::Icon;
use crate::render::{banner, items};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/types", get(async |State(app): State<App>| page(&app, String::new()).await))
        .route(
            "/s/{id}/types",
            get(async |State(app): State<App>, Found(info): Found| page(&app, info.cwd).await),
        )
}

async fn page(app: &App, cwd: String) -> Result<Html> {
    app.blocking(|app| {
        let Types { cwd, types, problems } = Types::of(app, &Folder { cwd })?;
        Ok(html! {
            section.pane {
                header.top.ruled {
                    (drawer_button())
                    div.heading {
                        h1 { "Agent types" }
                        p.facts { span { (text::count(types.len(), "type")) } span { (cwd.display()) } }
                    }
                }
                div.scroll { div.sheet.types {
                    @for one in &problems { (problem(one)) }
                    @for one in &types { (agent_type(one)) }
                    p.aside { "Add one with " code { "octo agents new NAME" } ". An edit to its file holds from the next call." }
                } }
            }
        })
    })
    .await
}

fn problem(problem: &Problem) -> Html {
    let content = html! {
        p {
            @if problem.unusable { b { "Not loaded: " } }
            code { (harmless(&problem.path.to_string_lossy())) } br; (harmless(&problem.message))
        }
    };
    banner(if problem.unusable { "bad" } else { "warn" }, Icon::Alert, content)
}

fn agent_type(Resolved { kind, allowed, denied }: &Resolved) -> Html {
    html! {
        article.type {
            h2 {
                (harmless(&kind.name))
                @if kind.read_only { span.tag { "read-only" } }
                @if kind.isolation.is_some() { span.tag { "own worktree" } }
                @if kind.awaits_trust { span.tag.bad { "awaits your trust" } }
            }
            p { (text::one_line(&kind.description, 600)) }
            dl {
                dt { "Source" }
                dd { @if let Some(path) = &kind.source { code { (harmless(&path.to_string_lossy())) } } @else { "built in" } }
                dt { "Model" }
                dd {
                    (harmless(kind.model.as_deref().unwrap_or("the parent's")))
                    @if let Some(provider) = &kind.provider { " at " (harmless(provider)) }
                }
                dt { "Tools" }
                dd.tools {
                    @for tool in allowed { code { (harmless(tool)) } }
                    @for tool in denied { del { code { (harmless(tool)) } } }
                    @if allowed.is_empty() { "none" }
                }
                @if let Some(turns) = kind.max_turns { dt { "Requests" } dd { "at most " (turns) } }
                @if let Some(budget) = kind.token_budget { dt { "Tokens" } dd { "at most " (text::tokens(budget)) } }
            }
            @for warning in &kind.warnings { (banner("warn", Icon::Alert, html! { p { (harmless(warning)) } })) }
            details {
                summary { span.mark.fold { (Icon::Chevron) } "Persona" }
                div.detail { pre { (harmless(&items::cut(&kind.persona))) } }
            }
        }
    }
}
