//! A child's worktree: entered for each turn, counted after it, then applied or discarded.

mod apply;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use octo_catalog::Places;
use octo_protocol::{AgentId, Record, Source, WorktreeState};
use octo_snapshot::{Base, Error, Worktree};
use octo_tools::Workspace;

use crate::blocking::blocking;
use crate::hub::Hub;
use crate::ledger::Phase;

pub use apply::{apply, apply_for_user};

pub fn worktree_name(session: &str, agent: AgentId) -> String {
    format!("{session}-{agent}")
}

/// The session and child that [`worktree_name`] was given.
pub fn worktree_owner(name: &str) -> Option<(&str, AgentId)> {
    let (session, agent) = name.split_once('-')?;
    Some((session, agent.parse().ok()?))
}

fn cannot_make(error: Error) -> String {
    format!("no worktree could be made: {error}")
}

/// The project's files as they are now.
pub async fn base(hub: &Hub) -> Result<Base, String> {
    let snapshots = hub.checkpoints.snapshots.clone();
    blocking(move || snapshots.snapshot()).await.map_err(cannot_make)
}

/// The child's workspace, in the worktree that it has or else in a fresh one.
pub async fn enter(hub: &Arc<Hub>, agent: AgentId) -> Result<Arc<Workspace>, String> {
    let (hub, base) = (hub.clone(), hub.state().bases.remove(&agent));
    let turn = hub.checkpoints.worktree_turn(agent).await;
    let enter = move || {
        let _turn = turn;
        let (snapshots, name) = (&hub.checkpoints.snapshots, worktree_name(hub.log.id(), agent));
        let known = snapshots.worktree(&name);
        let is_news = known.is_none() || state_of(&hub, agent).is_none();
        let worktree = match known {
            Some(worktree) => worktree,
            None => {
                snapshots.create_worktree(&name, &base.map_or_else(|| snapshots.snapshot(), Ok)?)?
            }
        };
        hub.change(|change| {
            if is_news {
                let path = worktree.path().display();
                let news = format!(
                    "You work in a fresh worktree, {path}, a copy of the project's unignored files as they are now. \
                     Use relative paths, and don't commit: the parent merges your changes, \
                     but for ignored files that commands make."
                );
                change.mail(agent, Source::Octo, &news, None);
            }
            change.append(agent, Record::Worktree { state: WorktreeState::Open });
        });
        Ok(hub.workspace.in_worktree(worktree.path(), &worktree.readable_paths()))
    };
    blocking(enter).await.map_err(cannot_make)
}

/// After a turn: counts the changes, and removes a worktree that has none.
pub async fn settle(hub: &Arc<Hub>, agent: AgentId) {
    if state_of(hub, agent).is_none() {
        return;
    }
    let written = hub.state().ledger.turns.get(&agent).map(|turn| turn.tally.changed.clone());
    let (shared, turn) = (hub.clone(), hub.checkpoints.worktree_turn(agent).await);
    let settle = move |worktree: Worktree| {
        // What a child wrote with its edit tools is its work, whatever the ignore rules say.
        if let Some(written) = written.filter(|written| !written.is_empty()) {
            let places = &shared.settings.places;
            let files = written.iter().map(|path| locate(places, &worktree, path));
            worktree.keep(&files.collect::<Vec<_>>())?;
        }
        let state = match worktree.changes()? {
            changes if changes.is_empty() => {
                worktree.discard().map(|()| WorktreeState::Unchanged)?
            }
            changes => WorktreeState::Changed(changes.to_string()),
        };
        shared.append(agent, Record::Worktree { state });
        drop(turn);
        Ok(())
    };
    // One that can't be counted stays open, and the root is told that it may hold changes.
    let _ = with(hub, agent, settle).await;
}

/// A child's paths start at the match of the working directory, or at the top where it had none.
fn locate(places: &Places, worktree: &Worktree, path: &str) -> PathBuf {
    let below = places.cwd.strip_prefix(&places.project).unwrap_or(Path::new(""));
    let file = worktree.path().join(below).join(path);
    if file.exists() { file } else { worktree.path().join(path) }
}

pub async fn diff(hub: &Arc<Hub>, agent: AgentId) -> Result<String, String> {
    with(hub, agent, |worktree| worktree.diff()).await
}

/// Does nothing for a worktree that is gone already.
pub async fn discard(hub: &Arc<Hub>, agent: AgentId) -> Result<(), String> {
    if at_rest(hub, agent)?.exists() {
        let (snapshots, name) =
            (hub.checkpoints.snapshots.clone(), worktree_name(hub.log.id(), agent));
        let discarded = blocking(move || {
            snapshots.worktree(&name).map_or(Ok(()), |worktree| worktree.discard())
        })
        .await;
        discarded.map_err(|error| error.to_string())?;
        hub.append(agent, Record::Worktree { state: WorktreeState::Discarded });
    }
    Ok(())
}

pub async fn discard_for_user(hub: &Arc<Hub>, agent: AgentId) -> Result<(), String> {
    discard(hub, agent).await?;
    let news = format!("The user discarded the worktree of {agent}.");
    hub.change(|change| change.mail(AgentId::ROOT, Source::Octo, &news, None));
    Ok(())
}

fn state_of(hub: &Hub, agent: AgentId) -> Option<WorktreeState> {
    hub.state().ledger.roster.get(agent)?.worktree.clone()
}

fn at_rest(hub: &Hub, agent: AgentId) -> Result<WorktreeState, String> {
    let phase = hub.state().ledger.phase(agent);
    match (phase, state_of(hub, agent)) {
        (Some(Phase::Queued | Phase::Running { .. }), _) => {
            Err(format!("{agent} is still at work. Wait for it, or kill it"))
        }
        (_, None) => Err(format!(
            "{agent} has no worktree. Only a sub-agent started with `isolation` has one"
        )),
        (_, Some(state)) => Ok(state),
    }
}

async fn with<T: Send + 'static>(
    hub: &Hub,
    agent: AgentId,
    work: impl FnOnce(Worktree) -> Result<T, Error> + Send + 'static,
) -> Result<T, String> {
    let (snapshots, name) = (hub.checkpoints.snapshots.clone(), worktree_name(hub.log.id(), agent));
    let find = move || snapshots.worktree(&name).ok_or(Error::WorktreeGone(name)).and_then(work);
    blocking(find).await.map_err(|error| error.to_string())
}
