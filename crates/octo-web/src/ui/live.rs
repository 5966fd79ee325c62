//! Keeps a pane up to date, by a stream of lines of JSON.
//!
//! A pane has named regions, each a list of keyed parts. A frame holds the parts that differ from
//! the last one. It is made only when the browser has taken the one before, so a stalled browser
//! skips states, and nothing queues up for it.

use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;
use maud::Markup;
use octo_protocol::{AgentId, Seq};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout};

use super::conversation::{self, Window};
use super::{fleet, questions, session, timeline};
use crate::app::{App, Found};
use crate::error::Result;
use crate::readings::Shared;

const FRAME: Duration = Duration::from_millis(50);
/// Clocks move on even when nothing happens.
const TICK: Duration = Duration::from_millis(500);
/// A costly frame is followed by a pause this many times as long, which leaves the CPU to agents.
const REST: u32 = 4;

pub fn routes() -> Router<App> {
    Router::new().route("/s/{id}/live", get(live))
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum View {
    Conversation,
    Fleet,
    Timeline,
    /// Only what every view of a session has.
    Head,
}

#[derive(Deserialize)]
struct Wanted {
    view: View,
    agent: Option<AgentId>,
    /// The conversation should reach back to this entry.
    at: Option<Seq>,
    /// The `resume` of the last frame that the page got.
    resume: Option<usize>,
}

#[derive(Default, Serialize)]
pub struct Frame {
    regions: Vec<Region>,
    /// The first item that the page may lack or have in an old state.
    pub resume: Option<usize>,
    /// Ends the stream for good.
    error: Option<String>,
    #[serde(skip)]
    pub more_at_once: bool,
    #[serde(skip)]
    sent: Sent,
}

#[derive(Serialize)]
struct Region {
    name: &'static str,
    /// All its keys in order. Absent where parts are only ever added at the end.
    keys: Option<Vec<String>>,
    parts: Vec<(String, String)>,
}

/// The keys and hashes of the parts that the page has.
#[derive(Default)]
struct Sent {
    hasher: RandomState,
    regions: HashMap<&'static str, Vec<(String, u64)>>,
}

impl Frame {
    /// The region holds these parts and no others.
    pub fn list<K: ToString>(
        &mut self,
        name: &'static str,
        parts: impl IntoIterator<Item = (K, Markup)>,
    ) {
        self.compare(name, parts, true);
    }

    pub fn one(&mut self, name: &'static str, part: impl Into<Option<Markup>>) {
        self.list(name, part.into().map(|part| (name, part)));
    }

    /// These parts are new or may have changed. The region keeps its others.
    pub fn extend(&mut self, name: &'static str, parts: Vec<(usize, Markup)>) {
        self.compare(name, parts, false);
    }

    fn compare<K: ToString>(
        &mut self,
        name: &'static str,
        parts: impl IntoIterator<Item = (K, Markup)>,
        whole: bool,
    ) {
        let before = self.sent.regions.remove(name);
        let known: HashMap<_, _> =
            before.iter().flatten().map(|(key, hash)| (key, *hash)).collect();
        let (mut now, mut changed) = (Vec::new(), Vec::new());
        for (key, part) in parts {
            let (key, hash) = (key.to_string(), self.sent.hasher.hash_one(&part.0));
            if known.get(&key) != Some(&hash) {
                changed.push((key.clone(), part.0));
            }
            now.push((key, hash));
        }
        if !changed.is_empty() || whole && before.as_ref() != Some(&now) {
            let keys = whole.then(|| now.iter().map(|(key, _)| key.clone()).collect());
            self.regions.push(Region { name, keys, parts: changed });
        }
        self.sent.regions.insert(name, now);
    }
}

struct Viewer {
    view: View,
    id: String,
    reading: Shared,
    window: Window,
    frame: Frame,
}

impl Viewer {
    /// Fills the frame. Blocks.
    fn draw(&mut self, app: &App) -> Result<()> {
        let Self { view, reading, window, frame, .. } = self;
        let reading = &mut *reading.blocking_lock();
        frame.regions.clear();
        frame.more_at_once = !reading.refresh(app)?;
        if frame.more_at_once {
            return Ok(());
        }
        session::draw(frame, reading);
        questions::draw(frame, reading);
        match view {
            View::Conversation => {
                conversation::draw(frame, reading, window);
                fleet::draw(frame, reading);
            }
            View::Fleet => fleet::draw(frame, reading),
            View::Timeline => timeline::draw(frame, reading),
            View::Head => {}
        }
        Ok(())
    }

    /// The next frame with anything in it, drawn no sooner than `due`, and when the next is due.
    async fn next(mut self, app: &App, mut due: Instant) -> Option<(Self, Instant)> {
        let id = self.id.clone();
        loop {
            tokio::time::sleep_until(due).await;
            let mut present = app.drivers.get(&id).map(|held| held.present.subscribe());
            let began = Instant::now();
            let drawing = app.blocking(|app| {
                self.frame.error = self.draw(app).err().map(|failure| failure.message);
                Ok(self)
            });
            self = drawing.await.ok()?;
            let pause =
                if self.frame.more_at_once { Duration::ZERO } else { began.elapsed() * REST };
            due = Instant::now() + pause.clamp(FRAME, TICK);
            if !self.frame.regions.is_empty() || self.frame.error.is_some() {
                return Some((self, due));
            }
            match &mut present {
                _ if self.frame.more_at_once => due = Instant::now() + FRAME / 5,
                Some(present) => drop(timeout(TICK, present.changed()).await),
                None => app.drivers.poll(&id).await,
            }
        }
    }
}

async fn live(
    State(app): State<App>,
    Found(info): Found,
    Query(wanted): Query<Wanted>,
) -> impl IntoResponse {
    let viewer = Viewer {
        view: wanted.view,
        reading: app.readings.of(&info, wanted.agent.unwrap_or(AgentId::ROOT)),
        id: info.id,
        window: Window::new(wanted.resume, wanted.at),
        frame: Frame::default(),
    };
    let lines = futures_util::stream::unfold((viewer, Instant::now()), move |(viewer, due)| {
        let app = app.clone();
        async move {
            if viewer.frame.error.is_some() {
                return None;
            }
            let (viewer, due) = viewer.next(&app, due).await?;
            let line = serde_json::to_string(&viewer.frame).ok()? + "\n";
            Some((Ok::<_, Infallible>(line), (viewer, due)))
        }
    });
    ([(header::CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines))
}
