//! What only the driver of a session knows, because it is not in the store yet.

use std::collections::HashMap;

use octo_protocol::{AgentId, Event, Roster, Transcript};

#[derive(Default)]
pub struct Present {
    pub roster: Roster,
    /// Only their streaming text is kept, and only while the agent works.
    drafts: HashMap<AgentId, Transcript>,
    /// About the sandbox and the like, from when the session was opened.
    pub warnings: Vec<String>,
    /// Why nothing more can be stored.
    pub failure: Option<String>,
}

/// The reply under way.
#[derive(Default)]
pub struct Draft {
    pub text: String,
    pub reasoning: String,
}

impl Present {
    pub fn new(roster: Roster, warnings: Vec<String>) -> Self {
        Self { roster, warnings, ..Self::default() }
    }

    pub fn apply(&mut self, event: &Event) {
        self.roster.apply(event);
        let agent = event.agent();
        if self.roster.get(agent).is_some_and(|row| row.status.is_active()) {
            let draft = self.drafts.entry(agent).or_insert_with(|| Transcript::new(agent));
            draft.apply(event);
            draft.items.clear();
        } else {
            self.drafts.remove(&agent);
        }
    }

    pub fn draft(&self, agent: AgentId) -> Draft {
        self.drafts.get(&agent).map_or_else(Draft::default, |draft| Draft {
            text: draft.streaming_text.clone(),
            reasoning: draft.streaming_reasoning.clone(),
        })
    }
}
