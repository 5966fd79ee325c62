//! A child's worktree: entered for each turn, counted after it, then applied or discarded.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use octo_catalog::Places;
use octo_protocol::{AgentId, Answer, Facts, Question, Record, Source, Subject, WorktreeState};
use octo_snapshot::{Base, ChangeKind, Error, Worktree};
use octo_tools::{Host, Output, Workspace};
use tokio_util::sync::CancellationToken;

use crate::checkpoints::Lease;
use crate::hub::{Hub, blocking};
use crate::ledger::{Origin, Phase};

/// Of a patch in a question.
const DIFF_BYTES: usize = 200_000;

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

/// An agent's apply, which passes the policy like an edit. `None` if it was cancelled first.
pub async fn apply(
    hub: &Arc<Hub>,
    agent: AgentId,
    host: &dyn Host,
    cancel: &CancellationToken,
) -> Option<Output> {
    let allowed = async {
        match at_rest(hub, agent).map_err(Output::error)? {
            WorktreeState::Unchanged => {
                return Err(Output::error(format!(
                    "{agent} changed nothing, so there is nothing to apply."
                )));
            }
            WorktreeState::Applied => {
                return Err(Output::ok(format!(
                    "The changes of {agent} were applied earlier. If the user has undone that, only they can redo it."
                )));
            }
            _ => approve(hub, agent, host).await?,
        }
        host.begin().await.map_err(Output::error)
    };
    Some(match cancel.run_until_cancelled(allowed).await? {
        Ok(()) => merge(hub, agent).await.map_or_else(Output::error, Output::ok),
        Err(output) => output,
    })
}

async fn approve(hub: &Arc<Hub>, agent: AgentId, host: &dyn Host) -> Result<(), Output> {
    let wish = format!("apply the worktree of {agent}");
    let refused = |why: String| Output {
        facts: Facts { refusal: Some(wish.clone()), ..Facts::default() },
        ..Output::error(format!("Not allowed to {wish}, so nothing was applied. {why}"))
    };
    let changes = with(hub, agent, |worktree| worktree.changes()).await.map_err(Output::error)?;
    let touched = changes.files.iter().flat_map(|file| match &file.kind {
        ChangeKind::Renamed { from } => vec![from, &file.path],
        _ => vec![&file.path],
    });
    let paths: Vec<PathBuf> = touched.map(|path| hub.settings.places.project.join(path)).collect();
    let workspace = hub.workspace.clone();
    if !blocking(move || workspace.may_apply(&paths)).await.map_err(refused)? {
        return Ok(());
    }
    let mut patch = diff(hub, agent).await.map_err(Output::error)?;
    if patch.len() > DIFF_BYTES {
        patch = format!(
            "{changes}\n\n{}\n[cut: the files above are all that change]",
            &patch[..patch.floor_char_boundary(DIFF_BYTES)]
        );
    }
    let subject = Subject::Edit {
        path: format!("the worktree of {agent}"),
        diff: hub.workspace.redact(&patch).into(),
    };
    match host
        .ask(Question {
            wish: wish.clone(),
            subject,
            rule: None,
            flag: "--permission-mode auto".into(),
        })
        .await
    {
        Answer::Once | Answer::Always => Ok(()),
        Answer::Refuse(why) => Err(refused(why)),
    }
}

async fn merge(hub: &Arc<Hub>, agent: AgentId) -> Result<String, String> {
    at_rest(hub, agent)?;
    // The merge can reach other paths than the child's, where the project has renamed a file.
    let shared = hub.clone();
    let merge = move |worktree: Worktree| {
        let changes = worktree.apply(&|path| shared.workspace.may_apply(&[path.into()]).is_ok())?;
        shared.append(agent, Record::Worktree { state: WorktreeState::Applied });
        Ok(changes)
    };
    let changes = with(hub, agent, merge).await?;
    Ok(format!("Applied the changes of {agent}:\n{changes}"))
}

pub async fn apply_for_user(hub: &Arc<Hub>, agent: AgentId) -> Result<(), String> {
    at_rest(hub, agent)?;
    let lease =
        Lease::new(Origin { seq: hub.state().ledger.roster.seq, label: format!("apply {agent}") });
    lease.take(hub).await;
    let merged = merge(hub, agent).await;
    lease.release(hub).await;
    merged.map(|what| {
        hub.change(|change| {
            change.mail(AgentId::ROOT, Source::Octo, &format!("By the user: {what}"), None)
        })
    })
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
    let phase = hub.state().ledger.turns.get(&agent).map(|turn| turn.phase);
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
