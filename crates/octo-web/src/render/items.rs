//! One item of a conversation.

use maud::{Html, html};
use octo_protocol::text::{self, harmless};
use octo_protocol::{AgentRow, CallItem, Item, ItemKind, Source, Status};
use serde_json::Value;

use super::icon::Icon;
use super::{banner, code, mark, markdown};
use crate::reading::Reading;

/// Longer text is cut on the page. The API and an export have all of it.
const MOST_BYTES: usize = 200_000;
/// A diff of more lines starts folded.
const OPEN_DIFF_LINES: usize = 40;

pub fn item(reading: &Reading, index: usize, item: &Item) -> Html {
    let (class, body) = match &item.kind {
        ItemKind::Input { from: Source::User, text } => {
            ("user", html! { div.said { (cut(text)) } })
        }
        ItemKind::Input { from: Source::Parent, text } => {
            ("user", html! { div.said { small { "From the root" } (cut(text)) } })
        }
        ItemKind::Input { from, text } => ("step", notice(*from, text)),
        ItemKind::Text { text } => ("reply", prose(text)),
        ItemKind::Reasoning { text } => ("step", reasoning(text, false)),
        ItemKind::Call(call) => {
            let child = reading.links(item).child.and_then(|child| reading.roster.get(child));
            ("step", tool_call(reading, call, child))
        }
        ItemKind::Note { text } => ("note", html! { span { (harmless(text)) } }),
        ItemKind::Problem { text } => {
            ("problem", banner("bad", Icon::Alert, html! { p { (harmless(text)) } }))
        }
    };
    let branches = reading.transcript.agent().is_root() && !matches!(class, "note" | "problem");
    let label =
        if crate::api::typed(item).is_some() { "Edit and branch" } else { "Branch from here" };
    html! {
        article class={"item " (class)} data-key=(index) data-seq=(item.seq) data-changing[is_changing(reading, item)] {
            (body)
            @if branches {
                button.quiet.branch type="button" title=(label) aria-label=(label)
                    data-dialog={"/ui/s/" (reading.info.id) "/branch/" (index)} { (Icon::Branch) }
            }
        }
    }
}

/// Whether it may still look different later.
pub fn is_changing(reading: &Reading, item: &Item) -> bool {
    matches!(&item.kind, ItemKind::Call(call) if call.result.is_none())
        || reading.links(item).child.is_some()
}

pub fn prose(text: &str) -> Html {
    html! { div.prose { (markdown::render(&cut(text))) } }
}

pub fn reasoning(text: &str, open: bool) -> Html {
    html! {
        details.thought open[open] {
            summary { span.mark.fold { (Icon::Chevron) } b { "Thinking" } span.subject { (text::one_line(text, 160)) } }
            (prose(text))
        }
    }
}

fn notice(from: Source, text: &str) -> Html {
    html! {
        details {
            summary {
                span.mark.fold { (Icon::Chevron) }
                b { @if let Source::Child(child) = from { "Report from " (child) } @else { "Notice" } }
                span.subject { (text::one_line(text, 160)) }
            }
            div.detail { pre { (harmless(&cut(text))) } }
        }
    }
}

fn tool_call(reading: &Reading, item: &CallItem, child: Option<&AgentRow>) -> Html {
    let working = reading.row().is_some_and(|row| row.status.is_active());
    let status = match (&item.result, child) {
        (Some(result), _) if result.is_error => Status::Failed,
        (_, Some(child)) => child.status,
        (Some(_), None) => Status::Completed,
        (None, None) if working => Status::Running,
        (None, None) => Status::Interrupted,
    };
    let change = item.facts.change.as_ref();
    html! {
        details.call {
            summary {
                (mark(status))
                b { (text::one_line(&item.call.name, 64)) }
                span.subject { (text::call_subject(&item.call)) }
                @if item.facts.refusal.is_some() { span.tag.bad { "refused" } }
                @if let Some(change) = change { (code::diff_size(&change.diff)) }
                @if let Some(child) = child {
                    a.tag href={"/s/" (reading.info.id) "/agents/" (child.id)} { (child.id) }
                }
                span.fold { (Icon::Chevron) }
            }
            div.detail {
                (arguments(&item.call.arguments))
                @if let Some(change) = change.filter(|change| !is_short(&change.diff)) { (code::diff(&change.diff)) }
                @if let Some(result) = &item.result {
                    pre.failed[result.is_error] { (harmless(&cut(&result.text))) }
                }
            }
        }
        @if let Some(change) = change.filter(|change| is_short(&change.diff)) {
            div.detail { (code::diff(&change.diff)) }
        }
    }
}

fn is_short(diff: &str) -> bool {
    (1..=OPEN_DIFF_LINES).contains(&diff.lines().count())
}

fn arguments(json: &str) -> Html {
    let Ok(Value::Object(named)) = serde_json::from_str(json) else {
        return html! { pre { (harmless(&cut(json))) } };
    };
    html! {
        dl { @for (name, value) in named {
            dt { (harmless(&name)) }
            dd { (harmless(&cut(&value.as_str().map_or_else(|| value.to_string(), Into::into)))) }
        } }
    }
}

pub fn cut(text: &str) -> std::borrow::Cow<'_, str> {
    let head = &text[..text.floor_char_boundary(MOST_BYTES)];
    match text.len() - head.len() {
        0 => text.into(),
        more => format!("{head}\n\n[{more} more bytes; `octo sessions export` has them]").into(),
    }
}
