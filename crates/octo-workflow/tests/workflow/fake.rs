//! A host whose agents are a function, and which keeps a journal.

use futures_util::future::BoxFuture;
use octo_workflow::{Host, Request, Response, ScriptError};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub type Answer = Result<Value, String>;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Step(u32, Request),
    Response(Response),
}

#[derive(Default)]
struct State {
    journal: Vec<Entry>,
    open: Vec<(u32, Request)>,
    /// Picks the step that finishes next. Without it, the oldest does.
    order: Option<fastrand::Rng>,
    /// Responses to give first, last to first.
    replay: Vec<Response>,
}

pub struct Fake {
    answer: Box<dyn Fn(&Request) -> Answer + Send + Sync>,
    state: Mutex<State>,
}

impl Fake {
    pub fn new(answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        Self { answer: Box::new(answer), state: Mutex::default() }
    }

    /// Agents report their prompt in capitals, and fail if it holds `bad`.
    pub fn shouting() -> Self {
        Self::new(|request| match request {
            Request::Agent { prompt, .. } if prompt.contains("bad") => Err("failed: 500".into()),
            Request::Agent { prompt, .. } => Ok(json!(prompt.to_uppercase())),
            _ => Ok(json!("done")),
        })
    }

    pub fn shuffled(self, seed: u64) -> Self {
        self.state.lock().order = Some(fastrand::Rng::with_seed(seed));
        self
    }

    pub fn replaying(self, journal: &[Entry]) -> Self {
        let responses = journal.iter().rev().filter_map(|entry| match entry {
            Entry::Response(response) => Some(response.clone()),
            Entry::Step(..) => None,
        });
        self.state.lock().replay = responses.collect();
        self
    }

    pub async fn run(&self, script: &str, args: Value) -> Result<Value, ScriptError> {
        octo_workflow::run(script, args, self).await
    }

    pub fn journal(&self) -> Vec<Entry> {
        self.state.lock().journal.clone()
    }

    pub fn requests(&self) -> Vec<Request> {
        let requests = self.journal().into_iter().filter_map(|entry| match entry {
            Entry::Step(_, request) => Some(request),
            Entry::Response(_) => None,
        });
        requests.collect()
    }

    pub fn prompts(&self) -> Vec<String> {
        let prompts = self.requests().into_iter().filter_map(|request| match request {
            Request::Agent { prompt, .. } => Some(prompt),
            _ => None,
        });
        prompts.collect()
    }

    pub fn open_steps(&self) -> usize {
        self.state.lock().open.len()
    }

    fn respond(&self) -> Response {
        let state = &mut *self.state.lock();
        let response = state.replay.pop().unwrap_or_else(|| {
            let index = state.order.as_mut().map_or(0, |rng| rng.usize(..state.open.len()));
            let (step, request) = &state.open[index];
            let agent_id =
                matches!(request, Request::Agent { .. }).then(|| format!("agent_{step}"));
            Response { step: *step, agent_id, result: (self.answer)(request) }
        });
        state.open.retain(|(step, _)| *step != response.step);
        state.journal.push(Entry::Response(response.clone()));
        response
    }
}

impl Host for Fake {
    fn start(&self, step: u32, request: Request) -> BoxFuture<'_, ()> {
        let mut state = self.state.lock();
        if request.awaits_response() {
            state.open.push((step, request.clone()));
        }
        state.journal.push(Entry::Step(step, request));
        Box::pin(async {})
    }

    fn next(&self) -> BoxFuture<'_, Response> {
        Box::pin(async { self.respond() })
    }
}

pub async fn result_of(script: &str) -> Value {
    Fake::shouting().run(script, Value::Null).await.unwrap()
}

pub async fn error_of(script: &str) -> ScriptError {
    Fake::shouting().run(script, Value::Null).await.expect_err(script)
}

#[track_caller]
pub fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

pub fn log(text: &str) -> Request {
    Request::Log { text: text.into() }
}
