//! `octo workflow`: running, resuming and listing scripts.

use clap::Subcommand;
use octo_engine::EngineError;
use octo_protocol::{AgentId, AgentRow, Command, Roster, Script, Status};
use octo_store::{Selection, SessionInfo, Store};
use serde_json::{Value, json};

use crate::exit::{Exit, usage};
use crate::headless;
use crate::opening::open_session;
use crate::output::{Stdout, note};
use crate::runtime::{on_runtime, refuse_inside_child};
use crate::setup::{Choices, Setup};
use crate::signals::Signals;
use crate::table;

/// How many of this directory's sessions `resume` looks through for an unfinished run.
const RECENT_SESSIONS: u32 = 50;
const RESUME: &str = "octo workflow resume";

#[derive(Subcommand)]
pub enum Action {
    /// Run a script, and print its return value as JSON
    Run {
        /// A file, or the name of a saved or built-in workflow
        #[arg(value_name = "FILE|NAME")]
        workflow: String,
        /// The script's `args`
        #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Value>(text))]
        args: Option<Value>,
    },
    /// Go on with an interrupted or failed run. No finished agent runs again
    Resume {
        /// Its session [default: this directory's latest with an unfinished run]
        id: Option<String>,
    },
    /// List the saved and built-in workflows
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
}

pub fn run(action: Action, flags: Choices) -> anyhow::Result<Exit> {
    let setup = Setup::here(flags)?;
    match action {
        Action::Run { workflow, args } => {
            on_runtime(start(setup, &workflow, args.unwrap_or(json!({}))))
        }
        Action::Resume { id } => on_runtime(resume(setup, id.as_deref())),
        Action::List { json } => list(&setup, json || setup.flags.wants_json()),
    }
}

async fn start(mut setup: Setup, workflow: &str, args: Value) -> anyhow::Result<Exit> {
    refuse_inside_child()?;
    let places = &setup.places;
    let saved = octo_workflow::find(workflow, &places.cwd, &places.project, &places.octo_home)
        .map_err(usage)?;
    octo_workflow::check(&saved.script).map_err(|error| usage(format!("{workflow}: {error}")))?;
    let store = Store::open(&places.octo_home)?;
    let session = open_session(&mut setup, &store, None).await?;
    let outside = session.outside();
    let opening = outside.start_workflow(&saved.name, Script { source: saved.script, args });
    headless::run(&session, opening, RESUME, setup.format(), Signals::listen()?).await
}

async fn resume(mut setup: Setup, id: Option<&str>) -> anyhow::Result<Exit> {
    refuse_inside_child()?;
    let store = Store::open(&setup.places.octo_home)?;
    let (stored, run) = match id {
        Some(id) => {
            let stored = store.find(id)?;
            let run = last_run(&store, &stored)?
                .ok_or_else(|| usage(format!("session {id} ran no workflow")))?;
            (stored, run)
        }
        None => latest_unfinished(&store, &setup)?,
    };
    if run.status == Status::Killed {
        return Err(usage("that run was killed, which is final. Start a new one"));
    }
    let session = open_session(&mut setup, &store, Some(&stored)).await?;
    // For its effect: the run's end must wake no root model.
    session.outside();
    let opening = async {
        // A message resumes a suspended run, and starts an ended one again with what it has.
        if run.status != Status::Completed {
            session.send(Command::Send { agent: run.id, text: "Go on.".into() }).await?;
        }
        Ok::<AgentId, EngineError>(run.id)
    };
    headless::run(&session, opening, RESUME, setup.format(), Signals::listen()?).await
}

fn latest_unfinished(store: &Store, setup: &Setup) -> anyhow::Result<(SessionInfo, AgentRow)> {
    for session in store.list(Some(&setup.places.cwd), RECENT_SESSIONS)? {
        if session.summary.children > 0
            && let Some(run) = last_run(store, &session)?
            && is_unfinished(&run)
        {
            return Ok((session, run));
        }
    }
    Err(usage("no recent session of this directory has an unfinished workflow. Name one by its id"))
}

/// The session's latest unfinished workflow, else its latest.
fn last_run(store: &Store, session: &SessionInfo) -> anyhow::Result<Option<AgentRow>> {
    let mut roster = Roster::default();
    store.read(&session.id, Selection::default(), |entry| roster.apply_entry(&entry))?;
    let runs = roster.children().iter().filter(|row| row.is_workflow);
    Ok(runs.max_by_key(|run| (is_unfinished(run), run.id)).cloned())
}

fn is_unfinished(run: &AgentRow) -> bool {
    !matches!(run.status, Status::Completed | Status::Killed)
}

fn list(setup: &Setup, json: bool) -> anyhow::Result<Exit> {
    let (saved, problems) = octo_workflow::saved(&setup.places.project, &setup.places.octo_home);
    problems.iter().for_each(note);
    if json {
        let described = saved.iter().map(|it| {
            let source = it.source.as_ref().map(|path| path.to_string_lossy());
            json!({"name": it.name, "source": source, "description": it.description})
        });
        Stdout::with(|out| Ok(out.json(&described.collect::<Value>())?))?;
        return Ok(Exit::Success);
    }
    let rows = saved.into_iter().map(|saved| {
        let source = saved.source.map_or("built in".into(), |path| path.display().to_string());
        [saved.name, source, saved.description]
    });
    Stdout::with(|out| Ok(table::write(out, ["NAME", "SOURCE", "DESCRIPTION"], rows)?))?;
    Ok(Exit::Success)
}
