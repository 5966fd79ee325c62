//! `octo worktrees`: the work that children did in worktrees, and that nobody has applied.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use clap::Subcommand;
use octo_engine::{Session, Settings, snapshots_of, worktree_owner};
use octo_model::{HttpTransport, Providers};
use octo_protocol::{Command, text};
use octo_snapshot::{Snapshots, Worktree};
use octo_store::{Store, StoreError};
use octo_tools::Workspace;

use crate::exit::{Exit, usage};
use crate::output::{Stdout, note};
use crate::runtime::on_runtime;
use crate::setup::{Choices, Setup};
use crate::table;

#[derive(Subcommand)]
pub enum Action {
    /// List this project's worktrees
    List,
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
        Action::List => list(&snapshots),
        Action::Show { name } => {
            let patch = find(&snapshots, &name)?.diff()?;
            Stdout::with(|out| Ok(out.data(patch.strip_suffix('\n').unwrap_or(&patch))?))
                .map(|()| Exit::Success)
        }
        Action::Apply { name } => on_runtime(close(&setup, &snapshots, &name, true)),
        Action::Discard { name } => on_runtime(close(&setup, &snapshots, &name, false)),
    }
}

fn list(snapshots: &Snapshots) -> anyhow::Result<Exit> {
    let worktrees = snapshots.worktrees()?;
    if worktrees.is_empty() {
        note("this project has no worktrees");
        return Ok(Exit::Success);
    }
    let rows = worktrees.iter().map(|worktree| {
        let age =
            text::duration(worktree.created().elapsed().unwrap_or_default().as_millis() as u64);
        let (totals, files) = match worktree.changes() {
            Ok(changes) => {
                let files: Vec<_> = changes
                    .files
                    .iter()
                    .take(9)
                    .map(|file| file.path.display().to_string())
                    .collect();
                (changes.to_string().lines().last().unwrap_or_default().into(), files.join(", "))
            }
            Err(error) => (error.to_string(), String::new()),
        };
        [worktree.name().into(), age, totals, files]
    });
    Stdout::with(|out| Ok(table::write(out, ["NAME", "AGE", "CHANGES", "FILES"], rows)?))?;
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
