//! A workflow is a child that runs a script in place of a model. So it is queued, watched, moved
//! to the background, killed and resumed like any other, and its log is its journal.

mod steps;

use std::sync::Arc;

use octo_protocol::{AgentId, Outcome, Profile, Record, Script, Source, Status, text};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::agent::Ending;
use crate::blocking::blocking;
use crate::checkpoints::{self, Lease};
use crate::hub::{Change, Hub};
use crate::ledger::Phase;
use steps::{Journal, Steps};

/// Going on would count as done the work that is no longer in the files.
const UNDONE: &str = "this run's file changes were undone, so it can't go on. \
    Start a new run, or first bring them back with `octo undo --redo`";

#[derive(Deserialize)]
pub struct Arguments {
    script: Option<String>,
    name: Option<String>,
    args: Option<Value>,
    #[serde(default)]
    run_in_background: bool,
}

/// A script that parses, about to start.
pub struct Run {
    name: String,
    script: Script,
    background: bool,
}

impl Run {
    pub async fn prepare(hub: &Hub, arguments: Arguments) -> Result<Self, String> {
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let places = hub.settings.places.clone();
        let (name, source) = match (given(arguments.script), given(arguments.name)) {
            (Some(script), name) => (name.unwrap_or_else(|| "script".into()), script),
            (None, Some(name)) => {
                // By name only: a path would let a model read, through error messages, what it may not.
                let found = blocking(move || {
                    octo_workflow::named(&name, &places.project, &places.octo_home)
                })
                .await?;
                (found.name, found.script)
            }
            (None, None) => return Err("Give either `script` or `name`.".into()),
        };
        Self::new(
            name,
            Script { source, args: arguments.args.unwrap_or(json!({})) },
            arguments.run_in_background,
        )
        .await
    }

    pub async fn new(name: String, script: Script, background: bool) -> Result<Self, String> {
        let source = script.source.clone();
        blocking(move || octo_workflow::check(&source))
            .await
            .map_err(|error| format!("{name}: {error}"))?;
        Ok(Self { name, script, background })
    }

    pub fn create(self, change: &mut Change<'_>, call_id: Option<&str>) -> AgentId {
        let (id, model) = (change.state.ledger.next_id(), change.state.model_of(AgentId::ROOT));
        let (label, task) = (
            text::one_line(&self.name, 60),
            format!("workflow {} {}", self.name, self.script.args),
        );
        let profile = Profile {
            agent_type: "workflow".into(),
            label,
            model,
            script: Some(self.script),
            ..Profile::default()
        };
        change.append(id, Record::Created(profile));
        change.mail(id, if call_id.is_some() { Source::Parent } else { Source::User }, &task, None);
        change.append(
            id,
            Record::TurnOpened { background: self.background, call_id: call_id.map(Into::into) },
        );
        id
    }
}

/// What a script is told of a child's turn.
pub fn response(step: u32, child: AgentId, outcome: &Outcome, typed: bool) -> Record {
    let result = match outcome.status {
        Status::Completed if typed => {
            serde_json::from_str(&outcome.report).map_err(|error| error.to_string())
        }
        Status::Completed => Ok(outcome.report.as_str().into()),
        status => Err(text::status(status, outcome.cause.as_deref())),
    };
    Record::StepEnded { step, child: Some(child), result }
}

/// Runs the script from its start. What it did before a crash comes back from the journal.
pub async fn run_turn(
    hub: Arc<Hub>,
    id: AgentId,
    cancel: CancellationToken,
    lease: Lease,
) -> Ending {
    let journal = match hub.fold(id, Journal::default(), Journal::apply).await {
        Ok(journal) => journal,
        Err(error) => return error.into(),
    };
    let Some(Script { source, args }) = journal.script.clone() else {
        return Ending::Failed(
            "the session store is damaged: this workflow's script is missing".into(),
        );
    };
    let origins = hub.state().ledger.workflow_origins.get(&id).cloned();
    match checkpoints::any_undone(&hub, &origins.unwrap_or_default()).await {
        Ok(false) => {}
        Ok(true) => return Ending::Failed(UNDONE.into()),
        Err(why) => return Ending::Failed(why),
    }
    hub.change(|change| {
        let parts = change.state.ledger.mail(id).to_vec();
        if !parts.is_empty() {
            change.append(id, Record::Input { parts });
        }
        for (child, phase) in change.state.ledger.serving(id) {
            if matches!(phase, Phase::Suspended { .. }) && !cancel.is_cancelled() {
                change.append(child, Record::TurnResumed);
            }
        }
    });
    let steps = Steps::new(hub.clone(), id, cancel.clone(), lease, journal);
    match cancel.run_until_cancelled(octo_workflow::run(&source, args, &steps)).await {
        Some(Ok(value)) => Ending::Returned(value.to_string()),
        Some(Err(error)) => Ending::Failed(error.to_string()),
        None => {
            stop_children(&hub, id).await;
            Ending::Cancelled
        }
    }
}

async fn stop_children(hub: &Arc<Hub>, id: AgentId) {
    let children = hub.change(|change| {
        let children = change.state.ledger.serving(id);
        children.iter().for_each(|(child, _)| change.stop(*child));
        children
    });
    for (child, _) in children {
        hub.stopped(child).await;
    }
}
