//! The commands that change the project's files: undo, and children's worktrees.
//!
//! Each is waited for, so that what is typed next finds the files as it left them.

use octo_protocol::{AgentId, Command, text};

use super::{Outcome, offer, reports};
use crate::app::{App, Doubt};
use crate::composer::Choice;
use crate::family;
use crate::render::style::PLAIN;
use crate::render::{diff, item, wrap};

const PATCH_LINES: usize = 2_000;
const NONE_UNAPPLIED: &str =
    "this session has no unapplied worktree. `octo worktrees list` covers the other sessions";

pub async fn undo(app: &mut App, redo: bool) -> Outcome {
    let undone = app.link.session.undo(redo).await?;
    let (verb, way_back) = if redo { ("Brought back", "/undo") } else { ("Undid", "/redo") };
    report(app, &undone.account(verb, &format!("{way_back} takes this back")));
    Ok(())
}

pub fn list(app: &mut App) -> Outcome {
    family::unapplied(&app.link.roster).next().ok_or(NONE_UNAPPLIED)?;
    app.print(reports::worktrees(&app.link.roster, app.size.width));
    app.note("/diff shows one, /apply merges it into the project, /discard deletes it");
    Ok(())
}

pub fn offer_worktrees(app: &mut App, command: &str) -> Outcome {
    let choices = family::unapplied(&app.link.roster).map(|(child, totals)| Choice {
        label: format!("{} {}", child.id, child.label),
        detail: totals.into(),
        text: format!("{command} {}", child.id),
    });
    Ok(offer(app, &format!("{command} "), choices.collect(), NONE_UNAPPLIED)?)
}

pub async fn show(app: &mut App, id: &str) -> Outcome {
    let agent = id.parse()?;
    let row = app.link.roster.get(agent);
    row.and_then(|row| row.worktree.as_ref()).filter(|it| it.exists()).ok_or(none_of(agent))?;
    let patch = app.link.session.worktree_diff(agent).await?;
    let shown: String = patch.split_inclusive('\n').take(PATCH_LINES).collect();
    let mut lines = diff::rows(&shown, app.size.width);
    let ending = match patch.lines().count().saturating_sub(PATCH_LINES) {
        _ if patch.is_empty() => format!("{agent} has changed nothing so far"),
        0 => format!("/apply {agent} merges this into the project"),
        more => {
            let name = octo_engine::worktree_name(app.link.session.id(), agent);
            format!("{}: octo worktrees show {name}", text::count(more, "more line"))
        }
    };
    lines.extend(item::note(&ending, app.size.width));
    app.print(lines);
    app.link.shown_patches.insert(agent, patch);
    Ok(())
}

pub async fn apply(app: &mut App, id: &str) -> Outcome {
    let (agent, stat) = worktree_of(app, id).await?;
    close(app, agent, Command::Apply { agent }).await?;
    report(app, &format!("Applied the changes of {agent}: {stat}\n/undo takes this back"));
    Ok(())
}

pub async fn discard(app: &mut App, id: &str, doubt: Option<Doubt>) -> Outcome {
    let (agent, stat) = worktree_of(app, id).await?;
    let warning = format!("enter again deletes the work of {agent} for good ({stat})");
    if app.is_sure(Doubt::Discard(agent), doubt, warning) {
        close(app, agent, Command::Discard { agent }).await?;
        report(app, &format!("Discarded the worktree of {agent}"));
    } else {
        app.composer.set(&format!("/discard {agent}"));
    }
    Ok(())
}

/// The child with this id, and the totals of its unapplied work, which must be as `/diff` last
/// showed it.
async fn worktree_of(app: &App, id: &str) -> Result<(AgentId, String), Box<dyn std::error::Error>> {
    let agent: AgentId = id.parse()?;
    let row = app.link.roster.get(agent).ok_or(none_of(agent))?;
    if row.status.is_active() {
        return Err(format!("{agent} is still at work. Wait for it, or kill it").into());
    }
    let totals = text::unapplied(row).ok_or(none_of(agent))?.into();
    if let Some(shown) = app.link.shown_patches.get(&agent)
        && *shown != app.link.session.worktree_diff(agent).await?
    {
        return Err(format!("its work has changed since /diff showed it. See /diff {agent}").into());
    }
    Ok((agent, totals))
}

fn none_of(agent: AgentId) -> String {
    format!("{agent} has no unapplied worktree; /worktrees lists them")
}

async fn close(app: &mut App, agent: AgentId, command: Command) -> Outcome {
    app.link.session.send(command).await?;
    app.link.shown_patches.remove(&agent);
    app.link.catch_up().await;
    Ok(())
}

fn report(app: &mut App, text: &str) {
    app.print(wrap::text(text, PLAIN, app.size.width));
}
