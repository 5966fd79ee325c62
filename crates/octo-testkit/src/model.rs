//! The scripted model: it records each request and streams the reply that the test chose.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use octo_model::{HttpRequest, HttpResponse, Transport};
use parking_lot::Mutex;
use serde_json::json;

use crate::plan::Plan;
use crate::reply::Fault;
use crate::wire::{Answer, Events};
use crate::{Protocol, Reply, Request, Server, Stall, Step, until};

/// Clones share one plan and one record.
#[derive(Clone)]
pub struct ScriptedModel(Arc<Shared>);

struct Shared {
    plan: Mutex<Plan>,
    unplanned: Mutex<Step>,
    requests: Mutex<Vec<Arc<Request>>>,
    violations: Mutex<Vec<String>>,
    replies: AtomicU64,
}

impl Default for ScriptedModel {
    fn default() -> Self {
        Self(Arc::new(Shared {
            plan: Mutex::default(),
            unplanned: Mutex::new("finished".into()),
            requests: Mutex::default(),
            violations: Mutex::default(),
            replies: AtomicU64::default(),
        }))
    }
}

impl ScriptedModel {
    /// A model that answers "finished" to whatever no plan covers.
    pub fn new() -> Self {
        Self::default()
    }

    /// A model whose every reply comes from `script`.
    pub fn scripted<F, R>(script: impl Fn(Arc<Request>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = R> + Send + 'static,
        R: Into<Reply> + 'static,
    {
        let model = Self::new();
        model.otherwise(Step::run(script));
        model
    }

    /// Gives the agents whose first prompt holds `marker` one step per round, in place of any
    /// earlier plan for that marker.
    pub fn plan(&self, marker: &str, steps: Vec<Step>) {
        self.0.plan.lock().set(marker, steps);
    }

    /// Sets the answer to whatever no plan covers.
    pub fn otherwise(&self, step: impl Into<Step>) {
        *self.0.unplanned.lock() = step.into();
    }

    /// The model in process. It uses only tokio's clock, so a paused one works.
    pub fn transport(&self) -> Arc<dyn Transport> {
        Arc::new(self.clone())
    }

    /// The model on a loopback port, for as long as the server is kept.
    pub async fn serve(&self) -> Server {
        Server::start(self.clone()).await
    }

    /// Every request so far, in order of arrival.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.0.requests.lock().clone()
    }

    /// The requests of the agents whose first prompt holds `marker`.
    pub fn sent(&self, marker: &str) -> Vec<Arc<Request>> {
        let plan = self.0.plan.lock();
        self.requests().into_iter().filter(|request| plan.is_from(request, marker)).collect()
    }

    #[track_caller]
    pub fn last(&self, marker: &str) -> Arc<Request> {
        let Some(request) = self.sent(marker).pop() else {
            panic!("{marker} never reached the model");
        };
        request
    }

    /// Waits until `marker` has sent `count` requests.
    pub async fn has_sent(&self, marker: &str, count: usize) {
        let what = format!("{marker} has sent {count} requests");
        until(&what, || self.sent(marker).len() >= count).await;
    }

    /// Requests that a provider would have refused, and panics in a script.
    pub fn violations(&self) -> Vec<String> {
        self.0.violations.lock().clone()
    }

    #[track_caller]
    pub fn assert_no_violations(&self) {
        assert_eq!(self.violations(), Vec::<String>::new(), "the scripted model refused requests");
    }

    pub(crate) async fn answer(&self, http: HttpRequest) -> HttpResponse {
        let Some(protocol) = Protocol::at(&http.url) else {
            return error_response(404, Reply::text(format!("no route for {}", http.url)));
        };
        match self.choose(protocol, http).await {
            Ok((request, reply)) => match reply.error_status {
                Some(status) => error_response(status, reply),
                None => self.stream(&request, reply),
            },
            Err(violation) => {
                self.0.violations.lock().push(violation.clone());
                error_response(400, Reply::text(violation))
            }
        }
    }

    async fn choose(
        &self,
        protocol: Protocol,
        http: HttpRequest,
    ) -> Result<(Arc<Request>, Reply), String> {
        let request = Arc::new(protocol.read(http)?);
        self.0.requests.lock().push(request.clone());
        if let Some(fault) = request.pairing_fault() {
            return Err(fault);
        }
        let planned = self.0.plan.lock().step(&request);
        let step = planned.unwrap_or_else(|| self.0.unplanned.lock().clone());
        let reply = AssertUnwindSafe(async { step.reply(request.clone()).await }).catch_unwind();
        let reply = reply.await.map_err(|_| "the script panicked".to_string())?;
        Ok((request, reply))
    }

    fn stream(&self, request: &Request, reply: Reply) -> HttpResponse {
        let serial = self.0.replies.fetch_add(1, Ordering::Relaxed) + 1;
        let Events { opening, mut blocks, ending, ping } =
            request.protocol.write(&Answer::new(serial, request, &reply));
        if let Some((sent, _)) = reply.fault {
            blocks.truncate(sent);
        }
        let blocks = stream::iter(blocks).flat_map(move |block| chunk(reply.pause, Ok(block)));
        let ending = match reply.fault.map(|(_, fault)| fault) {
            None => chunk(Duration::ZERO, Ok(ending)),
            Some(Fault::Cut) => chunk(reply.pause, Err("the connection was cut".into())),
            Some(Fault::Stall(Stall::Silent)) => stream::pending().boxed(),
            Some(Fault::Stall(Stall::Pings(every))) => {
                stream::repeat(ping).flat_map(move |ping| chunk(every, Ok(ping))).boxed()
            }
        };
        let body = chunk(Duration::ZERO, Ok(opening)).chain(blocks).chain(ending).boxed();
        response(200, "text/event-stream", reply.headers, body)
    }
}

impl Transport for ScriptedModel {
    fn post(&self, request: HttpRequest) -> BoxFuture<'static, Result<HttpResponse, String>> {
        let model = self.clone();
        async move { Ok(model.answer(request).await) }.boxed()
    }
}

type Body = BoxStream<'static, Result<Bytes, String>>;

fn chunk(delay: Duration, text: Result<String, String>) -> Body {
    stream::once(async move {
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        text.map(Bytes::from)
    })
    .boxed()
}

fn error_response(status: u16, reply: Reply) -> HttpResponse {
    let kind = match status {
        401 => "authentication_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    let body = json!({"type": "error", "error": {"type": kind, "message": reply.text}});
    response(status, "application/json", reply.headers, chunk(Duration::ZERO, Ok(body.to_string())))
}

fn response(
    status: u16,
    content_type: &str,
    mut headers: Vec<(String, String)>,
    body: Body,
) -> HttpResponse {
    headers.push(("content-type".into(), content_type.into()));
    HttpResponse { status, headers, body }
}
