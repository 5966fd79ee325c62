//! Replies laid out ahead: for each agent, one step per round.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{self, BoxFuture};

use crate::{Gate, Reply, Request};

/// What the model does with one request. A text, calls or a [`Reply`] convert into one.
#[derive(Clone)]
pub struct Step(Arc<dyn Fn(Arc<Request>) -> BoxFuture<'static, Reply> + Send + Sync>);

/// A list of [`Step`]s from anything that converts into one.
#[macro_export]
macro_rules! steps {
    ($($step:expr),* $(,)?) => { ::std::vec![$($crate::Step::from($step)),*] };
}

impl Step {
    /// Replies with what an async closure gives.
    pub fn run<F, R>(script: impl Fn(Arc<Request>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = R> + Send + 'static,
        R: Into<Reply> + 'static,
    {
        Self(Arc::new(move |request| script(request).map(Into::into).boxed()))
    }

    /// Replies with what a plain closure gives.
    pub fn with<R: Into<Reply>>(script: impl Fn(&Request) -> R + Send + Sync + 'static) -> Self {
        Self::run(move |request| future::ready(script(&request).into()))
    }

    /// Never answers, not even with headers.
    pub fn hang() -> Self {
        Self::run(|_| future::pending::<Reply>())
    }

    /// Takes the next of `steps` each time that it is asked, and then keeps to the last.
    pub fn attempts(steps: Vec<Step>) -> Self {
        let asked = AtomicUsize::new(0);
        Self::run(move |request| {
            steps[asked.fetch_add(1, Ordering::Relaxed).min(steps.len() - 1)].reply(request)
        })
    }

    pub fn after(delay: Duration, step: impl Into<Step>) -> Self {
        Self::following(move || tokio::time::sleep(delay), step.into())
    }

    /// Holds the request until the test opens `gate`.
    pub fn behind(gate: &Gate, step: impl Into<Step>) -> Self {
        let gate = gate.clone();
        Self::following(move || gate.opened(), step.into())
    }

    fn following<F>(wait: impl Fn() -> F + Send + Sync + 'static, step: Step) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        Self::run(move |request| {
            let step = step.clone();
            wait().then(move |()| step.reply(request))
        })
    }

    pub(crate) fn reply(&self, request: Arc<Request>) -> BoxFuture<'static, Reply> {
        (self.0)(request)
    }
}

impl<R: Into<Reply>> From<R> for Step {
    fn from(reply: R) -> Self {
        let reply = reply.into();
        Self::with(move |_| reply.clone())
    }
}

/// Steps by the marker that an agent's first prompt holds.
#[derive(Default)]
pub(crate) struct Plan(Vec<(String, Vec<Step>)>);

impl Plan {
    pub fn set(&mut self, marker: &str, steps: Vec<Step>) {
        self.0.retain(|(known, _)| known != marker);
        self.0.push((marker.into(), steps));
    }

    /// The marker that comes first in the opening wins, since a prompt may quote other agents'
    /// prompts; then the longest, so that `CHILD-1` does not claim `CHILD-12`.
    fn entry(&self, request: &Request) -> Option<&(String, Vec<Step>)> {
        let opening = request.opening();
        let found = self.0.iter().filter_map(|entry| Some((opening.find(&entry.0)?, entry)));
        found.min_by_key(|(at, (marker, _))| (*at, usize::MAX - marker.len())).map(|(_, e)| e)
    }

    /// Whether `request` comes from the agent with this marker, be it planned or not.
    pub fn is_from(&self, request: &Request, marker: &str) -> bool {
        if self.0.iter().any(|(known, _)| known == marker) {
            self.entry(request).is_some_and(|(owner, _)| owner == marker)
        } else {
            request.opening().contains(marker)
        }
    }

    pub fn step(&self, request: &Request) -> Option<Step> {
        self.entry(request)?.1.get(request.round).cloned()
    }
}
