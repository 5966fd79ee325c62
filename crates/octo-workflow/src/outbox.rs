//! Numbers a script's steps, holds them until it pauses, and keeps them within the limits.

use crate::Request;
use crate::error::clip;
use crate::limits::{
    AGENTS, BATCH_BYTES, LOG_BYTES, LOG_ENTRY_BYTES, MB, REQUEST_BYTES, STEPS, TITLE_BYTES,
};

pub enum Refusal {
    /// Thrown at the call.
    Call(String),
    /// Ends the run.
    Run(String),
}

#[derive(Default)]
pub struct Outbox {
    batch: Vec<(u32, Request)>,
    batch_bytes: usize,
    steps: u32,
    agents: u32,
    log_bytes: usize,
}

impl Outbox {
    /// Gives the step's number, or none for a log entry that was dropped.
    pub fn push(&mut self, json: &str) -> Result<Option<u32>, Refusal> {
        let mut request: Request = serde_json::from_str(json)
            .map_err(|error| Refusal::Call(format!("this call can't be sent: {error}")))?;
        match &mut request {
            Request::Log { .. } if self.log_bytes > LOG_BYTES => return Ok(None),
            Request::Log { text } => *text = self.log_entry(text),
            Request::Phase { title } => *title = clip(&octo_catalog::one_line(title), TITLE_BYTES),
            _ if json.len() > REQUEST_BYTES => {
                return Err(Refusal::Call(format!(
                    "the prompt and options are over {} MB; name files for the agent to read",
                    REQUEST_BYTES / MB
                )));
            }
            other => {
                self.agents += u32::from(matches!(other, Request::Agent { .. }));
                self.batch_bytes += json.len();
            }
        }
        if let Some(excess) = self.excess() {
            return Err(Refusal::Run(format!(
                "the script made over {excess} and was stopped. Look for an endless loop, or \
                 split the job"
            )));
        }
        let step = self.steps;
        self.steps += 1;
        self.batch.push((step, request));
        Ok(Some(step))
    }

    pub fn take(&mut self) -> Vec<(u32, Request)> {
        self.batch_bytes = 0;
        std::mem::take(&mut self.batch)
    }

    fn excess(&self) -> Option<String> {
        if self.agents > AGENTS {
            Some(format!("{AGENTS} agent calls"))
        } else if self.steps >= STEPS {
            Some(format!("{STEPS} steps"))
        } else {
            (self.batch_bytes > BATCH_BYTES)
                .then(|| format!("{} MB of prompts at once", BATCH_BYTES / MB))
        }
    }

    /// A talkative script loses its log, not its work.
    fn log_entry(&mut self, text: &str) -> String {
        // A floor on each entry's cost keeps the log from using up the steps.
        const LEAST_BYTES: usize = 32;
        let text = clip(text, LOG_ENTRY_BYTES);
        self.log_bytes += text.len().max(LEAST_BYTES);
        if self.log_bytes > LOG_BYTES {
            return format!("[the log is over {} MB; the rest is dropped]", LOG_BYTES / MB);
        }
        text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', " ")
    }
}
