//! From a model's name to a server that is ready for it, by the least drastic means.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::BoxFuture;
use octo_model::{ANY_LOCAL_MODEL, LocalHost, Serving, Transport};
use tokio::sync::{Mutex, Semaphore};

use crate::api::{Api, Failure};
use crate::install::install;
use crate::ollama::Ollama;
use crate::program::{FIRST_ANSWER_TRIES, OwnServer};
use crate::{Absent, Machine, User, llama_cpp, lm_studio, ollama};

const MOST_SLOTS: usize = 1024;

/// Making one costs nothing. Dropping it ends the server that it started.
pub struct Local {
    machine: Machine,
    transport: Arc<dyn Transport>,
    state: Mutex<State>,
    doubted: AtomicBool,
}

#[derive(Default)]
struct State {
    own: Option<OwnServer>,
    /// By the name that was asked for, and by the model's own.
    ready: HashMap<String, Ready>,
}

#[derive(Debug, Clone)]
pub struct Ready {
    /// The kind of server, and its address.
    pub(crate) server: String,
    /// The name to ask for again.
    pub model: String,
    pub serving: Serving,
}

impl Ready {
    pub(crate) fn new(server: String, api: &Api, model: &str, window: u64, slots: usize) -> Self {
        let slots = Arc::new(Semaphore::new(slots.clamp(1, MOST_SLOTS)));
        let serving = Serving { address: api.address.clone(), model: model.into(), window, slots };
        Self { server, model: model.into(), serving }
    }
}

impl fmt::Display for Ready {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Serving { model, window, .. } = &self.serving;
        write!(formatter, "{model} on {}, with a window of {window} tokens", self.server)
    }
}

enum Running {
    LlamaCpp(llama_cpp::Properties),
    LmStudio(lm_studio::Models),
    Ollama(ollama::Models),
}

impl Local {
    pub fn new(machine: Machine, transport: Arc<dyn Transport>) -> Self {
        Self { machine, transport, state: Mutex::default(), doubted: AtomicBool::new(false) }
    }

    /// Whether a server is installed or running. It starts nothing.
    pub async fn is_present(&self) -> Result<bool, String> {
        if self.machine.ollama()?.is_some() {
            return Ok(true);
        }
        for address in self.machine.addresses()? {
            if identify(&self.api(address)).await.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `model` may be [`ANY_LOCAL_MODEL`]. Callers take turns, so only one starts a server.
    pub async fn prepare(&self, model: &str, user: &dyn User) -> Result<Ready, String> {
        let mut state = self.state.lock().await;
        if self.doubted.swap(false, Ordering::Relaxed) {
            state.ready.clear();
        }
        if let Some(ready) = state.ready.get(model) {
            return Ok(ready.clone());
        }
        let wanted = Some(model).filter(|model| *model != ANY_LOCAL_MODEL);
        let mut problems = Vec::new();
        match self.find(&mut state.own, wanted, user, &mut problems).await {
            Ok(ready) => {
                problems.iter().for_each(|problem| user.tell(&format!("passed over: {problem}")));
                let ready = state.ready.entry(ready.model.clone()).or_insert(ready).clone();
                state.ready.insert(model.into(), ready.clone());
                Ok(ready)
            }
            Err(last) => {
                Err(problems.into_iter().chain(last).collect::<Vec<_>>().join(".\nAlso, "))
            }
        }
    }

    /// Adds to `problems` why each running server was no use. The error is one more, if any.
    async fn find(
        &self,
        own: &mut Option<OwnServer>,
        wanted: Option<&str>,
        user: &dyn User,
        problems: &mut Vec<String>,
    ) -> Result<Ready, Option<String>> {
        let (mut lacking_model, mut ollama_runs) = (None, false);
        for address in self.machine.addresses()? {
            let api = self.api(address);
            let outcome = match identify(&api).await {
                Some(Running::LlamaCpp(properties)) => properties.ready(&api, wanted),
                Some(Running::LmStudio(models)) => models.ready(&api, wanted),
                Some(Running::Ollama(installed)) => {
                    ollama_runs = true;
                    let ollama = Ollama { api, installed };
                    let Some(outcome) = ollama.ready(wanted, user).await.transpose() else {
                        lacking_model.get_or_insert(ollama);
                        continue;
                    };
                    outcome
                }
                None if self.machine.address.is_some() => Err(format!(
                    "no Ollama, llama.cpp or LM Studio answers at {}. Start it, or use \
                     --provider openai-compatible for another kind of server",
                    api.address
                )),
                None => continue,
            };
            match outcome {
                Ok(ready) => return Ok(ready),
                Err(problem) => problems.push(problem),
            }
        }
        let ollama = match lacking_model {
            Some(ollama) => ollama,
            // A second Ollama would have the same problem, and compete for memory.
            None if ollama_runs || self.machine.address.is_some() => return Err(None),
            None => {
                let ollama = self.own_ollama(own, user).await?;
                match ollama.ready(wanted, user).await? {
                    Some(ready) => return Ok(ready),
                    None => ollama,
                }
            }
        };
        Ok(ollama.download(wanted, user).await?)
    }

    async fn own_ollama(
        &self,
        own: &mut Option<OwnServer>,
        user: &dyn User,
    ) -> Result<Ollama, String> {
        if let Some(server) = own
            && let Ok(ollama) = self.connect(server).await
        {
            return Ok(ollama);
        }
        *own = None;
        let program = match self.machine.ollama()? {
            Some(program) => program,
            None => install(&self.machine, user).await?,
        };
        user.tell(&format!("starting {}, which ends with octo", program.display()));
        self.connect(own.insert(OwnServer::start(&program, &self.machine).await?)).await
    }

    async fn connect(&self, server: &OwnServer) -> Result<Ollama, String> {
        let api = self.api(server.address.clone());
        let mut answer = api.get(ollama::PROBE).await;
        for _ in 1..FIRST_ANSWER_TRIES {
            if let Err(Failure::Silent(_)) = answer {
                answer = api.get(ollama::PROBE).await;
            }
        }
        let failed =
            |cause| format!("the Ollama that octo started failed: {}", String::from(cause));
        Ok(Ollama { installed: answer.map_err(failed)?, api })
    }

    fn api(&self, address: String) -> Api {
        Api { address, transport: self.transport.clone() }
    }
}

/// Ollama comes last, since the others imitate parts of its API.
async fn identify(api: &Api) -> Option<Running> {
    match api.get(llama_cpp::PROBE).await {
        Ok(properties) => return Some(Running::LlamaCpp(properties)),
        Err(Failure::Silent(_)) => return None,
        Err(Failure::Refused(_)) => {}
    }
    if let Ok(models) = api.get(lm_studio::PROBE).await {
        return Some(Running::LmStudio(models));
    }
    api.get(ollama::PROBE).await.ok().map(Running::Ollama)
}

impl LocalHost for Local {
    /// A model can choose the name that arrives here, so this never downloads anything.
    fn serve<'a>(&'a self, model: &'a str) -> BoxFuture<'a, Result<Serving, String>> {
        Box::pin(async move { Ok(self.prepare(model, &Absent).await?.serving) })
    }

    fn doubt(&self) {
        self.doubted.store(true, Ordering::Relaxed);
    }
}
