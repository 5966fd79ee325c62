//! What a tool is, and what it has to work with.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use octo_catalog::ToolGrant;
use octo_model::{Call, Image, ToolSpec};
use octo_protocol::{Answer, Facts, Job, JobId, Question, Subject, text};
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use crate::agent::Agent;
use crate::blocking::{self, Stop};
use crate::parse_arguments;

pub trait Tool: Send + Sync {
    /// The name in [`spec`](Self::spec).
    fn name(&self) -> &str;

    /// The root is offered every argument, so calls are parsed by its spec.
    fn spec(&self, audience: Audience) -> ToolSpec;

    fn effect(&self) -> Effect;

    fn root_only(&self) -> bool {
        false
    }

    /// Whether the sandbox, if there is one, holds the tool to what its agent may write.
    fn confinable(&self) -> bool {
        false
    }

    /// Whether the tool writes only to paths that the policy has judged.
    fn writes_by_path(&self) -> bool {
        false
    }

    fn may_change_files(&self) -> bool {
        !self.effect().overlaps()
    }

    fn mcp_server(&self) -> Option<&str> {
        None
    }

    /// Whether a rule or an entry of a tool list is about this tool, whatever its scope.
    fn is_named_by(&self, rule: &ToolGrant) -> bool {
        rule.names(self.name())
    }

    /// The tool does its own asking, and awaits [`Context::begin`] before it changes anything.
    /// If it has not returned a moment after a cancel, it is dropped.
    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Output, Failure>>;
}

/// Who a spec is written for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Root,
    Child,
    /// A child that may write, in its worktree alone.
    IsolatedChild,
    ReadOnlyChild,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Read,
    Network,
    Write,
    Command,
}

impl Effect {
    /// Whether such calls may run side by side within a round.
    pub fn overlaps(self) -> bool {
        matches!(self, Self::Read | Self::Network)
    }
}

/// The engine's side of one call.
pub trait Host: Send + Sync {
    /// May wait for ever.
    fn ask(&self, question: Question) -> BoxFuture<'_, Answer>;

    /// Commits the record that crash recovery needs. Awaited right before the first side effect.
    fn begin(&self) -> BoxFuture<'_, Result<(), String>>;

    fn job_started(&self, job: Job) -> JobId;

    /// `announce` is the notice for the root, unless it has seen the end or octo is stopping.
    fn job_ended(&self, id: JobId, ending: String, announce: Option<String>);
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Output {
    pub text: String,
    pub is_error: bool,
    pub image: Option<Image>,
    pub facts: Facts,
}

impl Output {
    pub fn ok(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::ok(text) }
    }
}

/// A call that did nothing. Any string converts into one.
#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    text: String,
    refusal: Option<String>,
}

impl Failure {
    /// The user or their policy said no to `what`, such as "write a.txt".
    pub fn refused(what: &str, why: &str) -> Self {
        let what = text::one_line(what, 160);
        Self { text: format!("Not allowed to {what}. {why}"), refusal: Some(what) }
    }

    pub fn interrupted() -> Self {
        "Interrupted.".into()
    }
}

impl<Text: Into<String>> From<Text> for Failure {
    fn from(text: Text) -> Self {
        Self { text: text.into(), refusal: None }
    }
}

impl From<Failure> for Output {
    fn from(Failure { text, refusal }: Failure) -> Self {
        Self { facts: Facts { refusal, ..Facts::default() }, ..Self::error(text) }
    }
}

/// One call under way.
pub struct Context<'a> {
    pub call: &'a Call,
    pub host: Arc<dyn Host>,
    pub cancel: &'a CancellationToken,
    pub(crate) tool: &'a dyn Tool,
    pub(crate) agent: &'a Arc<Agent>,
}

impl Context<'_> {
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        Ok(parse_arguments(self.call, &self.tool.spec(Audience::Root))?)
    }

    /// `Ok` once the user approves.
    pub async fn ask(&self, mut question: Question) -> Result<(), Failure> {
        let (Subject::Command(shown)
        | Subject::Url(shown)
        | Subject::Other(shown)
        | Subject::Edit { diff: shown, .. }) = &mut question.subject;
        self.agent.workspace.secrets.redact_in_place(shown);
        let what = match &question.subject {
            Subject::Command(command) => format!("{}: {command}", question.wish),
            _ => question.wish.clone(),
        };
        match self.unless_cancelled(self.host.ask(question)).await? {
            Answer::Once | Answer::Always => Ok(()),
            Answer::Refuse(reason) => {
                let reason = if reason.is_empty() { "The user refused." } else { &reason };
                let why = format!("{reason}\nNothing was done. Don't work around this; report it.");
                Err(Failure::refused(&what, &why))
            }
        }
    }

    pub async fn begin(&self) -> Result<(), Failure> {
        let begun = self.unless_cancelled(self.host.begin()).await?;
        Ok(begun.map_err(|cause| format!("Nothing was done: {cause}"))?)
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(Failure::interrupted()),
            done = work => Ok(done),
        }
    }

    /// Runs work that changes nothing off the runtime's thread.
    pub(crate) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Arc<Agent>, &Stop) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let agent = self.agent.clone();
        self.unless_cancelled(blocking::run(move |stop| work(&agent, stop))).await?
    }
}
