//! Starts a new session from an earlier point of another.

use std::path::Path;

use octo_protocol::{
    AgentId, CallResult, Entry, Facts, Record, Seq, Source, Status, WorktreeState, now_ms,
};
use octo_store::{Selection, SessionInfo, Store};

use crate::ledger::Ledger;
use crate::{EngineError, prompt};

const ROOT: AgentId = AgentId::ROOT;

/// Copies the log up to and including the entry `up_to`, and closes all that was open there.
/// The source is only read. Blocks.
pub fn branch(store: &Store, source: &SessionInfo, up_to: Seq) -> Result<SessionInfo, EngineError> {
    let (mut ledger, mut answered, mut at_ms) = (Ledger::default(), false, 0);
    store.read(&source.id, Selection::default(), |entry| {
        if entry.seq <= up_to {
            ledger.apply(&entry);
            at_ms = entry.at_ms.max(at_ms);
            match &entry.record {
                Record::Reply(reply) if entry.agent.is_root() => {
                    answered = reply.calls().next().is_none()
                }
                Record::Input { .. } if entry.agent.is_root() => answered = false,
                _ => {}
            }
        }
    })?;
    let Some(summary) = ledger.summary(false).filter(|_| ledger.roster.seq == up_to) else {
        return Err(EngineError::Rejected(format!("session {} has no message {up_to}", source.id)));
    };
    let closing = |files: Option<&Path>| {
        let mut entries = close_all(&mut ledger, answered, at_ms);
        entries.push(ledger.append(ROOT, Record::Branched, now_ms()));
        if let Some(files) = files {
            let text = format!(
                "The files in {} are now in {}.",
                store.work_dir(&source.id).display(),
                files.display()
            );
            entries.push(ledger.append(
                ROOT,
                Record::Mail { from: Source::Octo, text, call_id: None },
                now_ms(),
            ));
        }
        (entries, ledger.summary(false).unwrap_or(summary))
    };
    Ok(store.branch(source, up_to, closing)?)
}

/// The entries bear the time of the branch point, since no work was done after it.
fn close_all(ledger: &mut Ledger, answered: bool, at_ms: u64) -> Vec<Entry> {
    let mut records = Vec::new();
    for call in ledger.roster.root().iter().flat_map(|root| &root.open_calls) {
        let result = CallResult {
            call_id: call.id.clone(),
            text: prompt::CUT_BY_BRANCH.into(),
            is_error: true,
            image: None,
        };
        records.push((ROOT, Record::CallEnded { result, facts: Facts::default(), delivers: None }));
    }
    // A workflow's children end before it does.
    for &agent in ledger.turns.keys().rev() {
        let status =
            if agent.is_root() && answered { Status::Completed } else { Status::Interrupted };
        records.extend(
            ledger.outcome(agent, status, None).map(|outcome| (agent, Record::TurnEnded(outcome))),
        );
    }
    for &id in ledger.roster.jobs.keys() {
        records
            .push((ROOT, Record::JobEnded { id, ending: "left with the source session".into() }));
    }
    for row in ledger
        .roster
        .children()
        .iter()
        .filter(|row| row.worktree.as_ref().is_some_and(WorktreeState::exists))
    {
        records.push((row.id, Record::Worktree { state: WorktreeState::Discarded }));
    }
    records.into_iter().map(|(agent, record)| ledger.append(agent, record, at_ms)).collect()
}
