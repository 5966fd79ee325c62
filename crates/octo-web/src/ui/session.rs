//! What every view of a session has: its heading, tabs, menu and standing notices.

use axum::Router;
use axum::routing::get;
use maud::{Html, html};
use octo_protocol::text::{self, harmless};
use octo_store::SessionInfo;

use super::frame::Frame;
use crate::app::{App, Found};
use crate::reading::{Driver, Reading};
use crate::render::icon::Icon;
use crate::render::{self, banner, dialog};

/// Each tab's name, and its path under the session's.
const TABS: [(&str, &str); 4] = [
    ("Conversation", ""),
    ("Agents", "/agents"),
    ("Timeline", "/timeline"),
    ("Branches", "/branches"),
];

pub fn routes() -> Router<App> {
    Router::new()
        .route("/s/{id}/rename", get(rename))
        .route("/s/{id}/model", get(model))
        .route("/s/{id}/release", get(release))
        .route("/s/{id}/delete", get(delete))
}

/// The page of the tab at `path`. `live` is the query of the stream that fills it.
pub fn page(info: &SessionInfo, path: &str, live: &str, content: Html) -> Html {
    let id = &info.id;
    html! {
        section.pane data-session=(id) data-live={"/ui/s/" (id) "/live?" (live)} {
            header.top {
                (drawer_button())
                div.heading data-region="heading" {}
                button.quiet type="button" popovertarget="menu" aria-label="Session menu" { (Icon::More) }
                div #menu popover {
                    button type="button" data-dialog={"/ui/s/" (id) "/rename"} { "Rename" }
                    button type="button" data-dialog={"/ui/s/" (id) "/model"} { "Change model" }
                    button type="button" data-call={"POST /api/sessions/" (id) "/compact"} { "Summarise history" }
                    button type="button" data-dialog={"/ui/s/" (id) "/undo"} { "Undo file changes" }
                    button type="button" data-dialog={"/ui/s/" (id) "/redo"} { "Redo file changes" }
                    button type="button" data-dialog={"/ui/s/" (id) "/release"} { "Hand over to a terminal" }
                    a href={"/s/" (id) "/types"} { "Agent types here" }
                    button.danger type="button" data-dialog={"/ui/s/" (id) "/delete"} { "Delete" }
                }
            }
            nav.tabs aria-label="Views" {
                @for (name, tab) in TABS {
                    a href={"/s/" (id) (tab)} aria-current=[(tab == path).then_some("page")] {
                        (name)
                        @if tab == "/agents" { span data-region="count" {} }
                    }
                }
            }
            (content)
        }
    }
}

/// The body of a tab that has no composer.
pub fn sheet(content: Html) -> Html {
    html! {
        div.scroll { div.sheet { (content) } }
        div.dock { (standing()) }
    }
}

pub fn standing() -> Html {
    html! {
        div.notices data-region="notices" role="status" {}
        div.questions data-region="questions" aria-live="polite" {}
    }
}

pub fn drawer_button() -> Html {
    html! { button.quiet.drawer type="button" data-drawer aria-label="Sessions" { (Icon::Menu) } }
}

pub fn draw(frame: &mut Frame, reading: &Reading) {
    let children = reading.roster.children().len();
    frame.one("heading", heading(reading));
    frame.one("count", (children > 0).then(|| html! { span.count { (children) } }));
    frame.list("notices", notices(reading).into_iter().enumerate());
}

fn heading(reading: &Reading) -> Html {
    let (info, root) = (&reading.info, reading.roster.root());
    html! {
        div {
            h1 { (render::title(info)) }
            p.facts {
                span title=(info.cwd) { (render::folder_name(info)) }
                span.wide { (harmless(root.map_or(&info.summary.model, |root| &root.model.model))) }
                (render::spending(&reading.roster.usage))
                @if let Some(share @ 1..) = root.and_then(|root| (root.context_tokens * 100).checked_div(root.context_window)) {
                    span.wide { (share) "% of context" }
                }
                @if let Some(point) = &info.branched_from {
                    @if reading.has_source {
                        span { a href={"/s/" (point.session) "?at=" (point.seq)} { (Icon::Branch) "source" } }
                    } @else {
                        span { (Icon::Branch) "source deleted" }
                    }
                }
            }
        }
    }
}

fn notices(reading: &Reading) -> Vec<Html> {
    let warning = |text: &String| banner("warn", Icon::Alert, html! { p { (harmless(text)) } });
    let mut notices: Vec<_> = reading.warnings.iter().map(warning).collect();
    if reading.driver == Driver::Elsewhere {
        let content = html! { p.read-only { "Another octo has this session. You can watch it, and branch from it." } };
        notices.push(banner("info", Icon::Eye, content));
    } else if reading.can_resume() {
        let content = html! {
            p { "This session stopped before its work was done." }
            button type="button" data-call={"POST /api/sessions/" (reading.info.id) "/resume"} { "Continue" }
        };
        notices.push(banner("warn", Icon::Pause, content));
    }
    notices.extend(reading.roster.jobs.iter().map(|(id, job)| {
        let content = html! { p { (id) " runs in the background: " code { (text::one_line(&job.command, 120)) } } };
        banner("info", Icon::Background, content)
    }));
    notices
}

async fn rename(Found(info): Found) -> Html {
    let field = html! { label { "Title" input name="title" value=(info.title) maxlength="100" required autofocus; } };
    let call = format!("PATCH /api/sessions/{}", info.id);
    dialog("Rename the session", &call, None, field, html! { button.primary { "Rename" } })
}

async fn model(Found(info): Found) -> Html {
    let fields = html! {
        p { "It holds from the next turn on, and new sub-agents inherit it." }
        label { "Model" input name="model" value=(info.summary.model) spellcheck="false" required autofocus; }
        label { "Provider" input name="provider" placeholder="the same" spellcheck="false"; }
    };
    let call = format!("POST /api/sessions/{}/model", info.id);
    dialog("Change the model", &call, None, fields, html! { button.primary { "Change" } })
}

async fn release(Found(info): Found) -> Html {
    let content = html! {
        p { "One octo has a session at a time. This one lets go, which ends the session's MCP servers and background commands. Then run:" }
        div.prose { (render::code::block("", &format!("octo --resume {}", info.id))) }
    };
    let call = format!("POST /api/sessions/{}/release", info.id);
    dialog(
        "Hand over to a terminal",
        &call,
        None,
        content,
        html! { button.primary autofocus { "Hand over" } },
    )
}

async fn delete(Found(info): Found) -> Html {
    let warning = html! {
        blockquote { (render::title(&info)) }
        p { "Its agents are stopped, and its history is gone for good. Its branches and your files stay." }
    };
    let call = format!("DELETE /api/sessions/{}", info.id);
    dialog(
        "Delete this session?",
        &call,
        Some("home"),
        warning,
        html! { button.primary.danger { "Delete" } },
    )
}
