//! The sub-agents, as cards.

use axum::Router;
use axum::extract::Path;
use axum::routing::get;
use maud::{Markup, html};
use octo_protocol::text::{self, harmless};
use octo_protocol::{AgentId, AgentRow, Status, now_ms};

use super::live::Frame;
use super::session;
use crate::app::{App, Found};
use crate::reading::Reading;
use crate::render::icon::Icon;
use crate::render::{self, dialog, mark};

pub fn routes() -> Router<App> {
    Router::new().route("/s/{id}/agents", get(page)).route("/s/{id}/kill/{agent}", get(kill))
}

async fn page(Found(info): Found) -> Markup {
    let content = html! {
        div.fleet { (regions()) p.empty { "No sub-agents yet. They appear here as octo hands out work." } }
    };
    session::page(&info, "/agents", "view=fleet", session::sheet(content))
}

pub fn regions() -> Markup {
    html! {
        section.group { h2 { "At work" } div.cards data-region="working" {} }
        section.group { h2 { "Finished" } div.cards data-region="finished" {} }
    }
}

pub fn draw(frame: &mut Frame, reading: &Reading) {
    let cards = |active: bool| {
        let rows =
            reading.roster.children().iter().filter(move |row| row.status.is_active() == active);
        rows.map(|row| (row.id, card(reading, row)))
    };
    frame.list("working", cards(true));
    frame.list("finished", cards(false).rev());
}

fn card(reading: &Reading, row: &AgentRow) -> Markup {
    let asks = reading.roster.questions.iter().any(|open| open.agent == row.id);
    let shown = reading.transcript.agent() == row.id;
    html! {
        article.card.asks[asks] data-agent=(row.id) {
            h3 {
                (mark(row.status))
                a href={"/s/" (reading.info.id) "/agents/" (row.id)} aria-current=[shown.then_some("page")] { (label(row)) }
                (actions(reading, row, false))
            }
            p.facts { span { (row.id) } span { (harmless(&row.agent_type)) } span { (harmless(&row.model.model)) } }
            p class={"doing " (row.status)} {
                @if row.background && row.status.is_active() { span.tag { "background" } }
                @if asks { "needs your approval" }
                @else if row.status == Status::Running { (text::one_line(row.activity(), 200)) }
                @else { (text::one_line(&row.status_with_cause(), 200)) }
            }
            p.facts { (figures(row)) }
        }
    }
}

/// The heading of a child's transcript.
pub fn child_bar(reading: &Reading, row: &AgentRow) -> Markup {
    html! {
        div.child {
            a.button.quiet.back href={"/s/" (reading.info.id)} data-shortcut="Escape" title="Back to the root (Esc)"
                aria-label="Back to the root" { (Icon::Chevron) }
            div.heading {
                h2 { (mark(row.status)) span { (label(row)) } @if row.read_only { span.tag { "read-only" } } }
                p.facts {
                    span { (row.id) } span.wide { (harmless(&row.agent_type)) }
                    span.wide { (harmless(&row.model.model)) } span.wide { (row.status) } (figures(row))
                }
            }
            (actions(reading, row, true))
        }
    }
}

pub fn label(row: &AgentRow) -> String {
    text::one_line(if row.label.is_empty() { &row.agent_type } else { &row.label }, 120)
}

fn figures(row: &AgentRow) -> Markup {
    html! {
        span { (text::duration(row.elapsed_ms(now_ms()))) }
        span { (text::count(row.calls as usize, "call")) }
        (render::spending(&row.usage))
    }
}

fn actions(reading: &Reading, row: &AgentRow, watched: bool) -> Markup {
    let (id, agent) = (&reading.info.id, row.id);
    html! {
        span.acts hidden[!row.status.is_active()] {
            button.quiet type="button" hidden[row.background] data-shortcut=[watched.then_some("KeyB")]
                data-call={"POST /api/sessions/" (id) "/agents/" (agent) "/background"}
                title="Move to the background" aria-label={"Move " (agent) " to the background"} { (Icon::Background) }
            button.quiet type="button" data-dialog={"/ui/s/" (id) "/kill/" (agent)}
                title="Kill" aria-label={"Kill " (agent)} { (Icon::Cross) }
        }
    }
}

async fn kill(Found(info): Found, Path((_, agent)): Path<(String, AgentId)>) -> Markup {
    let warning = html! { p { "It stops for good and takes no more messages. The root gets what it has so far." } };
    let call = format!("POST /api/sessions/{}/agents/{agent}/kill", info.id);
    dialog(
        &format!("Kill {agent}?"),
        &call,
        None,
        warning,
        html! { button.primary.danger { "Kill" } },
    )
}
