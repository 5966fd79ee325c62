use std::time::Duration;

use futures_util::future::BoxFuture;
use octo_model::ToolSpec;
use octo_protocol::{Job, JobKind, Subject};
use serde::Deserialize;

use super::running::{Ending, Running};
use super::{environment, jobs, seconds, slots};
use crate::{Audience, Context, Effect, Failure, Output, Tool, policy, tool_spec};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Terminal;

#[derive(Deserialize, Default)]
#[serde(default)]
struct Arguments {
    command: String,
    timeout: Option<f64>,
    run_in_background: bool,
    detached: bool,
    unsandboxed: bool,
}

impl Tool for Terminal {
    fn name(&self) -> &str {
        "terminal"
    }

    fn spec(&self, audience: Audience) -> ToolSpec {
        let arguments = [
            ("command", "string", ""),
            ("timeout?", "number", "Seconds (default 120)"),
            (
                "unsandboxed?",
                "boolean",
                "Ask the user to run it outside the sandbox. Only for what the sandbox blocks, \
                 such as git commit or a download",
            ),
            (
                "run_in_background?",
                "boolean",
                "Return an id at once; you are told when it ends. For servers and long jobs",
            ),
            ("detached?", "boolean", "Like run_in_background, but it outlives octo"),
        ];
        let (rest, offered) = match audience {
            Audience::ReadOnlyChild => ("It is killed at its timeout.", 2),
            Audience::Child | Audience::IsolatedChild => (
                "All that it started ends when it returns or times out, so start a server and use \
                 it in one call. Prefer the file tools for reading, searching and editing.",
                if audience == Audience::Child { 3 } else { 2 },
            ),
            Audience::Root => (
                "At its timeout it moves to the background. What it starts with & ends when it \
                 does. Prefer the file tools for reading, searching and editing.",
                5,
            ),
        };
        let about = format!(
            "Run a command in a fresh bash in the working directory, without stdin. {rest}"
        );
        tool_spec(self.name(), &about, &arguments[..offered])
    }

    fn effect(&self) -> Effect {
        Effect::Command
    }

    fn confinable(&self) -> bool {
        true
    }

    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        Box::pin(async { run(context, context.arguments()?).await })
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<Output, Failure> {
    let Arguments { command: script, timeout, run_in_background, detached, unsandboxed } =
        arguments;
    let (agent, workspace) = (context.agent, &context.agent.workspace);
    if script.trim().is_empty() {
        return Err("The command is empty.".into());
    }
    let timeout = seconds("timeout", timeout)?.unwrap_or(DEFAULT_TIMEOUT);
    let wished =
        detached.then_some(JobKind::Detached).or(run_in_background.then_some(JobKind::Background));
    let kind = wished.filter(|_| agent.id.is_root());
    if kind.is_some() {
        workspace.terminal.jobs.check_room()?;
    }
    let sandboxed = policy::is_sandboxed(&workspace.settings, &agent.power, unsandboxed);
    let judged = script.clone();
    let judge = context.blocking(move |agent, _| {
        policy::judge_command(agent, Terminal.name(), &judged, sandboxed)
    });
    if let Some(wish) = judge.await? {
        context.ask(wish.about(Subject::Command(script.clone()))).await?;
    }
    let slot = match kind {
        None => Some(
            context.unless_cancelled(workspace.terminal.slots.take(&workspace.settings)).await?,
        ),
        Some(_) => None,
    };
    context.begin().await?;
    let (prepared, detached) = (script.clone(), kind == Some(JobKind::Detached));
    let command = context
        .blocking(move |agent, _| environment::command(agent, prepared, sandboxed, detached));
    let running = Running::start(workspace, command.await?).await?;
    let job = |kind| Job { command: workspace.redact(&script).into_owned(), kind };

    let mut output = if let Some(kind) = kind {
        let id = jobs::adopt(context, running, job(kind));
        Output::ok(format!("Running in the background as {id}. You will be told when it ends."))
    } else {
        let waited = tokio::select! {
            biased;
            ending = running.ended() => Ok(ending),
            () = context.cancel.cancelled() => Err(Cut::Interrupted),
            () = tokio::time::sleep(timeout) => Err(Cut::TimedOut),
            never = slots::hold(slot, running.process_id) => match never {},
        };
        let after = timeout.as_secs_f64();
        match waited {
            Ok(ending) => finished(context, &running, &ending),
            Err(Cut::TimedOut) if agent.id.is_root() => {
                let so_far = running.take_output();
                let id = jobs::adopt(context, running, job(JobKind::Overdue));
                Output::ok(format!(
                    "{so_far}[Still running after {after} s, so it moved to the background as {id}. \
                     You will be told when it ends.]"
                ))
            }
            Err(cut) => {
                running.kill().await;
                let why = match cut {
                    Cut::Interrupted => "Interrupted, and killed.".into(),
                    Cut::TimedOut => format!(
                        "Timed out after {after} s, and was killed. Long jobs belong to the parent: \
                         run less, give a longer timeout, or say in your report what should be run."
                    ),
                };
                Output::error(format!("{}[{why}]", running.take_output()))
            }
        }
    };
    if wished != kind {
        output.text += "\n[run_in_background and detached are ignored: a sub-agent's commands are synchronous.]";
    }
    if unsandboxed && sandboxed {
        output.text += "\n[unsandboxed is ignored: nothing lifts your sandbox.]";
    }
    output.facts.command = !agent.power.read_only;
    Ok(output)
}

enum Cut {
    Interrupted,
    TimedOut,
}

fn finished(context: &Context<'_>, running: &Running, ending: &Ending) -> Output {
    let mut text = running.take_output();
    let hint = running.hint(context.agent, &text, ending);
    if text.is_empty() || !ending.is_success() {
        text += &format!("[{ending}]");
    }
    text.extend(hint);
    Output { is_error: !ending.is_success(), ..Output::ok(text) }
}
