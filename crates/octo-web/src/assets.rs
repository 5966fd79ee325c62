//! The files of the page, which are part of the binary. They hold no data, so they need no token.

use axum::extract::Path;
use axum::http::header;
use axum::response::IntoResponse;
use maud::{DOCTYPE, Html, html};

use crate::error::{Failure, Result};
use crate::render::icon::Icon;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../assets/", $name)))),*] };
}

macro_rules! joined {
    ($($name:literal),* $(,)?) => { concat!($(include_str!(concat!("../assets/", $name))),*) };
}

/// In one file, because the first paint waits for all of it.
const STYLE: (&str, &str) = (
    "style.css",
    joined![
        "base.css",
        "layout.css",
        "prose.css",
        "conversation.css",
        "dock.css",
        "fleet.css",
        "sheets.css"
    ],
);
const MODULES: &[(&str, &str)] = embedded![
    "main.js",
    "actions.js",
    "colours.js",
    "dom.js",
    "live.js",
    "router.js",
    "scroller.js",
    "server.js",
    "sidebar.js",
];
const OTHERS: &[(&str, &str)] = embedded!["theme.js", "logo.svg"];

pub async fn file(Path(name): Path<String>) -> Result<impl IntoResponse> {
    let content =
        match [STYLE].iter().chain(MODULES).chain(OTHERS).find(|(known, _)| *known == name) {
            Some((_, content)) => *content,
            None => return Err(Failure::not_found("there is no such file")),
        };
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, kind)], content))
}

/// The same for every address: the script fills it in.
pub async fn shell() -> Html {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content";
                title { "octo" }
                link rel="icon" href="/assets/logo.svg";
                script src="/assets/theme.js" {}
                link rel="stylesheet" href={"/assets/" (STYLE.0)};
                @for (name, _) in MODULES { link rel="modulepreload" href={"/assets/" (name)}; }
                script type="module" src="/assets/main.js" {}
            }
            body {
                button.skip type="button" data-skip { "Skip to the content" }
                nav #sidebar aria-label="Sessions" {
                    header {
                        a.brand href="/" { img src="/assets/logo.svg" alt="" width="22" height="22"; "octo" }
                        a.button href="/" data-shortcut="KeyN" title="New session (Alt+N)" { (Icon::Plus) "New" }
                    }
                    input #search type="search" placeholder="Search sessions" aria-label="Search sessions"
                        title="Search titles, folders and your messages (Alt+K)" data-shortcut="KeyK" autocomplete="off";
                    div #sessions {}
                    footer {
                        a.button.quiet href="/types" { (Icon::Agent) "Agent types" }
                        button.quiet #theme type="button" title="Light or dark" aria-label="Switch between light and dark" { (Icon::Theme) }
                    }
                }
                div #scrim data-drawer {}
                main tabindex="-1" { noscript { p.empty { "This page needs JavaScript." } } }
                dialog aria-labelledby="dialog-title" {}
                p #offline role="status" hidden { "octo does not answer. Trying again…" }
                p #toast role="alert" popover="manual" {}
            }
        }
    }
}
