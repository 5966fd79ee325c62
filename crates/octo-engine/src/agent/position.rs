//! The fold from an agent's entries to its messages, and to where in its turn it is.

use std::collections::{HashMap, HashSet};

use octo_protocol::{Call, CallResult, Entry, Limit, Part, Record, Reply, Seq, Source, Stop};

use super::repetition::Repetition;
use crate::prompt;

pub enum Message {
    User(String),
    Reply(Reply),
    Results(Vec<CallResult>),
}

#[derive(Default)]
pub struct Position {
    /// The latest reply's calls, until each has its result.
    pub round: Option<Round>,
    /// Why the latest reply stopped, if no input has followed it.
    pub unanswered_stop: Option<Stop>,
    pub had_calls: bool,
    /// Replies in a row that the provider cut or paused.
    pub cuts: u32,
    /// The limit at which the agent was asked to sum up this turn.
    pub limit: Option<Limit>,
    pub repetition: Repetition,
    /// For an agent with a schema: whether it has given its result, or been reminded to.
    pub submitted: bool,
    pub reminded: bool,
}

pub struct Round {
    /// Its reply's entry.
    seq: Seq,
    calls: Vec<Call>,
    results: HashMap<String, CallResult>,
    /// Calls that were let loose on the world.
    pub begun: HashSet<String>,
    /// The turn that made the calls is over, so none may start.
    pub abandoned: bool,
}

impl Round {
    pub fn open_calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(|call| !self.results.contains_key(&call.id))
    }
}

impl Position {
    /// Gives the message that the entry completes, if any. Results are numbered as their reply.
    pub fn apply(&mut self, entry: &Entry) -> Option<(Seq, Message)> {
        match &entry.record {
            Record::TurnOpened { .. } => {
                self.round.iter_mut().for_each(|round| round.abandoned = true);
                self.unanswered_stop.iter_mut().for_each(|stop| *stop = Stop::Finished);
                (self.limit, self.cuts, self.repetition, self.submitted, self.reminded) =
                    Default::default();
                None
            }
            Record::Input { parts } => Some((entry.seq, self.take_input(parts))),
            Record::Reply(reply) => Some((entry.seq, self.take_reply(entry.seq, reply))),
            Record::CallBegan { call_id } => {
                self.round.as_mut()?.begun.insert(call_id.clone());
                None
            }
            Record::CallEnded { result, facts, .. } => {
                self.submitted |= facts.submitted.is_some();
                self.take_result(result)
            }
            _ => None,
        }
    }

    fn take_input(&mut self, parts: &[Part]) -> Message {
        self.unanswered_stop = None;
        for part in parts {
            match part.from {
                Source::Limit(limit) => self.limit = Some(limit),
                Source::Octo => self.reminded |= part.text == prompt::SUBMIT_REMINDER,
                Source::User | Source::Parent | Source::Child(_) => {
                    (self.repetition, self.submitted) = Default::default();
                }
            }
        }
        let text = |part: &Part| match part.from {
            Source::User | Source::Parent => part.text.clone(),
            Source::Child(_) | Source::Octo | Source::Limit(_) => prompt::notice(&part.text),
        };
        Message::User(parts.iter().map(text).collect::<Vec<_>>().join("\n\n"))
    }

    fn take_reply(&mut self, seq: Seq, reply: &Reply) -> Message {
        let calls: Vec<Call> = reply.calls().cloned().collect();
        self.had_calls = !calls.is_empty();
        let cut = matches!(reply.stop, Stop::OutputLimit { .. } | Stop::Paused) && !self.had_calls;
        self.cuts = if cut { self.cuts + 1 } else { 0 };
        self.unanswered_stop = Some(reply.stop.clone());
        let (results, begun) = Default::default();
        self.round =
            self.had_calls.then_some(Round { seq, calls, results, begun, abandoned: false });
        Message::Reply(reply.clone())
    }

    fn take_result(&mut self, result: &CallResult) -> Option<(Seq, Message)> {
        self.round.as_mut()?.results.insert(result.call_id.clone(), result.clone());
        let mut round = self.round.take_if(|round| round.results.len() == round.calls.len())?;
        let results: Vec<_> =
            round.calls.iter().filter_map(|call| round.results.remove(&call.id)).collect();
        self.repetition.add_round(round.calls.iter().zip(&results));
        Some((round.seq, Message::Results(results)))
    }
}
