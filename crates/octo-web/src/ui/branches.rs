//! Making a branch, the family tree, and two sessions side by side.

use std::collections::HashMap;

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::get;
use maud::{Html, html};
use octo_protocol::{AgentId, ItemKind, Seq, text};
use octo_store::SessionInfo;

use super::{conversation, session};
use crate::app::{App, Found};
use crate::error::Result;
use crate::reading::Reading;
use crate::render::icon::Icon;
use crate::render::{self, banner, dialog, mark};

/// Branches of branches deeper than this are indented no further.
const MOST_DEPTH: usize = 12;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/s/{id}/branch/{message}", get(offer))
        .route("/s/{id}/branches", get(family))
        .route("/s/{id}/beside/{other}", get(beside))
}

async fn offer(
    State(app): State<App>,
    Found(info): Found,
    Path((_, message)): Path<(String, usize)>,
) -> Result<Html> {
    app.blocking(move |app| {
        let reading = Reading::load(app, info, AgentId::ROOT)?;
        let item = reading.message(message)?;
        let typed = crate::api::typed(item);
        let files = html! {
            p { "A branch copies the conversation, not the files. Both sessions work in "
                code { (render::folder_name(&reading.info)) } " as it is now." }
        };
        let fields = html! {
            input type="number" name="message_id" value=(message) hidden;
            @if let Some(typed) = typed {
                // HTML drops one newline here, which must not be the message's own.
                label { "The new session goes on from this message" textarea name="text" required autofocus { "\n" (typed) } }
            } @else {
                p { "The new session has everything up to and including this:" }
                blockquote { (gist(&item.kind)) }
            }
            (banner("info", Icon::Branch, files))
        };
        let (heading, verb) = match typed {
            Some(_) => ("Edit and branch", "Branch and send"),
            None => ("Branch from here", "Branch"),
        };
        let call = format!("POST /api/sessions/{}/branch", reading.info.id);
        Ok(dialog(heading, &call, Some("open"), fields, html! { button.primary autofocus { (verb) } }))
    })
    .await
}

fn gist(kind: &ItemKind) -> String {
    match kind {
        ItemKind::Call(item) => text::call(&item.call),
        ItemKind::Input { text, .. }
        | ItemKind::Text { text }
        | ItemKind::Reasoning { text }
        | ItemKind::Note { text }
        | ItemKind::Problem { text } => text::one_line(text, 240),
    }
}

/// A session's relatives, oldest first, so a source comes before its branches.
struct Family(Vec<SessionInfo>);

impl Family {
    fn source_of(&self, info: &SessionInfo) -> Option<(&SessionInfo, Seq)> {
        let point = info.branched_from.as_ref()?;
        Some((self.0.iter().find(|member| member.id == point.session)?, point.seq))
    }

    /// For the session and each of its sources, deleted or not: how much of that log it has.
    fn inherited<'a>(&'a self, mut info: &'a SessionInfo) -> HashMap<&'a str, Seq> {
        let (mut shared, mut all) = (Seq::MAX, HashMap::from([(info.id.as_str(), Seq::MAX)]));
        while let Some(point) = &info.branched_from {
            shared = shared.min(point.seq);
            all.insert(&point.session, shared);
            let Some((source, _)) = self.source_of(info) else { break };
            info = source;
        }
        all
    }

    /// The last entry that both have.
    fn parting(&self, one: &SessionInfo, other: &SessionInfo) -> Option<Seq> {
        let theirs = self.inherited(other);
        let ours = self.inherited(one).into_iter();
        ours.filter_map(|(id, seq)| Some(seq.min(*theirs.get(id)?)))
            .max()
            .filter(|seq| *seq < Seq::MAX)
    }

    /// The members by the one that each hangs under; `None` for those at the top.
    fn nesting(&self) -> HashMap<Option<&str>, Vec<&SessionInfo>> {
        let (mut placed, mut under) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for info in &self.0 {
            let source = info.branched_from.as_ref().map(|point| point.session.as_str());
            let (parent, depth) = match source.and_then(|source| placed.get(source)) {
                Some(&(above, MOST_DEPTH)) => (above, MOST_DEPTH),
                Some(&(_, depth)) => (source, depth + 1),
                None => (None, 0),
            };
            placed.insert(info.id.as_str(), (parent, depth));
            under.entry(parent).or_default().push(info);
        }
        under
    }

    fn tree(
        &self,
        nesting: &HashMap<Option<&str>, Vec<&SessionInfo>>,
        parent: Option<&str>,
        shown: &SessionInfo,
    ) -> Html {
        html! {
            @if let Some(members) = nesting.get(&parent) {
                ul.tree { @for info in members {
                    li { (self.member(info, shown)) (self.tree(nesting, Some(&info.id), shown)) }
                } }
            }
        }
    }

    fn member(&self, info: &SessionInfo, shown: &SessionInfo) -> Html {
        html! {
            div.member.current[info.id == shown.id] {
                (mark(info.summary.status))
                div.heading {
                    h3 { a href={"/s/" (info.id)} { (render::title(info)) } }
                    p.facts {
                        @match (&info.branched_from, self.source_of(info)) {
                            (None, _) => span { "the original" },
                            (_, None) => span { "its source was deleted" },
                            (_, Some((source, seq))) => span { a href={"/s/" (source.id) "?at=" (seq)} { "where it branched" } },
                        }
                        span { (text::age(info.updated_ms)) }
                        span.wide { (text::one_line(&info.summary.model, 60)) }
                        (render::spending(&info.summary.usage))
                    }
                }
                @if info.id == shown.id { span.tag { "this session" } } @else {
                    a.button href={"/s/" (shown.id) "/beside/" (info.id)} { "Side by side" }
                }
            }
        }
    }
}

async fn family(State(app): State<App>, Found(info): Found) -> Result<Html> {
    app.blocking(move |app| {
        let family = Family(app.store.family(&info)?);
        let content = html! {
            (family.tree(&family.nesting(), None, &info))
            p.aside {
                @if family.0.len() < 2 { "No branches yet. " }
                "Every message has a " (Icon::Branch) " button that starts a new session from there. "
                "A branch copies the conversation, not the files, and its totals include what it copied."
            }
        };
        Ok(session::page(&info, "/branches", "view=head", session::sheet(content)))
    })
    .await
}

async fn beside(
    State(app): State<App>,
    Found(info): Found,
    Path((_, other)): Path<(String, String)>,
) -> Result<Html> {
    app.blocking(move |app| {
        let other = app.find(&other)?;
        let at = Family(app.store.family(&info)?).parting(&info, &other);
        Ok(html! {
            div.beside { @for (side, info) in [&info, &other].into_iter().enumerate() {
                section.pane data-session=(info.id)
                    data-live={"/ui/s/" (info.id) "/live?view=conversation" @if let Some(at) = at { "&at=" (at) }} {
                    header.top {
                        @if side == 0 { (session::drawer_button()) }
                        div.heading data-region="heading" {}
                        a.button href={"/s/" (info.id)} { "Open" }
                    }
                    (conversation::thread(info, AgentId::ROOT, at))
                }
            } }
        })
    })
    .await
}
