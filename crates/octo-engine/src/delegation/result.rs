//! What the root is told of a child's turn.

use std::borrow::Cow;

use octo_protocol::{AgentId, Seq, Status, Tally, WorktreeState, text};
use octo_tools::Output;

use crate::hub::Hub;
use crate::ledger::Owed;

/// Reports that arrive together share about a third of the root's window, within these bounds each.
const LEAST_BYTES: usize = 1_500;
const MOST_BYTES: usize = 60_000;
const MOST_LISTED: usize = 20;

pub fn in_background(agent: AgentId) -> String {
    format!(
        "{agent} is working in the background. Its report will arrive as a notice; don't poll for it."
    )
}

pub fn promoted(agent: AgentId) -> String {
    format!(
        "{agent} was moved to the background, and works on. Its report will arrive as a notice; don't poll for it."
    )
}

pub fn steered(agent: AgentId) -> String {
    format!("{agent} is still at work, and will get the message at its next round.")
}

/// A child's result as the result of a call.
pub async fn deliver(hub: &Hub, owed: &Owed) -> (Output, Option<Seq>) {
    let together = hub.state().ledger.links.len();
    let text = describe(hub, owed, together).await;
    let failed = owed.outcome.status == Status::Failed;
    (if failed { Output::error(text) } else { Output::ok(text) }, Some(owed.opened))
}

/// octo's own lines come first, so that nothing a child writes can pass for them.
pub async fn describe(hub: &Hub, owed: &Owed, together: usize) -> String {
    let (agent, outcome) = (owed.agent, &owed.outcome);
    let (who, window, row) = {
        let state = hub.state();
        let who = state
            .ledger
            .roster
            .get(agent)
            .map(|row| format!("{}, {}: {}", row.agent_type, row.model.model, row.label));
        (
            who.unwrap_or_default(),
            hub.context_window(&state, AgentId::ROOT, &state.model_of(AgentId::ROOT)),
            state.ledger.roster.get(agent).cloned(),
        )
    };
    let status = text::status(outcome.status, outcome.cause.as_deref());
    let heading = match outcome.status {
        _ if outcome.report.is_empty() => "It wrote no report.",
        Status::Completed => "Report:\n",
        _ => "What it had so far:\n",
    };
    let way_on = match outcome.status {
        Status::Completed | Status::Killed => "",
        _ if row.as_ref().is_some_and(|row| row.is_workflow) => {
            "sub_agent_send runs it again, and reuses the agents that finished.\n"
        }
        _ => "sub_agent_send continues it with its history intact.\n",
    };
    let worktree = match row.and_then(|row| row.worktree) {
        Some(WorktreeState::Changed(diffstat)) => {
            format!("In its worktree, until sub_agent_apply merges it:\n{diffstat}\n")
        }
        Some(WorktreeState::Open) => {
            "Its worktree may hold changes; sub_agent_apply merges them.\n".into()
        }
        Some(WorktreeState::Unchanged) => "It left its worktree unchanged.\n".into(),
        _ => String::new(),
    };
    let report =
        fitted(hub, owed, (window as usize / together.max(1)).clamp(LEAST_BYTES, MOST_BYTES)).await;
    format!(
        "{agent} ({who}): {status}\nocto saw: {}\n{worktree}{way_on}{heading}{report}",
        observed(&outcome.tally)
    )
}

async fn fitted<'a>(hub: &Hub, owed: &'a Owed, bytes: usize) -> Cow<'a, str> {
    let report = owed.outcome.report.as_str();
    let path = hub.log.work_dir().join(format!("{}-report-{}.md", owed.agent, owed.opened));
    // With no file to hold the rest, too long is better than lost.
    if report.len() <= bytes || tokio::fs::write(&path, report).await.is_err() {
        return report.into();
    }
    let (head, whole, path) =
        (&report[..report.floor_char_boundary(bytes)], report.len(), path.display());
    format!(
        "{head}\n[octo cut this report after {} of {whole} bytes. All of it is in {path}]",
        head.len()
    )
    .into()
}

pub fn observed(tally: &Tally) -> String {
    let mut facts = vec![text::count(tally.calls as usize, "tool call")];
    facts.push(match (tally.changed.len(), tally.commands) {
        (0, 0) => "no files changed".into(),
        (0, _) => "no files edited".into(),
        _ => format!("files changed: {}", listed(tally.changed.iter())),
    });
    if tally.commands > 0 {
        facts.push(format!("{} that could write", text::count(tally.commands as usize, "command")));
    }
    if !tally.refusals.is_empty() {
        facts.push(format!("refused: {}", listed(tally.refusals.iter())));
    }
    if !tally.from_user.is_empty() {
        facts.push(format!("the user told it directly: {}", listed(tally.from_user.iter())));
    }
    facts.push(format!("{} tokens", text::tokens(tally.usage.total())));
    facts.join("; ")
}

fn listed<'a>(items: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more =
        items.len().checked_sub(MOST_LISTED + 1).map(|more| format!("and {} more", more + 1));
    items
        .take(MOST_LISTED)
        .map(|item| text::one_line(item, 300))
        .chain(more)
        .collect::<Vec<_>>()
        .join(", ")
}
