//! Merging a child's worktree into the project's files, for an agent or for the user.

use std::path::PathBuf;
use std::sync::Arc;

use octo_protocol::{AgentId, Answer, Facts, Question, Record, Source, Subject, WorktreeState};
use octo_snapshot::{ChangeKind, Worktree};
use octo_tools::{Host, Output};
use tokio_util::sync::CancellationToken;

use super::{at_rest, diff, with};
use crate::blocking::blocking;
use crate::checkpoints::Lease;
use crate::hub::Hub;
use crate::ledger::Origin;

/// Of a patch in a question.
const DIFF_BYTES: usize = 200_000;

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
            _ => approve(hub, agent, host).await.map_err(|refusal| *refusal)?,
        }
        host.begin().await.map_err(Output::error)
    };
    Some(match cancel.run_until_cancelled(allowed).await? {
        Ok(()) => merge(hub, agent).await.map_or_else(Output::error, Output::ok),
        Err(output) => output,
    })
}

async fn approve(hub: &Arc<Hub>, agent: AgentId, host: &dyn Host) -> Result<(), Box<Output>> {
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
    let whole = diff(hub, agent).await.map_err(Output::error)?;
    let mut patch = whole.clone();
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
        Answer::Refuse(why) => Err(refused(why).into()),
        // The user can send the child a follow-up while the question waits.
        _ if diff(hub, agent).await.map_err(Output::error)? != whole => {
            Err(Output::error(format!(
                "The worktree of {agent} changed after the user was shown it, so nothing was applied. Call again."
            )).into())
        }
        Answer::Once | Answer::Always => Ok(()),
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
