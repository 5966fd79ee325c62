//! The engine, as one running tool call sees it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use octo_protocol::{AgentId, Answer, Job, JobId, Question, Record, Seq};
use octo_tools::Host;
use tokio::sync::oneshot;

use super::provisional::{Provisional, confirmed};
use crate::checkpoints::Lease;
use crate::hub::Hub;

pub struct CallHost {
    /// Weak, because the hub's workspace holds the hosts of background commands.
    hub: Weak<Hub>,
    agent: AgentId,
    call_id: String,
    /// For a call that may change the project's files.
    lease: Option<Lease>,
    begun: AtomicBool,
    /// A question or a change needs an agent that is in the log.
    provisional: Option<Arc<Provisional>>,
}

impl CallHost {
    pub fn new(hub: &Arc<Hub>, agent: AgentId, call_id: String, lease: Option<Lease>) -> Self {
        let begun = AtomicBool::new(false);
        Self { hub: Arc::downgrade(hub), agent, call_id, lease, begun, provisional: None }
    }

    pub(super) fn waiting_for(self, provisional: Option<Arc<Provisional>>) -> Self {
        Self { provisional, ..self }
    }

    pub fn has_begun(&self) -> bool {
        self.begun.load(Ordering::Relaxed)
    }
}

/// Withdraws a question whose asker stops waiting.
struct Asking {
    hub: Arc<Hub>,
    agent: AgentId,
    question: Seq,
}

impl Drop for Asking {
    fn drop(&mut self) {
        self.hub.change(|change| {
            if change.state.questions.remove(&self.question).is_some() {
                change
                    .append(self.agent, Record::Answered { question: self.question, answer: None });
            }
        });
    }
}

impl Host for CallHost {
    fn ask(&self, question: Question) -> BoxFuture<'_, Answer> {
        let ask = async move {
            let Some(hub) = self.hub.upgrade().filter(|hub| hub.settings.attended) else {
                let flag = question.flag;
                return Answer::Refuse(format!(
                    "Nobody is there to approve it in this run; `{flag}` would allow it."
                ));
            };
            confirmed(&self.provisional).await;
            let (sender, answer) = oneshot::channel();
            let question = hub.change(|change| {
                let seq = change.append(self.agent, Record::Asked(question)).seq;
                change.state.questions.insert(seq, sender);
                seq
            });
            let _asking = Asking { hub, agent: self.agent, question };
            answer.await.unwrap_or_else(|_| Answer::Refuse("the question was withdrawn".into()))
        };
        ask.boxed()
    }

    fn begin(&self) -> BoxFuture<'_, Result<(), String>> {
        let begin = async {
            confirmed(&self.provisional).await;
            let hub = self.hub.upgrade().ok_or("the session is closed")?;
            if let Some(lease) = &self.lease {
                lease.take(&hub).await;
            }
            if !self.begun.swap(true, Ordering::Relaxed) {
                hub.append(self.agent, Record::CallBegan { call_id: self.call_id.clone() });
            }
            hub.log.committed().await.map_err(|error| error.to_string())
        };
        begin.boxed()
    }

    fn job_started(&self, job: Job) -> JobId {
        let Some(hub) = self.hub.upgrade() else { return JobId(0) };
        hub.change(|change| {
            let id = JobId(change.state.ledger.jobs_started + 1);
            change.append(self.agent, Record::JobStarted { id, job });
            id
        })
    }

    fn job_ended(&self, id: JobId, ending: String, announce: Option<String>) {
        if let Some(hub) = self.hub.upgrade() {
            hub.change(|change| change.end_job(id, ending, announce));
        }
    }
}
