//! The root's commands that run on after their call.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use futures_util::future::BoxFuture;
use octo_model::ToolSpec;
use octo_protocol::text::one_line;
use octo_protocol::{Job, JobId, JobKind};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::task::JoinHandle;

use super::running::Running;
use super::seconds;
use crate::{Audience, Context, Effect, Failure, Output, Tool, tool_spec};

const MOST_RUNNING: usize = 64;
const NOTICE_BYTES: usize = 2000;

#[derive(Default)]
pub struct Jobs {
    all: Mutex<BTreeMap<JobId, Arc<Tracked>>>,
    reporters: Mutex<Vec<JoinHandle<()>>>,
}

struct Tracked {
    running: Running,
    /// Held by a call that follows the job, so that its report waits to learn what the call saw.
    followed: tokio::sync::Mutex<()>,
    end_was_seen: AtomicBool,
}

impl Jobs {
    pub fn check_room(&self) -> Result<(), Failure> {
        match self.all.lock().values().filter(|job| job.running.ending().is_none()).count() {
            ..MOST_RUNNING => Ok(()),
            _ => {
                Err(format!("{MOST_RUNNING} commands are in the background. Kill some first.")
                    .into())
            }
        }
    }

    /// At shutdown: waits until the end of each job has been reported.
    pub async fn reported(&self) {
        let reporters = take(&mut *self.reporters.lock());
        for reporter in reporters {
            let _ = reporter.await;
        }
    }

    fn find(&self, id: JobId) -> Result<Arc<Tracked>, Failure> {
        let all = self.all.lock();
        all.get(&id).cloned().ok_or_else(|| {
            let known: Vec<_> = all.keys().map(JobId::to_string).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            format!("{id} is not among the commands since octo last started: {known}.").into()
        })
    }
}

pub fn adopt(context: &Context<'_>, running: Running, job: Job) -> JobId {
    let (agent, host) = (context.agent.clone(), context.host.clone());
    let (command, detached) = (one_line(&job.command, 120), job.kind == JobKind::Detached);
    let id = host.job_started(job);
    let job =
        Arc::new(Tracked { running, followed: Default::default(), end_was_seen: false.into() });
    let jobs = &context.agent.workspace.terminal.jobs;
    jobs.all.lock().insert(id, job.clone());
    let reporter = tokio::spawn(async move {
        let end = async {
            let ending = job.running.ended().await;
            drop(job.followed.lock().await);
            ending
        };
        let closing = &agent.workspace.terminal.closing;
        let ending = closing.run_until_cancelled(end).await.filter(|_| !closing.is_cancelled());
        match ending {
            Some(ending) => {
                let notice = (!job.end_was_seen.load(SeqCst)).then(|| {
                    let tail = job.running.excerpt.lock().ending(NOTICE_BYTES);
                    let hint = job.running.hint(&agent, &tail, &ending).unwrap_or_default();
                    format!("{id} (`{command}`) ended: {ending}.\n{tail}{hint}")
                        .trim_end()
                        .to_owned()
                });
                host.job_ended(id, ending.to_string(), notice);
            }
            None if detached => {}
            None => host.job_ended(id, job.running.kill().await.to_string(), None),
        }
    });
    let mut reporters = jobs.reporters.lock();
    reporters.retain(|reporter| !reporter.is_finished());
    reporters.push(reporter);
    id
}

/// The two tools that follow a job.
#[derive(Clone, Copy, PartialEq)]
pub enum Follow {
    Output,
    Kill,
}

#[derive(Deserialize)]
struct Arguments {
    id: JobId,
    wait: Option<f64>,
}

impl Tool for Follow {
    fn name(&self) -> &str {
        match self {
            Self::Output => "terminal_output",
            Self::Kill => "terminal_kill",
        }
    }

    fn spec(&self, _: Audience) -> ToolSpec {
        let about = match self {
            Self::Output => {
                "Get a background command's state and new output. Its end is announced, so don't poll."
            }
            Self::Kill => "End a background command and all that it started.",
        };
        let wait = ("wait?", "number", "First wait up to this many seconds for it to end");
        tool_spec(self.name(), about, &[("id", "string", "Such as cmd_1"), wait])
    }

    /// Taking output uses it up, so these calls must not overlap as reads do.
    fn effect(&self) -> Effect {
        Effect::Command
    }

    fn may_change_files(&self) -> bool {
        false
    }

    fn root_only(&self) -> bool {
        true
    }

    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        Box::pin(async move {
            let Arguments { id, wait } = context.arguments()?;
            let job = context.agent.workspace.terminal.jobs.find(id)?;
            let _following = context.unless_cancelled(job.followed.lock()).await?;
            if let Some(wait) = seconds("wait", wait)? {
                let _ = context
                    .unless_cancelled(tokio::time::timeout(wait, job.running.ended()))
                    .await?;
            }
            let ending = match job.running.ending() {
                None if *self == Self::Kill => {
                    context.begin().await?;
                    Some(job.running.kill().await)
                }
                ending => ending,
            };
            let text = job.running.take_output();
            let Some(ending) = ending else {
                return Ok(Output::ok(format!("{text}[{id} is still running.]")));
            };
            job.end_was_seen.store(true, SeqCst);
            let hint = job.running.hint(context.agent, &text, &ending).unwrap_or_default();
            Ok(Output::ok(format!("{text}[{id} ended: {ending}.]{hint}")))
        })
    }
}
