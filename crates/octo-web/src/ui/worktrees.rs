//! Work that children left in their worktrees: listed, read, then applied or discarded.

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::routing::get;
use maud::{Html, html};
use octo_protocol::text::{self, harmless};
use octo_protocol::{AgentId, AgentRow, WorktreeState};

use super::fleet;
use super::frame::Frame;
use crate::api::changes::{Seen, fingerprint, patch};
use crate::app::{App, Found};
use crate::error::Result;
use crate::reading::Reading;
use crate::render::icon::Icon;
use crate::render::{code, dialog};

/// Of all files' diffs together. A file that would go past it is only named.
const MOST_BYTES: usize = 500_000;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/s/{id}/review/{agent}", get(review))
        .route("/s/{id}/discard/{agent}", get(discard))
}

pub fn draw(frame: &mut Frame, reading: &Reading) {
    let card = |row: &AgentRow, totals: &str| {
        html! {
            article.card.unapplied {
                div.heading {
                    h3 { span { (fleet::label(row)) } }
                    p.facts { span { (row.id) } span { (totals) } }
                }
                (review_button(reading, row))
            }
        }
    };
    let children = reading.roster.children().iter();
    let cards = children.filter_map(|row| Some((row.id, card(row, text::unapplied(row)?))));
    frame.list("unapplied", cards);
}

pub fn review_button(reading: &Reading, row: &AgentRow) -> Html {
    html! { @if text::unapplied(row).is_some() {
        button.review type="button" data-dialog={"/ui/s/" (reading.info.id) "/review/" (row.id)}
            aria-label={"Review the changes of " (row.id)} { "Review" }
    } }
}

pub fn tag(row: &AgentRow) -> Html {
    html! { @if let Some(state) = &row.worktree {
        span.tag { @match state {
            WorktreeState::Applied => "applied",
            WorktreeState::Discarded => "discarded",
            WorktreeState::Unchanged => "no changes",
            _ if text::unapplied(row).is_some() => "not applied",
            _ => "worktree",
        } }
    } }
}

async fn review(
    State(app): State<App>,
    Found(info): Found,
    Path((_, agent)): Path<(String, AgentId)>,
) -> Result<Html> {
    app.blocking(move |app| {
        let patch = patch(app, &info, agent)?;
        let seen = fingerprint(&patch);
        let content = html! {
            input type="hidden" name="fingerprint" value=(seen);
            p.aside { "Applying merges these into your files, all or none, and makes no commit. Undo takes it back." }
            // The focus starts here, so that a stray Enter applies nothing.
            div.patch tabindex="0" role="region" aria-label="Changes" autofocus { (files(&patch)) }
        };
        let buttons = html! {
            button.danger type="button" data-dialog={"/ui/s/" (info.id) "/discard/" (agent) "?fingerprint=" (seen)} { "Discard" }
            button.primary { "Apply" }
        };
        let call = format!("POST /api/sessions/{}/agents/{agent}/apply", info.id);
        Ok(dialog(&format!("Changes of {agent}"), &call, None, content, buttons))
    })
    .await
}

/// Each line of content has a prefix, so none can pass for a file's heading.
fn files(patch: &str) -> Html {
    let (patch, mut room) = (format!("\n{patch}"), MOST_BYTES);
    let mut fits = |hunks: &str| room.checked_sub(hunks.len()).map(|left| room = left).is_some();
    html! {
        @for file in patch.split("\ndiff --git ").skip(1) {
            @let (head, hunks) = file.split_at(file.find("\n@@").map_or(file.len(), |end| end + 1));
            details.detail open {
                summary {
                    span.fold { (Icon::Chevron) }
                    code { (harmless(text::patched_file(head.lines().next().unwrap_or_default()))) }
                    span.subject { (harmless(&remarks(head))) }
                    (code::diff_size(hunks))
                }
                @if fits(hunks) { (code::diff(hunks)) } @else {
                    p.banner.warn { "Too long to show here. " code { "octo worktrees show" } " prints it." }
                }
            }
        }
        @if patch.trim().is_empty() { p.empty { "Nothing is changed." } }
    }
}

/// What the hunks don't show: modes, renames, and that a file is new, deleted or binary.
fn remarks(head: &str) -> String {
    let remarks = head.lines().skip(1).filter_map(|line| match line.split(' ').next()? {
        "Binary" | "GIT" => Some("binary"),
        "similarity" => Some("renamed"),
        "old" | "new" | "deleted" => Some(line.trim_end_matches(" mode 100644")),
        _ => None,
    });
    remarks.collect::<Vec<_>>().join(", ")
}

async fn discard(
    Found(info): Found,
    Path((_, agent)): Path<(String, AgentId)>,
    Query(seen): Query<Seen>,
) -> Html {
    let warning = html! {
        @if let Some(seen) = seen.fingerprint { input type="hidden" name="fingerprint" value=(seen); }
        p { "Its worktree is deleted with the work in it. This can't be undone." }
    };
    let call = format!("POST /api/sessions/{}/agents/{agent}/discard", info.id);
    let button = html! { button.primary.danger { "Discard" } };
    dialog(&format!("Discard the changes of {agent}?"), &call, None, warning, button)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_is_named_even_past_the_limit_and_text_stays_text() {
        let file = |name: &str, line: &str| {
            format!(
                "diff --git a/{name} b/{name}\n--- a/{name}\n+++ b/{name}\n@@ -0,0 +1 @@\n+{line}\n"
            )
        };
        let page = files(&(file("big", &"x".repeat(MOST_BYTES)) + &file("<i> é", "<script>")))
            .into_string();
        for shown in ["<code>big</code>", "Too long", "<code>&lt;i&gt; é</code>", "+&lt;script&gt;"]
        {
            assert!(page.contains(shown), "{shown}");
        }
        assert!(!page.contains("xxx") && !page.contains("+++"));
    }
}
