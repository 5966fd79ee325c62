//! The sub-agents and workflows, as cards.

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::get;
use maud::{Html, html};
use octo_protocol::text::{self, harmless};
use octo_protocol::{AgentId, AgentRow, Status, now_ms};

use super::frame::Frame;
use super::{session, worktrees};
use crate::app::{App, Found};
use crate::error::Result;
use crate::reading::Reading;
use crate::render::icon::Icon;
use crate::render::{self, dialog, mark};
use crate::runs::{Run, Stage, is_loose};

pub fn routes() -> Router<App> {
    Router::new().route("/s/{id}/agents", get(page)).route("/s/{id}/kill/{agent}", get(kill))
}

async fn page(Found(info): Found) -> Html {
    let content = html! {
        div.fleet { (regions()) p.empty { "No sub-agents yet. They appear here as octo hands out work." } }
    };
    session::page(&info, "/agents", "view=fleet", session::sheet(content))
}

pub fn regions() -> Html {
    html! {
        section.group { h2 { "Changes not applied" } div.cards data-region="unapplied" {} }
        section.group { h2 { "At work" } div.cards data-region="working" {} }
        section.group { h2 { "Finished" } div.cards data-region="finished" {} }
    }
}

/// A workflow's parts lie flat among the cards, so that a change to one sends only that one.
pub fn draw(frame: &mut Frame, reading: &Reading) {
    let runs = reading.runs();
    for (region, active) in [("working", true), ("finished", false)] {
        let loose = reading.roster.children().iter().filter(|row| is_loose(row));
        let loose = loose.filter(|row| row.status.is_active() == active);
        let mut parts: Vec<_> = loose.map(|row| (row.id.to_string(), card(reading, row))).collect();
        if !active {
            parts.reverse();
        }
        for run in runs.iter().rev() {
            if run.agents().chain([run.row]).any(|row| row.status.is_active()) == active {
                parts.push((run.row.id.to_string(), run_card(reading, run)));
                for stage in &run.stages {
                    parts.extend(stage_heading(run, stage));
                    let mut agents = stage.agents.clone();
                    agents.sort_by_key(|row| row.status != Status::Running);
                    parts.extend(agents.iter().map(|row| (row.id.to_string(), card(reading, row))));
                }
            }
        }
        frame.list(region, parts);
    }
    worktrees::draw(frame, reading);
}

fn run_card(reading: &Reading, run: &Run) -> Html {
    let row = run.row;
    html! {
        article.card.run data-agent=(row.id) {
            (card_title(reading, row))
            p class={"doing " (row.status)} {
                span.tag { "workflow" }
                @if row.background && row.status.is_active() { span.tag { "background" } }
                @if row.status == Status::Running { (row.activity()) }
                @else { (text::one_line(&row.status_with_cause(), 200)) }
            }
            p.facts { (run_figures(run)) }
        }
    }
}

/// With its key.
pub fn stage_heading(run: &Run, stage: &Stage) -> Option<(String, Html)> {
    let title = stage.title?;
    let current = run.row.status.is_active() && run.row.phase.as_deref() == stage.title;
    let tally = [
        Status::Completed,
        Status::Running,
        Status::Queued,
        Status::Failed,
        Status::Incomplete,
        Status::Interrupted,
        Status::Killed,
    ]
    .map(|status| (stage.agents.iter().filter(|row| row.status == status).count(), status));
    let heading = html! {
        p.stage.facts aria-current=[current.then_some("step")] {
            b { (title) }
            @for (count, status) in tally { @if count > 0 { span { (count) " " (status) } } }
        }
    };
    Some((format!("{} {title}", run.row.id), heading))
}

fn run_figures(run: &Run) -> Html {
    html! {
        span { (text::duration(run.row.elapsed_ms(now_ms()))) }
        span { (text::count(run.agents().count(), "agent")) }
        (render::spending(&run.usage()))
    }
}

fn card_title(reading: &Reading, row: &AgentRow) -> Html {
    let shown = reading.transcript.agent() == row.id;
    html! {
        h3 {
            (mark(row.status))
            a href={"/s/" (reading.info.id) "/agents/" (row.id)} aria-current=[shown.then_some("page")] { (label(row)) }
            (actions(reading, row, false))
        }
    }
}

fn card(reading: &Reading, row: &AgentRow) -> Html {
    let asks = reading.roster.questions.iter().any(|open| open.agent == row.id);
    html! {
        article.card.asks[asks].served[row.workflow.is_some()] data-agent=(row.id) {
            (card_title(reading, row))
            p.facts { span { (row.id) } span { (harmless(&row.agent_type)) } span { (harmless(&row.model.model)) } }
            p class={"doing " (row.status)} {
                @if row.background && row.status.is_active() { span.tag { "background" } }
                (worktrees::tag(row))
                @if asks { "needs your approval" }
                @else if row.status == Status::Running { (text::one_line(row.activity(), 200)) }
                @else { (text::one_line(&row.status_with_cause(), 200)) }
            }
            p.facts { (figures(row)) }
        }
    }
}

/// The heading of a child's transcript.
pub fn child_bar(reading: &Reading, row: &AgentRow) -> Html {
    html! {
        div.child {
            a.button.quiet.back href={"/s/" (reading.info.id)} data-shortcut="Escape" title="Back to the root (Esc)"
                aria-label="Back to the root" { (Icon::Chevron) }
            div.heading {
                h2 { (mark(row.status)) span { (label(row)) } @if row.read_only { span.tag { "read-only" } } }
                p.facts {
                    span { (row.id) } span.wide { (harmless(&row.agent_type)) }
                    @if !row.is_workflow { span.wide { (harmless(&row.model.model)) } }
                    span.wide { (row.status) }
                    @match reading.runs().iter().find(|run| run.row.id == row.id) {
                        Some(run) => (run_figures(run)),
                        None => (figures(row)),
                    }
                }
            }
            (worktrees::review_button(reading, row))
            (actions(reading, row, true))
        }
    }
}

pub fn label(row: &AgentRow) -> String {
    text::one_line(if row.label.is_empty() { &row.agent_type } else { &row.label }, 120)
}

fn figures(row: &AgentRow) -> Html {
    html! {
        span { (text::duration(row.elapsed_ms(now_ms()))) }
        span { (text::count(row.calls as usize, "call")) }
        (render::spending(&row.usage))
    }
}

fn actions(reading: &Reading, row: &AgentRow, watched: bool) -> Html {
    let (id, agent, verb) =
        (&reading.info.id, row.id, if row.is_workflow { "Stop" } else { "Kill" });
    html! {
        span.acts hidden[!row.status.is_active()] {
            button.quiet type="button" hidden[row.background || row.workflow.is_some()] data-shortcut=[watched.then_some("KeyB")]
                data-call={"POST /api/sessions/" (id) "/agents/" (agent) "/background"}
                title="Move to the background" aria-label={"Move " (agent) " to the background"} { (Icon::Background) }
            button.quiet type="button" data-dialog={"/ui/s/" (id) "/kill/" (agent)}
                title=(verb) aria-label={(verb) " " (agent)} { @if row.is_workflow { (Icon::Stop) (verb) } @else { (Icon::Cross) } }
        }
    }
}

async fn kill(
    State(app): State<App>,
    Found(info): Found,
    Path((_, agent)): Path<(String, AgentId)>,
) -> Result<Html> {
    app.blocking(move |app| {
        let reading = Reading::load(app, info, AgentId::ROOT)?;
        let (verb, whom, warning) = match reading.roster.get(agent).filter(|row| row.is_workflow) {
            Some(row) => ("Stop", format!("the workflow {}", label(row)),
                "The script and its agents stop for good. What it has applied stays, and so do its agents' worktrees."),
            None => ("Kill", agent.to_string(),
                "It stops for good and takes no more messages. The root gets what it has so far."),
        };
        let call = format!("POST /api/sessions/{}/agents/{agent}/kill", reading.info.id);
        let button = html! { button.primary.danger { (verb) } };
        Ok(dialog(&format!("{verb} {whom}?"), &call, None, html! { p { (warning) } }, button))
    })
    .await
}
