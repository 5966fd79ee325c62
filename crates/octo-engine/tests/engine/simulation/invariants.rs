//! What must be true of any run, judged by the requests sent, the deeds done and the log.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use octo_protocol::{AgentId, Entry, Record, Source, Status};
use octo_testkit::Request;

use super::model::Model;
use crate::compaction::asks_for_summary;
use crate::world::{ROOT, World};

pub fn check(world: &World, model: &Model, accepted: &[(AgentId, String)]) {
    let (log, requests) = (world.entries(&world.latest().id), world.model.requests());
    // The scripted model refuses any request whose calls and results do not pair up.
    world.model.assert_no_violations();
    history_only_grows(&log, &requests);
    each_result_arrives_once(&log, &requests);
    each_message_arrives_once(&log, accepted);
    no_call_runs_twice(&log, &world.act.deeds());
    assert!(
        most_running(&log).max(model.most_children_asking()) <= world.settings.max_sub_agents,
        "over the cap"
    );
}

/// The unique words of one kind in a text, such as `REPORT-12.`.
fn words<'a>(text: &'a str, kind: &'a str) -> impl Iterator<Item = &'a str> {
    text.match_indices(kind).filter_map(|(at, _)| text[at..].split_inclusive('.').next())
}

/// All that entered an agent's history from outside.
fn told(log: &[Entry], agent: AgentId) -> String {
    let text = |entry: &Entry| match &entry.record {
        Record::Input { parts } => parts.iter().map(|part| part.text.as_str()).collect(),
        Record::CallEnded { result, .. } => result.text.clone(),
        _ => String::new(),
    };
    log.iter().filter(|entry| entry.agent == agent).map(text).collect()
}

fn history_only_grows(log: &[Entry], requests: &[Arc<Request>]) {
    for created in log.iter().filter(|entry| matches!(entry.record, Record::Created(_))) {
        let own =
            || log.iter().filter(|entry| entry.agent == created.agent).map(|entry| &entry.record);
        let task = own()
            .find_map(
                |record| if let Record::Mail { text, .. } = record { Some(text) } else { None },
            )
            .unwrap();
        let sent = requests
            .iter()
            .filter(|request| request.opening().starts_with(task) && !asks_for_summary(request));
        let sent: Vec<_> = sent.collect();
        let rewrites =
            sent.windows(2).filter(|pair| !pair[1].messages.starts_with(&pair[0].messages)).count();
        let compactions = own().filter(|record| matches!(record, Record::Compacted { .. })).count();
        assert!(rewrites <= compactions, "{} had its history rewritten", created.agent);
        assert!(
            sent.windows(2)
                .all(|pair| (&pair[0].system, &pair[0].tools) == (&pair[1].system, &pair[1].tools))
        );
    }
}

fn each_result_arrives_once(log: &[Entry], requests: &[Arc<Request>]) {
    let heard = told(log, AgentId::ROOT);
    let bodies = requests.iter().filter(|request| !request.opening().starts_with("TASK-"));
    let bodies: Vec<_> =
        bodies.map(|request| request.said() + &request.results().concat()).collect();
    for entry in log.iter().filter(|entry| !entry.agent.is_root()) {
        let Record::Reply(reply) = &entry.record else { continue };
        for report in words(&reply.text(), "REPORT-") {
            assert_eq!(heard.matches(report).count(), 1, "{report} of {}", entry.agent);
            assert_eq!(
                bodies.iter().map(|body| body.matches(report).count()).max(),
                Some(1),
                "{report} in requests"
            );
        }
    }
    let mut deliveries = BTreeMap::new();
    for entry in log {
        let delivered = match &entry.record {
            Record::TurnOpened { .. } if !entry.agent.is_root() => {
                deliveries.insert(entry.seq, 0);
                continue;
            }
            Record::CallEnded { delivers, .. } => vec![*delivers],
            Record::Input { parts } => parts
                .iter()
                .filter(|part| matches!(part.from, Source::Child(_)))
                .map(|part| part.delivers)
                .collect(),
            _ => continue,
        };
        delivered.iter().flatten().for_each(|turn| *deliveries.get_mut(turn).unwrap() += 1);
    }
    assert!(deliveries.values().all(|count| *count == 1), "deliveries by turn: {deliveries:?}");
}

fn each_message_arrives_once(log: &[Entry], accepted: &[(AgentId, String)]) {
    let from_parent = log.iter().filter_map(|entry| match &entry.record {
        Record::Mail { from: Source::Parent, text, .. } => Some((entry.agent, text.clone())),
        _ => None,
    });
    let mut distinct = BTreeSet::new();
    for (agent, text) in
        from_parent.chain(accepted.iter().cloned()).chain([(AgentId::ROOT, ROOT.into())])
    {
        assert!(distinct.insert(text.clone()), "{text} was sent twice");
        // A child that the user stopped keeps its mail for its next turn, if it ever has one.
        let stopped =
            log.iter().rfind(|entry| entry.agent == agent).is_some_and(|last| match &last.record {
                Record::TurnEnded(outcome) => {
                    matches!(outcome.status, Status::Interrupted | Status::Killed)
                }
                other => *other == Record::Killed,
            });
        let count = told(log, agent).matches(&text).count();
        assert!(count == 1 || stopped && count == 0, "{agent} got {text} {count} times");
    }
}

fn no_call_runs_twice(log: &[Entry], deeds: &[String]) {
    assert_eq!(
        deeds.iter().collect::<BTreeSet<_>>().len(),
        deeds.len(),
        "a deed was done twice: {deeds:?}"
    );
    let mut ended = BTreeSet::new();
    for entry in log {
        let Record::CallEnded { result, .. } = &entry.record else { continue };
        assert!(ended.insert((entry.agent, &result.call_id)), "{} has two results", result.call_id);
        assert!(
            result
                .text
                .strip_prefix("did ")
                .is_none_or(|deed| deeds.iter().any(|done| done == deed))
        );
    }
}

fn most_running(log: &[Entry]) -> usize {
    let (mut running, mut most) = (BTreeSet::new(), 0);
    // A child that finished early enters the log whole, after others may have taken its slot.
    let runs = log.chunk_by(|one, next| one.agent == next.agent);
    for run in runs.filter(|run| !run[0].agent.is_root()) {
        for entry in run {
            match entry.record {
                Record::TurnRunning { .. } => running.insert(entry.agent),
                Record::TurnEnded(_) | Record::TurnSuspended { .. } => running.remove(&entry.agent),
                _ => continue,
            };
        }
        most = most.max(running.len());
    }
    assert!(running.is_empty(), "{running:?} never stopped");
    most
}
