//! `octo worktrees`: the work that children did in worktrees, and that nobody has applied.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use clap::Subcommand;
use octo_engine::{Session, Settings, snapshots_of, worktree_owner};
use octo_model::{HttpTransport, Providers};
use octo_protocol::{Command, text};
use octo_snapshot::{Snapshots, Worktree};
use octo_store::{Store, StoreError};
use octo_tools::Workspace;
use serde::Serialize;

use crate::exit::{Exit, usage};
use crate::output::{Stdout, note};
use crate::runtime::on_runtime;
use crate::setup::{Choices, Setup};
use crate::table;

#[derive(Subcommand)]
pub enum Action {
    /// List this project's worktrees
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Print a worktree's changes as a patch
    Show { name: String },
    /// Merge a worktree's changes into your files, all or none, and remove it
    Apply { name: String },
    /// Remove a worktree, with the work in it
    Discard { name: String },
}

pub fn run(action: Action, flags: Choices) -> anyhow::Result<Exit> {
    let setup = Setup::here(flags)?;
    let snapshots = snapshots_of(&setup.places);
    match action {
        Action::List { json } => list(&snapshots, json || setup.flags.wants_json()),
        Action::Show { name } => {
            let patch = find(&snapshots, &name)?.diff()?;
            Stdout::with(|out| Ok(out.data(patch.strip_suffix('\n').unwrap_or(&patch))?))
                .map(|()| Exit::Success)
        }
        Action::Apply { name } => on_runtime(close(&setup, &snapshots, &name, true)),
        Action::Discard { name } => on_runtime(close(&setup, &snapshots, &name, false)),
    }
}

#[derive(Serialize)]
struct Listed {
    name: String,
    created_ms: u64,
    /// The totals, or why they could not be counted.
    changes: String,
    files: Vec<String>,
}

impl Listed {
    fn of(worktree: &Worktree) -> Self {
        let created = worktree.created().duration_since(UNIX_EPOCH).unwrap_or_default();
        let (changes, files) = match worktree.changes() {
            Ok(changes) => (
                changes.to_string().lines().last().unwrap_or_default().into(),
                changes.files.iter().map(|file| file.path.display().to_string()).collect(),
            ),
            Err(error) => (error.to_string(), Vec::new()),
        };
        Self {
            name: worktree.name().into(),
            created_ms: created.as_millis() as u64,
            changes,
            files,
        }
    }
}

fn list(snapshots: &Snapshots, json: bool) -> anyhow::Result<Exit> {
    let listed: Vec<_> = snapshots.worktrees()?.iter().map(Listed::of).collect();
    if json {
        Stdout::with(|out| Ok(out.json(&listed)?))?;
    } else if listed.is_empty() {
        note("this project has no worktrees");
    } else {
        let rows = listed
            .into_iter()
            .map(|it| [it.name, text::age(it.created_ms), it.changes, it.files.join(", ")]);
        Stdout::with(|out| Ok(table::write(out, ["NAME", "CREATED", "CHANGES", "FILES"], rows)?))?;
    }
    Ok(Exit::Success)
}

/// By its name, or by its agent's id where only one session has such a worktree.
fn find(snapshots: &Snapshots, name: &str) -> anyhow::Result<Worktree> {
    let mut found = snapshots.worktrees()?;
    found.retain(|worktree| {
        worktree.name() == name || worktree.name().ends_with(&format!("-{name}"))
    });
    match (found.pop(), found.is_empty()) {
        (Some(worktree), true) => Ok(worktree),
        (Some(_), false) => Err(usage(format!(
            "several sessions have a worktree of {name}. `octo worktrees list` gives whole names"
        ))),
        (None, _) => Err(usage(format!(
            "this project has no worktree {name}. `octo worktrees list` shows those it has"
        ))),
    }
}

/// Goes through the worktree's session, which guards a child at work and lets the root know.
async fn close(
    setup: &Setup,
    snapshots: &Snapshots,
    name: &str,
    apply: bool,
) -> anyhow::Result<Exit> {
    let worktree = find(snapshots, name)?;
    let (name, changes) = (worktree.name(), worktree.changes());
    let store = Store::open(&setup.places.octo_home)?;
    match worktree_owner(name).map(|(session, agent)| (store.find(session), agent)) {
        Some((Err(StoreError::NoSession(_)), _)) | None if apply => {
            let workspace = Workspace::new(setup.tools()?, setup.places.clone(), PathBuf::new());
            snapshots.begin_turn(name, &format!("apply {name}"))?;
            let applied = worktree.apply(&|path| workspace.may_apply(&[path.into()]).is_ok());
            snapshots.end_turn(name).and(applied)?;
        }
        Some((Err(StoreError::NoSession(_)), _)) | None => worktree.discard()?,
        Some((stored, agent)) => {
            let session = Session::open(without_models(setup)?, &store, &stored?).await?;
            let sent = session
                .send(if apply { Command::Apply { agent } } else { Command::Discard { agent } })
                .await;
            sent.and(session.close().await)?;
        }
    }
    Stdout::with(|out| {
        out.line(format_args!("{} {name}", if apply { "Applied" } else { "Discarded" }))?;
        Ok(changes.iter().try_for_each(|changes| out.line(changes))?)
    })?;
    Ok(Exit::Success)
}

/// No agent runs, so no key is needed.
fn without_models(setup: &Setup) -> anyhow::Result<Settings> {
    let providers = Providers::new(
        HashMap::new(),
        BTreeMap::new(),
        BTreeMap::new(),
        Arc::new(HttpTransport::new()),
    );
    let (places, tools, providers) = (setup.places.clone(), setup.tools()?, Arc::new(providers));
    Ok(Settings {
        places,
        providers,
        tools,
        aliases: BTreeMap::new(),
        max_sub_agents: 1,
        token_budget: None,
        attended: false,
    })
}
