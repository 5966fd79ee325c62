//! Runs one agent's calls.

use std::sync::Arc;
use std::time::Duration;

use octo_model::Call;
use octo_protocol::{AgentId, Facts, Power};
use tokio_util::sync::CancellationToken;

use crate::agent::Agent;
use crate::capture::Capture;
use crate::{Context, Effect, Failure, Host, Output, Workspace};

/// A longer result is cut to its head and tail, and kept in a file.
const RESULT_BYTES: usize = 64_000;
/// How long a tool has, after a cancel, to return what it has.
const GRACE: Duration = Duration::from_millis(300);

pub struct Toolbelt {
    agent: Arc<Agent>,
}

impl Toolbelt {
    pub fn new(workspace: Arc<Workspace>, agent: AgentId, power: Power) -> Self {
        Self { agent: Arc::new(Agent::new(workspace, agent, power)) }
    }

    /// Replays a stored result, so that what the agent read earlier still counts.
    pub fn recall(&self, facts: &Facts) {
        self.agent.learn(facts);
    }

    /// `None` if the agent does not have the tool.
    pub fn effect(&self, tool: &str) -> Option<Effect> {
        self.agent.tool(tool).map(|tool| tool.effect())
    }

    /// Whether a call of this tool by this agent may change the files of the user's checkout.
    pub fn may_change_files(&self, tool: &str) -> bool {
        let Power { read_only, isolated, .. } = self.agent.power;
        !(read_only || isolated)
            && self.agent.tool(tool).is_some_and(|tool| tool.may_change_files())
    }

    pub async fn run(
        &self,
        call: &Call,
        host: Arc<dyn Host>,
        cancel: &CancellationToken,
    ) -> Output {
        let mut output = self.dispatch(call, host, cancel).await.unwrap_or_else(Output::from);
        let workspace = &self.agent.workspace;
        workspace.secrets.redact_in_place(&mut output.text);
        if let Some(refusal) = &mut output.facts.refusal {
            workspace.secrets.redact_in_place(refusal);
        }
        if output.text.len() > RESULT_BYTES {
            let mut capture = Capture::new(workspace.clone());
            capture.push(output.text.as_bytes()).await;
            output.text = capture.finish().await.lock().take();
        }
        self.agent.learn(&output.facts);
        output
    }

    async fn dispatch(
        &self,
        call: &Call,
        host: Arc<dyn Host>,
        cancel: &CancellationToken,
    ) -> Result<Output, Failure> {
        let tool = self.agent.tool(&call.name).ok_or_else(|| self.agent.lacks(&call.name))?;
        if cancel.is_cancelled() {
            return Err(Failure::interrupted());
        }
        let context = Context { call, host, cancel, tool: &*tool, agent: &self.agent };
        let overdue = async {
            cancel.cancelled().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            biased;
            done = tool.run(&context) => done,
            () = overdue => Err("Interrupted while under way, so the outcome is unknown.".into()),
        }
    }
}
