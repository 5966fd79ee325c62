//! Serves a script's requests with children, and replays those that the log already holds.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use octo_protocol::{AgentId, Entry, Record, Roster, Script, WorktreeState};
use octo_workflow::{Host, Request, Response};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::agent::CallHost;
use crate::checkpoints::Lease;
use crate::delegation::spawn::{Arguments, Briefs};
use crate::hub::{Hub, State};
use crate::worktree;

/// What a workflow's earlier turns got done, for a run that follows a failed one.
#[derive(Default)]
pub struct Journal {
    pub script: Option<Script>,
    /// By request: the children that completed it, oldest first, with their values.
    finished: HashMap<Value, Vec<(AgentId, Value)>>,
    /// The children that have served the open turn.
    used: HashSet<AgentId>,
    open_steps: HashMap<u32, Value>,
    /// The children whose worktrees the script itself dropped.
    dropped: HashSet<AgentId>,
}

impl Journal {
    pub fn apply(&mut self, entry: Entry) {
        match entry.record {
            Record::Created(profile) => self.script = profile.script,
            Record::TurnOpened { .. } => self.used.clear(),
            Record::StepBegan { step, request, child } => {
                self.used.extend(child);
                if let Ok(Request::Discard { agent_id }) = Request::deserialize(&request) {
                    self.dropped.extend(agent_id.parse::<AgentId>().ok());
                }
                self.open_steps.insert(step, request);
            }
            Record::StepEnded { step, child, result } => {
                if let (Some(request), Some(child), Ok(value)) =
                    (self.open_steps.remove(&step), child, result)
                {
                    self.used.insert(child);
                    self.finished.entry(request).or_default().push((child, value));
                }
            }
            _ => {}
        }
    }

    /// Not a child whose worktree the user has discarded: its work has to be done again.
    fn reuse(&mut self, request: &Value, roster: &Roster) -> Option<(AgentId, Value)> {
        let lost = |child| {
            roster.get(child).is_some_and(|row| row.worktree == Some(WorktreeState::Discarded))
                && !self.dropped.contains(&child)
        };
        let mut finished = self.finished.get(request)?.iter();
        finished.find(|(child, _)| !lost(*child) && self.used.insert(*child)).cloned()
    }
}

pub struct Steps {
    hub: Arc<Hub>,
    id: AgentId,
    cancel: CancellationToken,
    lease: Lease,
    /// With how many responses the script had been given when the briefs were read.
    memory: Mutex<(Journal, Briefs, usize)>,
    given: AtomicUsize,
}

impl Steps {
    pub fn new(
        hub: Arc<Hub>,
        id: AgentId,
        cancel: CancellationToken,
        lease: Lease,
        journal: Journal,
    ) -> Self {
        Self {
            hub,
            id,
            cancel,
            lease,
            memory: Mutex::new((journal, Briefs::default(), 0)),
            given: AtomicUsize::new(0),
        }
    }

    async fn serve(&self, step: u32, request: Request) {
        let Some((begun, background)) =
            self.hub.state().ledger.turns.get(&self.id).map(|turn| (turn.steps, turn.background))
        else {
            return;
        };
        if step < begun {
            return;
        }
        let stored = json!(request);
        let ended = |result| Record::StepEnded { step, child: None, result };
        let record = match request {
            Request::Phase { title } => Record::Phase { title },
            Request::Log { text } => Record::Logged { text },
            Request::Apply { agent_id } => ended(self.apply(step, &agent_id).await),
            Request::Discard { agent_id } => ended(self.discard(&agent_id).await),
            Request::Agent { prompt, agent_type, description, model, tools, isolation, schema } => {
                let (subagent_type, run_in_background) = (Some(agent_type), background);
                let arguments = Arguments {
                    subagent_type,
                    prompt,
                    description,
                    run_in_background,
                    model,
                    tools,
                    isolation,
                    schema,
                };
                match self.spawn(step, &stored, arguments).await {
                    Some(record) => record,
                    None => return,
                }
            }
        };
        // A step that a stop cut short is served again when the run goes on.
        if !self.cancel.is_cancelled() {
            self.hub.change(|change| {
                change.append(self.id, Record::StepBegan { step, request: stored, child: None });
                change.append(self.id, record);
            });
        }
    }

    /// Gives the step's end, unless a new child is now at work on it.
    async fn spawn(&self, step: u32, request: &Value, arguments: Arguments) -> Option<Record> {
        let (journal, briefs, read_at) = &mut *self.memory.lock().await;
        let reused = journal.reuse(request, &self.hub.state().ledger.roster);
        if let Some((child, value)) = reused {
            return Some(Record::StepEnded { step, child: Some(child), result: Ok(value) });
        }
        // Whatever the script has waited for may have changed the files.
        let given = self.given.load(Ordering::Relaxed);
        if std::mem::replace(read_at, given) != given {
            briefs.clear();
        }
        let child = match briefs.prepare(&self.hub, arguments).await {
            Ok(child) => child,
            Err(why) => return Some(Record::StepEnded { step, child: None, result: Err(why) }),
        };
        self.hub.change(|change| {
            let child = Some(child.create(change, None, Some(self.id)));
            change.append(self.id, Record::StepBegan { step, request: request.clone(), child });
        });
        None
    }

    async fn apply(&self, step: u32, agent: &str) -> Result<Value, String> {
        let host =
            CallHost::new(&self.hub, self.id, format!("step_{step}"), Some(self.lease.clone()));
        let output = worktree::apply(&self.hub, self.own_child(agent)?, &host, &self.cancel)
            .await
            .ok_or("stopped")?;
        if output.is_error { Err(output.text) } else { Ok(output.text.into()) }
    }

    async fn discard(&self, agent: &str) -> Result<Value, String> {
        worktree::discard(&self.hub, self.own_child(agent)?).await.map(|()| Value::Null)
    }

    fn own_child(&self, agent: &str) -> Result<AgentId, String> {
        let agent = agent.parse()?;
        let own = self
            .hub
            .state()
            .ledger
            .roster
            .get(agent)
            .is_some_and(|row| row.workflow == Some(self.id));
        own.then_some(agent).ok_or_else(|| format!("{agent} is not an agent of this workflow"))
    }
}

impl Host for Steps {
    fn start(&self, step: u32, request: Request) -> BoxFuture<'_, ()> {
        self.serve(step, request).boxed()
    }

    fn next(&self) -> BoxFuture<'_, Response> {
        let next = async {
            let place = self.given.load(Ordering::Relaxed);
            let look =
                |state: &State| state.ledger.turns.get(&self.id)?.responses.get(place).cloned();
            let response = self.hub.wait_for(self.id, look).await;
            self.given.store(place + 1, Ordering::Relaxed);
            response
        };
        next.boxed()
    }
}
