//! What joins the history between rounds: mail, children's results, news and limits.

use std::time::Duration;

use octo_catalog::describe_types;
use octo_protocol::{Limit, Part, Record, Source, Stop, Tally};

use super::{Agent, Ending, Step};
use crate::blocking::blocking;
use crate::delegation::result;
use crate::prompt;

/// Replies in a row that the output limit may cut.
const MOST_CUTS: u32 = 8;
/// How long a woken root waits for more results, so that one request serves them all.
const GATHERING: Duration = Duration::from_millis(50);

fn from_octo(text: impl Into<String>) -> Part {
    Part { from: Source::Octo, text: text.into(), delivers: None }
}

impl Agent {
    pub(super) async fn gather_siblings(&self) {
        let more_may_come = {
            let state = self.hub.state();
            let ledger = &state.ledger;
            self.id.is_root()
                && !ledger.owed.is_empty()
                && ledger.mail(self.id).is_empty()
                && ledger.turns.len() > 1
        };
        if more_may_come {
            tokio::time::sleep(GATHERING).await;
        }
    }

    /// The one place where the mailbox drains. The record that adds a message to the history
    /// also marks it delivered, so it arrives exactly once.
    pub(super) async fn take_input(&mut self) -> Step {
        let mut parts = Vec::new();
        let mut new_types = Vec::new();
        if self.id.is_root() {
            new_types = self.type_news(&mut parts).await;
            parts.extend(self.results_owed().await);
        }
        parts.extend_from_slice(self.hub.state().ledger.mail(self.id));
        let (requests, tokens) = self.spent();
        let limit =
            self.limit_reached(requests, tokens).filter(|_| self.history.position.limit.is_none());
        let nothing_to_sum_up = requests == 0 && !self.id.is_root();
        match limit {
            Some(_) if nothing_to_sum_up => {}
            Some(limit) => {
                parts.push(Part { from: Source::Limit(limit), ..from_octo(prompt::sum_up(limit)) })
            }
            None => parts.extend(self.nudge().map(from_octo)),
        }
        if !new_types.is_empty() {
            let entry = self.hub.change(|change| {
                change.append(self.id, Record::TypesShown { names: new_types });
                change.append(self.id, Record::Input { parts })
            });
            self.history.apply(&entry);
        } else if !parts.is_empty() {
            self.record(Record::Input { parts });
        }
        limit.filter(|_| nothing_to_sum_up).map_or(Ok(()), |limit| Err(Ending::Incomplete(limit)))
    }

    /// The requests and tokens of this turn so far.
    fn spent(&self) -> (u32, u64) {
        let spent = |tally: &Tally| (tally.requests, tally.usage.total());
        match self.provisional.as_ref().and_then(|provisional| provisional.tally()) {
            Some(tally) => spent(&tally),
            None => self
                .hub
                .state()
                .ledger
                .turns
                .get(&self.id)
                .map_or((0, 0), |turn| spent(&turn.tally)),
        }
    }

    fn limit_reached(&self, requests: u32, tokens: u64) -> Option<Limit> {
        let (state, profile, position) =
            (self.hub.state(), &self.history.profile, &self.history.position);

        let limits = [
            (Limit::MaxTurns, profile.max_turns.is_some_and(|most| requests >= most)),
            (Limit::TokenBudget, profile.token_budget.is_some_and(|most| tokens >= most)),
            (Limit::RunBudget, self.hub.run_budget_is_spent(&state)),
            (Limit::Loop, position.repetition.is_hopeless()),
            (Limit::OutputLimit, position.cuts >= MOST_CUTS),
        ];
        limits.into_iter().find_map(|(limit, reached)| reached.then_some(limit))
    }

    fn nudge(&self) -> Option<&'static str> {
        let position = &self.history.position;
        match position.unanswered_stop.as_ref()? {
            Stop::OutputLimit { lost_call: true } => Some(prompt::CALL_WAS_CUT),
            Stop::OutputLimit { lost_call: false } => Some(prompt::TEXT_WAS_CUT),
            Stop::Finished if !position.had_calls => {
                let owes_result = self.history.profile.schema.is_some()
                    && self.hub.state().ledger.mail(self.id).is_empty();
                owes_result.then_some(prompt::SUBMIT_REMINDER)
            }
            _ => (position.had_calls && position.repetition.deserves_warning())
                .then_some(prompt::LOOP_WARNING),
        }
    }

    async fn results_owed(&self) -> Vec<Part> {
        let mut owed: Vec<_> = self.hub.state().ledger.owed.values().cloned().collect();
        owed.sort_by_key(|owed| owed.ended);
        let mut parts = Vec::new();
        for one in &owed {
            let text = result::describe(&self.hub, one, owed.len()).await;
            parts.push(Part { from: Source::Child(one.agent), text, delivers: Some(one.opened) });
        }
        parts
    }

    /// The system prompt is fixed, so a type that appears later is announced. Gives the new names.
    async fn type_news(&self, parts: &mut Vec<Part>) -> Vec<String> {
        let hub = self.hub.clone();
        let find = move || {
            let mut names = hub.catalog.names();
            let state = hub.state();
            let (first, later) = (&state.ledger.first_types, &state.ledger.later_types);
            names.retain(|name| {
                !later.contains(name) && !first.as_ref().is_some_and(|first| first.contains(name))
            });
            drop(state);
            let mut types = if names.is_empty() { Vec::new() } else { hub.catalog.list().types };
            types.retain(|kind| names.contains(&kind.name));
            types
        };
        let types = blocking(find).await;
        if !types.is_empty() {
            parts.push(from_octo(format!("New agent types:\n{}", describe_types(&types))));
        }
        types.into_iter().map(|kind| kind.name).collect()
    }
}
