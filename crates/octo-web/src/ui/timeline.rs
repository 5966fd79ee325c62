//! Where the time and the money went: a bar for each agent.

use std::collections::BTreeMap;
use std::fmt::Write;

use axum::Router;
use axum::routing::get;
use maud::{Html, html};
use octo_protocol::text::{self, harmless};
use octo_protocol::{AgentRow, Usage};

use super::frame::Frame;
use super::{fleet, session};
use crate::app::{App, Found};
use crate::reading::Reading;
use crate::render::mark;
use crate::timeline::{Phase, Span, total_ms};

/// The bars' own units of width.
const WIDTH: u64 = 2_000;
const MOST_STEPS: u64 = 6;
const STEPS_MS: [u64; 17] = [
    100, 200, 500, 1_000, 2_000, 5_000, 10_000, 15_000, 30_000, 60_000, 120_000, 300_000, 600_000,
    900_000, 1_800_000, 3_600_000, 7_200_000,
];
/// More marks of rest than this would hide the bars.
const MOST_PAUSES: usize = 50;

pub fn routes() -> Router<App> {
    Router::new().route("/s/{id}/timeline", get(page))
}

fn names(phase: Phase) -> (&'static str, &'static str) {
    match phase {
        Phase::Queued => ("in-queue", "Queued"),
        Phase::Model => ("in-model", "Waiting for the model"),
        Phase::Tools => ("in-tools", "Running tools"),
        Phase::Approval => ("in-approval", "Waiting for you"),
    }
}

async fn page(Found(info): Found) -> Html {
    let content = html! {
        div data-region="totals" {}
        section.chart {
            p.legend { @for (class, name) in Phase::ALL.map(names) { span { i class=(class) {} (name) } } }
            div data-region="axis" {}
            div data-region="lanes" {}
        }
        p.aside { "Time at rest is left out, and a dashed line marks where. For the root and for a workflow, waiting for sub-agents counts as running tools." }
        div data-region="by-type" {}
    };
    session::page(&info, "/timeline", "view=timeline", session::sheet(content))
}

/// Round steps, so that the bars keep their scale for a while as time goes on.
struct Axis {
    step_ms: u64,
    steps: u64,
}

impl Axis {
    fn over(length_ms: u64) -> Self {
        let least = length_ms.div_ceil(MOST_STEPS);
        let round = STEPS_MS.into_iter().find(|step| *step >= least);
        let step_ms = round.unwrap_or(least.next_multiple_of(3_600_000));
        Self { step_ms, steps: length_ms.div_ceil(step_ms).max(1) }
    }

    fn place(&self, ms: u64) -> u64 {
        ms * WIDTH / (self.step_ms * self.steps)
    }

    fn rules(&self, times: impl Iterator<Item = u64>) -> String {
        times.map(|ms| format!("M{} 0v20", self.place(ms))).collect()
    }

    /// Spans too short to see are left out, so a path has no more of them than there are units.
    fn bars(&self, spans: &[Span], phase: Phase) -> String {
        let mut path = String::new();
        for span in spans.iter().filter(|span| span.phase == phase) {
            let (from, to) = (self.place(span.from_ms), self.place(span.to_ms));
            if to > from {
                let _ = write!(path, "M{from} 10H{to}");
            }
        }
        path
    }
}

pub fn draw(frame: &mut Frame, reading: &Reading) {
    let (timeline, roster) = (&reading.timeline, &reading.roster);
    let length_ms = timeline.length_ms(reading.now_ms());
    let axis = Axis::over(length_ms);
    let mut lanes: Vec<_> =
        roster.everyone().iter().map(|row| (row, timeline.spans(row, length_ms))).collect();
    let pauses = timeline.pauses.iter().filter(|_| timeline.pauses.len() <= MOST_PAUSES);
    let grid = html! {
        path.grid d=(axis.rules((0..=axis.steps).map(|step| step * axis.step_ms))) {}
        path.pause d=(axis.rules(pauses.copied())) {}
    };
    frame.one(
        "axis",
        html! {
            div.lane.axis {
                span { "Agent" }
                span.ticks { @for step in 0..axis.steps { span { (text::duration(step * axis.step_ms).replace(".0s", "s")) } } }
                span { "Time" } span { "Tokens" } span { "Cost" }
            }
        },
    );
    // `lanes` is in the order of the ids.
    let part = |row: &AgentRow, usage: &Usage| {
        let spans = &lanes[row.id.0 as usize].1;
        (row.id.to_string(), lane(reading, row, usage, spans, &axis, &grid))
    };
    let (mut parts, mut runs) = (Vec::new(), reading.runs().into_iter().peekable());
    for row in roster.everyone().iter().filter(|row| row.workflow.is_none()) {
        let Some(run) = runs.next_if(|run| run.row.id == row.id) else {
            parts.push(part(row, &row.usage));
            continue;
        };
        parts.push(part(row, &run.usage()));
        for stage in &run.stages {
            parts.extend(fleet::stage_heading(&run, stage));
            parts.extend(stage.agents.iter().map(|row| part(row, &row.usage)));
        }
    }
    frame.list("lanes", parts);
    // A workflow only waits for its agents, whose time would count twice.
    lanes.retain(|(row, _)| !row.is_workflow);
    frame.one("totals", totals(reading, length_ms, &lanes));
    frame.one("by-type", (!roster.children().is_empty()).then(|| by_type(reading, &lanes)));
}

fn whole_ms(spans: &[Span]) -> u64 {
    spans.iter().map(|span| span.to_ms - span.from_ms).sum()
}

fn totals(reading: &Reading, length_ms: u64, lanes: &[(&AgentRow, Vec<Span>)]) -> Html {
    let usage = &reading.roster.usage;
    let worked =
        |(_, spans): &(_, Vec<Span>)| total_ms(spans, Phase::Model) + total_ms(spans, Phase::Tools);
    let figures = [
        ("Elapsed", text::duration(length_ms)),
        ("Sub-agents' work", text::duration(lanes.iter().skip(1).map(worked).sum())),
        ("Tokens", text::tokens(usage.total())),
        ("From cache", text::cache_share(usage)),
        ("Cost", text::cost(usage)),
    ];
    html! { dl.totals { @for (name, figure) in figures { div { dt { (name) } dd { (figure) } } } } }
}

fn lane(
    reading: &Reading,
    row: &AgentRow,
    usage: &Usage,
    spans: &[Span],
    axis: &Axis,
    grid: &Html,
) -> Html {
    let spent = |phase| format!("{}: {}", names(phase).1, text::duration(total_ms(spans, phase)));
    let (id, summary) = (&reading.info.id, Phase::ALL.map(spent).join("\n"));
    let link =
        if row.id.is_root() { format!("/s/{id}") } else { format!("/s/{id}/agents/{}", row.id) };
    html! {
        a.lane.run[row.is_workflow].served[row.workflow.is_some()] href=(link) title=(summary) data-agent=(row.id) {
            span.who {
                (mark(row.status))
                @if row.id.is_root() { b { "root" } } @else { small { (row.id.0) } span { (fleet::label(row)) } }
            }
            svg viewBox={"0 0 " (WIDTH) " 20"} preserveAspectRatio="none" role="img" aria-label=(summary) {
                (grid)
                @for phase in Phase::ALL { path class={"bar " (names(phase).0)} d=(axis.bars(spans, phase)) {} }
            }
            span { (text::duration(whole_ms(spans))) }
            span { (text::tokens(usage.total())) }
            span { (text::cost(usage)) }
        }
    }
}

fn by_type(reading: &Reading, lanes: &[(&AgentRow, Vec<Span>)]) -> Html {
    let mut groups = BTreeMap::<_, (usize, Usage, Vec<Span>)>::new();
    for (row, spans) in lanes {
        let kind = if row.id.is_root() { "root" } else { &row.agent_type };
        let (agents, usage, all) =
            groups.entry((!row.id.is_root(), kind, &row.model.model)).or_default();
        *agents += 1;
        *usage += row.usage;
        all.extend(spans);
    }
    let weight = |usage: &Usage| match reading.roster.usage.cost_usd {
        Some(_) => usage.cost_usd.unwrap_or_default(),
        None => usage.total() as f64,
    };
    html! {
        div.ledger { table {
            thead { tr {
                th { "Type" } th { "Model" } th { "Agents" }
                @for name in ["Queued", "Model time", "Tool time", "Your time", "Tokens", "Cost", "Share"] { th { (name) } }
            } }
            tbody { @for ((_, kind, model), (agents, usage, spans)) in &groups { tr {
                td { b { (harmless(kind)) } } td { (harmless(model)) } td { (agents) }
                @for phase in Phase::ALL { td { (text::duration(total_ms(spans, phase))) } }
                td { (text::tokens(usage.total())) } td { (text::cost(usage)) }
                td { progress value=(weight(usage)) max=(weight(&reading.roster.usage)) {} }
            } } }
        } }
    }
}
