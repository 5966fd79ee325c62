//! Undo and redo: the question, and then what came of it.

use axum::Router;
use axum::extract::State;
use axum::routing::{MethodRouter, get};
use maud::{Html, html};
use octo_protocol::text::{self, harmless};
use octo_store::SessionInfo;

use crate::api::changes::{self, Undone};
use crate::app::{App, Found};
use crate::render::{self, dialog};

pub fn routes() -> Router<App> {
    Router::new().route("/s/{id}/undo", route(false)).route("/s/{id}/redo", route(true))
}

fn route(redo: bool) -> MethodRouter<App> {
    get(move |Found(info): Found| async move { question(&info, redo) }).post(
        move |State(app): State<App>, Found(info): Found| async move {
            changes::undo(&app, &info, redo).await.map(|undone| report(&info, &undone, redo))
        },
    )
}

fn verb(redo: bool) -> &'static str {
    if redo { "Redo" } else { "Undo" }
}

fn call(info: &SessionInfo, redo: bool) -> String {
    format!("POST /ui/s/{}/{}", info.id, verb(redo).to_lowercase())
}

fn question(info: &SessionInfo, redo: bool) -> Html {
    let content = html! {
        p {
            @if redo { "This brings back what was last undone in " }
            @else { "This takes back the latest turn that changed files in " }
            code { (render::folder_name(info)) }
            ", whichever session that was in. Files that have changed since are left alone, and the conversation stays."
        }
    };
    let (heading, button) =
        (format!("{} file changes?", verb(redo)), html! { button.primary { (verb(redo)) } });
    dialog(&heading, &call(info, redo), Some("show"), content, button)
}

fn report(info: &SessionInfo, undone: &Undone, redo: bool) -> Html {
    let left_alone = format!("Left alone: {}", octo_snapshot::Undone::REASONS);
    let groups = [
        (&*left_alone, &undone.left_alone),
        ("Restored", &undone.restored),
        ("Removed", &undone.removed),
    ];
    html! {
        form data-call=(call(info, !redo)) data-then="show" {
            h2 #dialog-title {
                @if !undone.changed_files { "No file was changed" }
                @else if redo { "Changes brought back" } @else { "Changes undone" }
            }
            blockquote { (text::one_line(&undone.label, 240)) }
            @for (what, paths) in groups.into_iter().filter(|(_, paths)| !paths.is_empty()) {
                section { p.aside { (what) } div.detail { pre { (harmless(&paths.join("\n"))) } } }
            }
            footer {
                @if undone.changed_files { button { (verb(!redo)) } }
                button.primary type="button" data-close autofocus { "Done" }
            }
        }
    }
}
