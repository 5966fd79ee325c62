//! Asks the model, and passes on what streams in.

use std::future::pending;

use octo_model::{Conversation, ModelError, Progress, ToolUse};
use octo_protocol::{Call, Live, Record, Reply};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::provisional::confirmed;
use super::{Agent, Ending, Step};
use crate::delegation::Delegator;

/// Overflows in a row, each followed by a compaction, before a turn fails.
const MOST_OVERFLOWS: u32 = 4;

pub enum Streamed {
    /// It has no id yet.
    Call(Call),
    /// The calls so far are void.
    Retry,
}

impl Agent {
    /// Adds the model's next reply to the history, and the children that started early to the log.
    pub(super) async fn take_reply(&mut self, delegator: &mut Delegator) -> Step {
        let reply = self.next_reply(delegator).await?;
        let entry = if delegator.has_head_starts() {
            let calls: Vec<_> =
                reply.calls().filter(|call| !self.only_reads_files(call)).cloned().collect();
            delegator.confirm_with(reply, &calls)
        } else {
            self.append(Record::Reply(reply))
        };
        self.history.apply(&entry);
        Ok(())
    }

    async fn next_reply(&mut self, delegator: &mut Delegator) -> Step<Reply> {
        let limit = self.history.position.limit;
        let tools = if limit.is_some() { ToolUse::Forbidden } else { ToolUse::Allowed };
        let delegates = self.id.is_root() && limit.is_none();
        let mut overflows = 0;
        loop {
            let (sender, streamed) = unbounded_channel();
            let answer = tokio::select! {
                biased;
                answer = self.request(&self.history.conversation, tools, Some(sender)) => answer?,
                never = self.start_children(streamed, delegator), if delegates => match never {},
            };
            match answer {
                Ok(reply) => return Ok(reply),
                Err(ModelError::Overflow { window, .. })
                    if overflows < MOST_OVERFLOWS && self.history.can_shrink() =>
                {
                    overflows += 1;
                    delegator.start_over();
                    // A window is learned by id, which an early child does not own yet.
                    confirmed(&self.provisional).await;
                    self.learn_window(window);
                    self.compact(true).await?;
                }
                Err(error) => {
                    return Err(
                        limit.map_or_else(|| Ending::Failed(error.to_string()), Ending::Incomplete)
                    );
                }
            }
        }
    }

    /// Starts a reply's children as their calls come in, up to the first call that has to wait.
    async fn start_children(
        &self,
        mut streamed: UnboundedReceiver<Streamed>,
        delegator: &mut Delegator,
    ) -> ! {
        let mut none_waits = true;
        while let Some(next) = streamed.recv().await {
            match next {
                Streamed::Call(call) if none_waits && !self.only_reads_files(&call) => {
                    none_waits = delegator.start_early(call).await.is_some();
                }
                Streamed::Call(_) => {}
                Streamed::Retry => {
                    delegator.start_over();
                    none_waits = true;
                }
            }
        }
        pending().await
    }

    /// One model request, sent once all that it builds on is stored. With no `stream`, its reply
    /// is not for the history, and is not shown.
    pub(super) async fn request(
        &self,
        conversation: &Conversation,
        tools: ToolUse,
        stream: Option<UnboundedSender<Streamed>>,
    ) -> Step<Result<Reply, ModelError>> {
        self.hub.log.committed().await?;
        let pass_on = |next| stream.as_ref().map(|stream| stream.send(next));
        let mut progress = |progress: Progress<'_>| match progress {
            Progress::Wasted(usage) => drop(self.append(Record::Spent(usage))),
            Progress::Retrying { cause, wait } => {
                pass_on(Streamed::Retry);
                self.show(Live::Retrying { cause: cause.into(), wait_ms: wait.as_millis() as u64 });
            }
            _ if stream.is_none() => {}
            Progress::Text(text) => self.show(Live::TextDelta { text: text.into() }),
            Progress::Reasoning(text) => self.show(Live::ReasoningDelta { text: text.into() }),
            Progress::CallBegun(name) => self.show(Live::CallStreaming { name: name.into() }),
            Progress::CallClosed { name, arguments } => {
                let (name, arguments) = (name.into(), arguments.into());
                pass_on(Streamed::Call(Call { id: String::new(), name, arguments }));
            }
        };
        self.cancel
            .run_until_cancelled(conversation.reply(tools, &mut progress))
            .await
            .ok_or(Ending::Cancelled)
    }

    fn show(&self, live: Live) {
        let due = match &self.provisional {
            Some(provisional) => provisional.hold_live(live),
            None => Some(live),
        };
        if let Some(live) = due {
            self.hub.show(self.id, live);
        }
    }
}
