//! Keeps a pane up to date, by a stream of lines of JSON.
//!
//! A frame is made only when the browser has taken the one before, so a stalled browser skips
//! states, and nothing queues up for it.

use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;
use octo_protocol::{AgentId, Seq};
use serde::Deserialize;
use tokio::time::{Instant, timeout};

use super::conversation::{self, Window};
use super::frame::Frame;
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
        frame.begin();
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
            if self.frame.has_news() {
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
            Some((Ok::<_, !>(line), (viewer, due)))
        }
    });
    ([(header::CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines))
}
