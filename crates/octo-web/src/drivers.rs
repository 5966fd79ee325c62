//! The sessions that run in this server. It takes one when a command comes, and keeps it between
//! turns, since its MCP servers and its sandbox's loopback and temporary folder end when it goes.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use futures_util::FutureExt;
use futures_util::future::join_all;
use octo_engine::{EngineError, Feed, Session, Settings};
use octo_protocol::{Command, ModelId, Roster, Status, Usage, now_ms};
use octo_store::{SessionInfo, Store, Summary};
use parking_lot::Mutex;
use tokio::sync::{RwLock, watch};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::Host;
use crate::error::{Failure, Result};
use crate::present::Present;

/// How long a session at rest is kept once no page shows it.
const KEEP: Duration = Duration::from_secs(5 * 60);
/// Of sessions at rest, so that a script that starts a thousand leaves no thousand MCP servers.
const MOST_KEPT: usize = 8;
/// The same, counting those used a moment ago, of which a script can make hundreds a second.
const MOST_RESTING: usize = 32;
/// How often a quiet session is considered for letting go.
const CHECK: Duration = Duration::from_secs(2);
/// Each session with no message holds a lock file open.
const MOST_BLANKS: usize = 100;
/// How often a session that another process drives is looked at.
pub const POLL: Duration = Duration::from_millis(250);

pub struct Drivers {
    host: Arc<dyn Host>,
    store: Store,
    held: watch::Sender<HashMap<String, Arc<Held>>>,
    /// Taken to open a session, so that two commands don't both try. True once the server stops.
    stopped: tokio::sync::Mutex<bool>,
    /// The session whose lock is being taken, and which is not among the held yet.
    opening: Mutex<Option<String>>,
}

pub struct Held {
    pub session: Session,
    pub present: watch::Sender<Present>,
    /// Stands in for the store's row until the first message makes one.
    blank: Mutex<Option<SessionInfo>>,
    /// Commands share it, and closing takes it alone. False once closed.
    open: RwLock<bool>,
    /// When it last had a command or an event, or was drawn on a page.
    used: Mutex<Instant>,
}

impl Held {
    pub fn touch(&self) {
        *self.used.lock() = Instant::now();
    }
}

impl Drivers {
    pub fn new(host: Arc<dyn Host>, store: Store) -> Self {
        Self {
            host,
            store,
            held: watch::Sender::default(),
            stopped: false.into(),
            opening: None.into(),
        }
    }

    pub fn get(&self, id: &str) -> Option<Arc<Held>> {
        self.held.borrow().get(id).cloned()
    }

    /// Whether the session's lock, if it is taken, is this server's.
    pub fn claims(&self, id: &str) -> bool {
        self.opening.lock().as_deref() == Some(id) || self.get(id).is_some()
    }

    /// Waits until this server drives the session, but no longer than one poll.
    pub async fn poll(&self, id: &str) {
        let mut held = self.held.subscribe();
        let _ = timeout(POLL, held.wait_for(|held| held.contains_key(id))).await;
    }

    pub fn blank(&self, id: &str) -> Option<SessionInfo> {
        self.get(id)?.blank.lock().clone()
    }

    pub fn blanks(&self) -> Vec<SessionInfo> {
        self.held.borrow().values().filter_map(|held| held.blank.lock().clone()).collect()
    }

    pub async fn create(self: &Arc<Self>, cwd: &Path, model: ModelId) -> Result<SessionInfo> {
        if self.blanks().len() >= MOST_BLANKS {
            let why = format!("{MOST_BLANKS} sessions have no message yet. Use or delete one");
            return Err(Failure::new(StatusCode::TOO_MANY_REQUESTS, why));
        }
        let session = Session::create(self.settings(cwd, None).await?, &self.store, model).await?;
        let (status, usage) = (Status::Completed, Usage::default());
        let ModelId { provider, model } = session.model();
        let info = SessionInfo {
            id: session.id().into(),
            cwd: cwd.to_string_lossy().into(),
            title: String::new(),
            created_ms: now_ms(),
            updated_ms: now_ms(),
            branched_from: None,
            summary: Summary { status, provider, model, children: 0, usage },
        };
        self.adopt(session, Some(info.clone())).await?;
        Ok(info)
    }

    pub async fn send(self: &Arc<Self>, info: &SessionInfo, command: Command) -> Result<()> {
        self.drive(info, |session| async move { session.send(command).await }).await
    }

    /// Takes the session if need be. The work is carried out whole, even if its client hangs up.
    pub async fn drive<T: Send + 'static, F: Future<Output = Result<T, EngineError>> + Send>(
        self: &Arc<Self>,
        info: &SessionInfo,
        work: impl FnOnce(Session) -> F + Send + 'static,
    ) -> Result<T> {
        let (drivers, info) = (self.clone(), info.clone());
        tokio::spawn(async move {
            loop {
                let held = drivers.hold(&info).await?;
                let open = held.open.read().await;
                if *open {
                    held.touch();
                    let done = work(held.session.clone()).await?;
                    let mut blank = held.blank.lock();
                    blank.take_if(|_| held.session.look(|roster| roster.root().is_some()));
                    blank
                        .iter_mut()
                        .for_each(|info| info.summary.model = held.session.model().model);
                    return Ok(done);
                }
            }
        })
        .await?
    }

    /// Frees the session for another process, unless an agent is at work.
    pub async fn hand_over(self: &Arc<Self>, id: &str) -> Result<()> {
        if self.blank(id).is_some() {
            return Err(Failure::conflict("a session can be handed over once it has a message"));
        }
        let busy = "its agents are still at work. Wait for them, or stop them first";
        let freed = self.close_if(id, |roster| !roster.is_busy()).await?;
        freed.then_some(()).ok_or_else(|| Failure::conflict(busy))
    }

    /// Suspends the session's work, if it runs here, and frees it.
    pub async fn close(self: &Arc<Self>, id: &str) -> Result<()> {
        self.close_if(id, |_| true).await.map(drop)
    }

    async fn close_if(self: &Arc<Self>, id: &str, when: fn(&Roster) -> bool) -> Result<bool> {
        let (drivers, Some(held)) = (self.clone(), self.get(id)) else { return Ok(true) };
        tokio::spawn(async move { drivers.release(&held, when).await }).await?
    }

    pub async fn close_all(&self) -> Result<()> {
        *self.stopped.lock().await = true;
        let all: Vec<_> = self.held.borrow().values().cloned().collect();
        let closing = all.iter().map(|held| self.release(held, |_| true));
        join_all(closing).await.into_iter().try_for_each(|freed| freed.map(drop))
    }

    async fn hold(self: &Arc<Self>, info: &SessionInfo) -> Result<Arc<Held>> {
        let stopped = self.stopped.lock().await;
        match self.get(&info.id) {
            _ if *stopped => Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, "octo is stopping")),
            Some(held) => Ok(held),
            None => {
                let settings = self.settings(Path::new(&info.cwd), Some(&info.id)).await?;
                *self.opening.lock() = Some(info.id.clone());
                let open = async {
                    self.adopt(Session::open(settings, &self.store, info).await?, None).await
                };
                let held = open.await;
                *self.opening.lock() = None;
                held
            }
        }
    }

    async fn settings(&self, cwd: &Path, stored: Option<&str>) -> Result<Settings> {
        let (host, cwd, stored) = (self.host.clone(), cwd.to_owned(), stored.map(str::to_owned));
        Ok(spawn_blocking(move || host.settings(&cwd, stored.as_deref())).await??)
    }

    async fn adopt(
        self: &Arc<Self>,
        session: Session,
        blank: Option<SessionInfo>,
    ) -> Result<Arc<Held>> {
        let (host, id) = (self.host.clone(), session.id().to_owned());
        if let Err(error) = spawn_blocking(move || host.driving(&id)).await? {
            session.close().await?;
            return Err(error.into());
        }
        let (roster, feed) = session.watch();
        let present = watch::Sender::new(Present::new(roster, session.warnings()));
        let (blank, used) = (blank.into(), Instant::now().into());
        let held = Arc::new(Held { session, present, blank, open: true.into(), used });
        self.held.send_modify(|all| drop(all.insert(held.session.id().into(), held.clone())));
        tokio::spawn(self.clone().attend(held.clone(), feed));
        tokio::spawn(self.clone().make_room());
        Ok(held)
    }

    async fn make_room(self: Arc<Self>) {
        let mut resting: Vec<_> = self.held.borrow().values().cloned().collect();
        resting.retain(|held| at_rest(&held.present.borrow().roster));
        resting.sort_by_cached_key(|held| Reverse(*held.used.lock()));
        let spare = resting.iter().skip(MOST_RESTING);
        join_all(spare.map(|held| self.release(held, at_rest))).await;
    }

    /// Keeps a session's `present` up to date until it is let go of.
    async fn attend(self: Arc<Self>, held: Arc<Held>, mut feed: Feed) {
        loop {
            match timeout(CHECK, feed.next()).await {
                Ok(Some(event)) => {
                    held.touch();
                    held.present.send_modify(|present| present.apply(&event));
                }
                Ok(None) => break,
                Err(_) => match held.session.idle().now_or_never() {
                    Some(Ok(())) if self.is_spare(&held) => {
                        drop(self.release(&held, at_rest).await)
                    }
                    Some(Err(failure)) => {
                        held.present
                            .send_modify(|present| present.failure = Some(failure.to_string()));
                        // Those who watch get to see why.
                        tokio::time::sleep(CHECK).await;
                        break;
                    }
                    _ => {}
                },
            }
        }
        let _ = self.release(&held, |_| true).await;
    }

    fn is_spare(&self, held: &Held) -> bool {
        let (used, all) = (*held.used.lock(), self.held.borrow());
        let fresher = all.values().filter(|other| *other.used.lock() > used);
        let kept = fresher.filter(|other| at_rest(&other.present.borrow().roster));
        used.elapsed() > KEEP || used.elapsed() > CHECK && kept.take(MOST_KEPT).count() == MOST_KEPT
    }

    /// Whether the session is free now.
    async fn release(&self, held: &Held, when: fn(&Roster) -> bool) -> Result<bool> {
        let mut open = held.open.write().await;
        if !*open || !held.session.look(when) {
            return Ok(!*open);
        }
        *open = false;
        let closed = held.session.close().await;
        self.held.send_modify(|all| drop(all.remove(held.session.id())));
        held.present.send_modify(|_| {});
        Ok(closed.map(|()| true)?)
    }
}

/// A session with no message is not in the store, so it can't be let go of.
fn at_rest(roster: &Roster) -> bool {
    roster.root().is_some() && !roster.is_busy() && roster.jobs.is_empty()
}
