//! A session's events as server-sent events. They are pulled as the client reads, from the
//! engine's feed or from the store, so a stalled client holds at most one page of them.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::routing::get;
use octo_engine::Feed;
use octo_protocol::{Entry, Event, Seq};
use octo_store::Selection;

use crate::app::{App, Found};
use crate::drivers::POLL;
use crate::error::{Failure, Result};

pub fn routes() -> Router<App> {
    Router::new().route("/sessions/{id}/events", get(events))
}

struct Follower {
    app: App,
    id: String,
    /// The last entry sent.
    seq: Seq,
    feed: Option<Feed>,
    page: VecDeque<Entry>,
}

async fn events(
    State(app): State<App>,
    Found(info): Found,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let unknown =
        || Failure::bad_request("Last-Event-ID is not the id of an event of this session");
    let seq = match headers.get("last-event-id").filter(|id| !id.is_empty()) {
        Some(id) => id.to_str().ok().and_then(|id| id.parse::<u32>().ok()).ok_or_else(unknown)?,
        None => 0,
    };
    let held = app.drivers.get(&info.id);
    let follower =
        Follower { app, id: info.id, seq: seq.into(), feed: None, page: VecDeque::new() };
    let published = held.map_or(0, |held| held.session.look(|roster| roster.seq));
    if follower.seq > published && follower.stored_after(follower.seq - 1).await?.is_empty() {
        return Err(unknown());
    }
    let stream = futures_util::stream::unfold(follower, async |mut follower| {
        let (event, mut frame) = (follower.next().await?, sse::Event::default());
        if let Event::Entry(entry) = &event {
            follower.seq = entry.seq;
            frame = frame.id(entry.seq.to_string());
        }
        Some((frame.json_data(event), follower))
    });
    Ok(Sse::new(stream).keep_alive(KeepAlive::default()))
}

impl Follower {
    /// `None` once the session is deleted, or the store fails.
    async fn next(&mut self) -> Option<Event> {
        loop {
            if let Some(entry) = self.page.pop_front() {
                return Some(Event::Entry(Arc::new(entry)));
            } else if let Some(feed) = &mut self.feed {
                if let Some(event) = feed.next().await {
                    return Some(event);
                }
                self.feed = None;
                tokio::time::sleep(POLL / 10).await;
            } else if let Some(held) = self.app.drivers.get(&self.id) {
                self.feed = Some(held.session.feed(self.seq));
            } else {
                self.page = self.stored_after(self.seq).await.ok()?.into();
                if self.page.is_empty() {
                    self.app.drivers.poll(&self.id).await;
                }
            }
        }
    }

    fn stored_after(&self, after: Seq) -> impl Future<Output = Result<Vec<Entry>>> + use<> {
        let (app, id) = (self.app.clone(), self.id.clone());
        let read = move |app: &App| {
            Ok(app.store.page(&app.find(&id)?.id, Selection { agent: None, after })?)
        };
        async move { app.blocking(read).await }
    }
}
