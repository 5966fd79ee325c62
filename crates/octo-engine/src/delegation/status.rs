//! What the root is told of its children while they work.

use octo_protocol::{AgentId, AgentRow, Roster, Status, WorktreeState, now_ms, text};

use super::result;
use crate::ledger::Ledger;

const LISTING_BYTES: usize = 16_000;

/// For `sub_agent_status`. It holds no report, since each of those arrives just once.
pub fn describe(ledger: &Ledger, only: Option<AgentId>) -> String {
    let Some(row) = only.and_then(|agent| ledger.roster.get(agent)) else {
        return roster(&ledger.roster, LISTING_BYTES)
            .unwrap_or_else(|| "This session has no sub-agents.".into());
    };
    let so_far = ledger
        .turns
        .get(&row.id)
        .map(|turn| format!("\nSo far: {}", result::observed(&turn.tally)));
    let owed =
        ledger.owed.values().any(|owed| owed.agent == row.id).then_some("\nIts report follows.");
    format!(
        "{}{}{}",
        line(row, &ledger.roster),
        so_far.unwrap_or_default(),
        owed.unwrap_or_default()
    )
}

/// A line per child and background command. Where not all fit, unfinished and newer children do.
pub fn roster(roster: &Roster, bytes: usize) -> Option<String> {
    let mut rows: Vec<_> = roster.children().iter().rev().collect();
    rows.sort_by_key(|row| row.status == Status::Completed);
    let mut size = 0;
    let fits = |(_, line): &(AgentId, String)| {
        size += line.len();
        size <= bytes.clamp(2_000, LISTING_BYTES)
    };
    let mut shown: Vec<_> =
        rows.iter().map(|row| (row.id, line(row, roster))).take_while(fits).collect();
    shown.sort();
    let left_out = (rows.len() > shown.len())
        .then(|| format!("and {} more; ask by id", rows.len() - shown.len()));
    let jobs = roster
        .jobs
        .iter()
        .map(|(id, job)| format!("{id} (command: {}): running", text::one_line(&job.command, 100)));
    let lines: Vec<_> =
        shown.into_iter().map(|(_, line)| line).chain(left_out).chain(jobs).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn line(row: &AgentRow, roster: &Roster) -> String {
    let status = text::one_line(&row.status_with_cause(), 200);
    let start = format!("{} ({}: {}): {status}", row.id, row.agent_type, row.label);
    if row.status != Status::Running {
        let unapplied = row.worktree.as_ref().is_some_and(WorktreeState::exists);
        return start + if unapplied { ", its worktree not applied" } else { "" };
    }
    let asks = roster.questions.iter().any(|open| open.agent == row.id);
    let now = if asks { "waiting for the user's approval" } else { row.activity() };
    let (elapsed, tokens) =
        (text::duration(row.elapsed_ms(now_ms())), text::tokens(row.usage.total()));
    format!("{start} for {elapsed}, {tokens} tokens, now: {now}")
}
