//! What a turn's replies add up to.

use octo_protocol::{Reply, Status, Stop};
use octo_workflow::Response;

/// Shorter text beside a tool call is narration, such as "Let me look at the tests".
const NARRATION_BYTES: usize = 300;

/// All that an agent has said in one turn.
#[derive(Default)]
pub struct Sayings {
    said: Vec<Saying>,
    /// The last reply stopped in the middle of its text.
    cut: bool,
    /// The last reply said nothing.
    silent: bool,
    /// A result that matched the agent's schema, as JSON.
    submitted: Option<String>,
}

struct Saying {
    text: String,
    /// It came with no calls, so it was meant as an ending.
    closing: bool,
}

impl Sayings {
    pub fn add(&mut self, reply: &Reply) {
        let (text, closing) = (reply.text(), reply.calls().next().is_none());
        self.silent = text.trim().is_empty() && !self.cut;
        match self.said.last_mut() {
            Some(last) if self.cut => last.text.push_str(&text),
            _ if self.silent => {}
            _ => self.said.push(Saying { text, closing }),
        }
        self.cut = closing && !self.silent && reply.stop == Stop::OutputLimit { lost_call: false };
    }

    pub fn submit(&mut self, json: &str) {
        self.submitted = Some(json.into());
    }

    /// The root's answer. The user has seen the rest go by.
    pub fn answer(&self) -> String {
        self.said.last().map(|last| last.text.clone()).unwrap_or_default()
    }

    pub fn is_typed(&self) -> bool {
        self.submitted.is_some()
    }

    /// A child's report. Models sometimes write it beside a last call and end with a mere sign-off,
    /// so earlier text of weight is kept too. A child that stopped short gives all that it said.
    pub fn report(&self, status: Status) -> String {
        if let (Some(json), Status::Completed) = (&self.submitted, status) {
            return json.clone();
        }
        let ending = self.said.last().filter(|_| status == Status::Completed && !self.silent);
        let weighty = ending.map_or(0, |ending| NARRATION_BYTES.max(ending.text.len() / 2));
        let kept = self.said.iter().filter(|saying| saying.closing || saying.text.len() >= weighty);
        let kept = kept.map(|saying| saying.text.trim());
        self.submitted.as_deref().into_iter().chain(kept).collect::<Vec<_>>().join("\n\n")
    }
}

/// What the children of a workflow that was stopped had returned.
pub fn finished_steps(responses: &[Response]) -> String {
    let line = |response: &Response| {
        let (agent, value) = (response.agent_id.as_ref()?, response.result.as_ref().ok()?);
        Some(format!("{agent}: {}", value.as_str().map_or_else(|| value.to_string(), Into::into)))
    };
    responses.iter().filter_map(line).collect::<Vec<_>>().join("\n\n")
}
