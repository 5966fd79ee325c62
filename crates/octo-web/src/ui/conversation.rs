//! The conversation of the root or of one child.

use std::collections::BTreeSet;

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::routing::{get, post};
use maud::{Html, html};
use octo_protocol::{AgentId, AgentRow, Seq, Status, now_ms, text};
use octo_store::SessionInfo;
use serde::Deserialize;
use serde_json::Value;

use super::frame::Frame;
use super::{fleet, session};
use crate::app::{App, Found};
use crate::error::{Body, Result};
use crate::reading::Reading;
use crate::render::icon::Icon;
use crate::render::{code, items, mark};

/// How many items the page gets at a time.
const PAGE: usize = 80;
/// Shown above the entry that a link points to.
const LEAD_IN: usize = 3;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/s/{id}", get(root))
        .route("/s/{id}/agents/{agent}", get(child))
        .route("/s/{id}/earlier/{agent}/{before}", get(earlier))
        .route("/highlight", post(highlight))
}

#[derive(Deserialize)]
struct Place {
    at: Option<Seq>,
}

async fn root(Found(info): Found, Query(Place { at }): Query<Place>) -> Html {
    let live = format!("view=conversation{}", at.map(|at| format!("&at={at}")).unwrap_or_default());
    session::page(&info, "", &live, with_fleet(thread(&info, AgentId::ROOT, at)))
}

async fn child(Found(info): Found, Path((_, agent)): Path<(String, AgentId)>) -> Html {
    let live = format!("view=conversation&agent={agent}");
    session::page(&info, "/agents", &live, with_fleet(thread(&info, agent, None)))
}

fn with_fleet(thread: Html) -> Html {
    html! { div.split { (thread) aside.rail aria-label="Sub-agents" { (fleet::regions()) } } }
}

/// An agent's conversation and its composer, opened at the end or at the entry `at`.
pub fn thread(info: &SessionInfo, agent: AgentId, at: Option<Seq>) -> Html {
    let (id, root) = (&info.id, agent.is_root());
    let whom = if root { String::new() } else { format!("/agents/{agent}") };
    let hint =
        if root { "Message octo".into() } else { format!("Steer {agent}, or give it more to do") };
    html! {
        div.thread {
            div data-region="child" {}
            div.scroll data-follow data-at=[at] tabindex="0" role="region" aria-label="Conversation" {
                div.column {
                    button.earlier type="button" hidden data-earlier={"/ui/s/" (id) "/earlier/" (agent) "/"} { "Show earlier messages" }
                    div.items data-region="items" {}
                    div.items data-region="draft" {}
                    div.items data-region="waiting" {}
                }
            }
            div.dock {
                (session::standing())
                div data-region="activity" {}
                form.composer data-call={"POST /api/sessions/" (id) (whom) "/messages"} {
                    textarea name="text" rows="1" aria-label="Message" placeholder=(hint) data-draft={(id) "/" (agent)} required autofocus {}
                    button.primary aria-label="Send" { (Icon::Send) }
                }
            }
        }
    }
}

/// Which items the page has.
pub struct Window {
    next: Option<usize>,
    at: Option<Seq>,
    changing: BTreeSet<usize>,
}

impl Window {
    pub fn new(resume: Option<usize>, at: Option<Seq>) -> Self {
        Self { next: resume, at, changing: BTreeSet::new() }
    }
}

pub fn draw(frame: &mut Frame, reading: &Reading, window: &mut Window) {
    let (all, row) = (&reading.transcript.items, reading.row());
    let from = window.next.unwrap_or_else(|| {
        let linked = all.partition_point(|item| window.at.is_none_or(|at| item.seq <= at));
        linked.saturating_sub(LEAD_IN).min(all.len().saturating_sub(PAGE))
    });
    let to = all.len().min(from.saturating_add(PAGE));
    window.next = Some(to);
    window.changing.extend(from..to);
    let drawn =
        window.changing.iter().map(|&index| (index, items::item(reading, index, &all[index])));
    frame.extend("items", drawn.collect());
    window.changing.retain(|&index| items::is_changing(reading, &all[index]));
    frame.resume = Some(window.changing.first().copied().unwrap_or(to));
    frame.more_at_once = to < all.len();

    frame.list("draft", draft(reading));
    let waiting = reading.transcript.waiting.iter().map(|(seq, text)| {
        (seq, html! { article.item.user.waiting { div.said { small { "Waits for the next round" } (items::cut(text)) } } })
    });
    frame.list("waiting", waiting);
    frame.one("activity", row.and_then(|row| activity(reading, row)));
    frame.one(
        "child",
        row.filter(|row| !row.id.is_root()).map(|row| fleet::child_bar(reading, row)),
    );
}

fn draft(reading: &Reading) -> Vec<(&'static str, Html)> {
    let (text, reasoning) = (&reading.draft.text, &reading.draft.reasoning);
    let mut parts = Vec::new();
    if !reasoning.is_empty() {
        parts.push((
            "reasoning",
            html! { article.item.step { (items::reasoning(reasoning, true)) } },
        ));
    }
    if !text.is_empty() {
        parts.push(("text", html! { article.item.reply { (items::prose(text)) } }));
    }
    if let Some(json) = &reading.returned {
        parts.push(("value", html! { article.item.reply { (value(json)) } }));
    }
    let workflow = reading.roster.children().iter().find(|row| row.is_workflow);
    if let Some(run) = workflow
        .filter(|_| reading.transcript.items.is_empty() && reading.transcript.agent().is_root())
    {
        let link =
            html! { a href={"/s/" (reading.info.id) "/agents/" (run.id)} { (fleet::label(run)) } };
        parts.push(("run", html! { p.empty { "No messages yet. This session is a run of the workflow " (link) "." } }));
    }
    parts
}

fn value(json: &str) -> Html {
    match serde_json::from_str(json) {
        Ok(Value::String(text)) => items::prose(&text),
        parsed => {
            let shown = parsed.map_or_else(|_| json.into(), |value| format!("{value:#}"));
            html! { div.prose { (code::block("json", &items::cut(&shown))) } }
        }
    }
}

fn activity(reading: &Reading, row: &AgentRow) -> Option<Html> {
    let call = |action: &str| format!("POST /api/sessions/{}/{action}", reading.info.id);
    if row.is_workflow
        && matches!(row.status, Status::Failed | Status::Incomplete | Status::Interrupted)
    {
        // Any message starts a stopped workflow again.
        return Some(html! {
            form.activity.read-only data-call=(call(&format!("agents/{}/messages", row.id))) {
                input type="hidden" name="text" value="Go on.";
                (mark(row.status))
                span.subject { (row.id) " did not finish. Another run reuses the agents that did." }
                button.acts { "Run again" }
            }
        });
    } else if row.is_workflow || row.status == Status::Killed {
        let why = if row.is_workflow {
            " is a workflow, and takes no messages. Its agents do."
        } else {
            " was killed, and takes no more messages."
        };
        return Some(
            html! { p.activity.read-only { (mark(row.status)) span.subject { (row.id) (why) } } },
        );
    }
    let children = reading.roster.children().iter().filter(|child| child.workflow.is_none());
    let awaited = children.filter(|child| child.status.is_active() && !child.background);
    let (workflows, awaited) =
        (awaited.clone().filter(|child| child.is_workflow).count(), awaited.count());
    let doing = match row.status {
        Status::Queued => "queued".into(),
        _ if reading.roster.questions.iter().any(|open| open.agent == row.id) => {
            "waiting for your answer".into()
        }
        _ if row.id.is_root() && awaited > 0 => {
            let noun = if workflows == awaited { "workflow" } else { "sub-agent" };
            format!("waiting for {}", text::count(awaited, noun))
        }
        _ => text::one_line(row.activity(), 200),
    };
    let quiet_ms = now_ms().saturating_sub(row.active_at_ms);
    row.status.is_active().then(|| {
        html! {
            p.activity {
                (mark(row.status))
                span.subject { (doing) @if quiet_ms >= 10_000 { " · " (text::duration(quiet_ms)) } }
                @if row.id.is_root() {
                    button.quiet.acts type="button" hidden[awaited == 0] data-call=(call("background")) data-shortcut="KeyB"
                        title="Stop waiting for the sub-agents; they work on (Alt+B)" { (Icon::Background) "Background" }
                    button.quiet.acts type="button" data-call=(call("interrupt")) data-shortcut="Escape"
                        title="Stop the root and the sub-agents that it waits for (Esc)" { (Icon::Stop) "Interrupt" }
                }
            }
        }
    })
}

async fn earlier(
    State(app): State<App>,
    Found(info): Found,
    Path((_, agent, before)): Path<(String, AgentId, usize)>,
) -> Result<Html> {
    app.blocking(move |app| {
        let reading = Reading::load(app, info, agent)?;
        let page = reading.transcript.items.iter().enumerate().take(before);
        Ok(html! { @for (index, item) in page.skip(before.saturating_sub(PAGE)) { (items::item(&reading, index, item)) } })
    })
    .await
}

#[derive(Deserialize)]
struct Code {
    language: String,
    code: String,
}

async fn highlight(State(app): State<App>, Body(block): Body<Code>) -> Result<Html> {
    app.blocking(move |_| Ok(code::highlight(&block.language, &block.code))).await
}
