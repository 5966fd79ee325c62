//! Replaces an agent's older history with a summary, when it nears its own model's window.

use std::fmt::Write;

use octo_model::{Conversation, ModelError, ToolUse};
use octo_protocol::{Live, Prefix, Record, Seq};

use super::history::{History, Past};
use super::position::Message;
use super::provisional::confirmed;
use super::{Agent, Ending, Step};
use crate::delegation::status;
use crate::prompt;

/// Shares of the window, in percent.
const COMPACT_AT: u64 = 80;
const LEAST_GAIN: u64 = 10;
const RECENT_ROUNDS: u64 = 15;
const UNREAD_ROUND: u64 = 40;
const PROMPTS: u64 = 30;
const SUMMARY: u64 = 15;
const PIECE: u64 = 50;
/// On the low side, as it is for code and JSON.
const BYTES_PER_TOKEN: u64 = 3;
/// The text that takes as much of a window as an image.
const IMAGE_BYTES: usize = 4_800;
const SMALLEST_PIECE: usize = 500;

impl Agent {
    fn window(&self) -> u64 {
        self.hub.context_window(&self.hub.state(), self.id, &self.history.model)
    }

    fn bytes_for(&self, percent: u64) -> usize {
        (self.window().saturating_mul(percent * BYTES_PER_TOKEN) / 100) as usize
    }

    pub(super) fn is_near_window(&self) -> bool {
        let (tokens, percent) = (self.history.tokens(), self.window() / 100);
        // Where the prompts alone fill the window, compacting at every round would gain nothing.
        let gain = tokens.saturating_sub(self.history.floor);
        tokens > COMPACT_AT * percent && gain > LEAST_GAIN * percent && self.history.can_shrink()
    }

    /// An overflow shows that the window is no larger than the history, whatever was thought before.
    pub(super) fn learn_window(&self, named: Option<u64>) {
        let (model, window) = (&self.history.model, self.window());
        let learned = &mut self.hub.state().learned_windows;
        // The cause may be this history's alone, such as the bytes of its images.
        learned.insert((model.clone(), Some(self.id)), window.min(self.history.tokens()));
        learned.extend(named.filter(|named| *named < window).map(|it| ((model.clone(), None), it)));
    }

    pub(super) async fn compact(&mut self, overflowed: bool) -> Step {
        if !self.history.can_shrink() {
            return Ok(());
        }
        confirmed(&self.provisional).await;
        self.hub.show(self.id, Live::Compacting);
        let past = Past::load(&self.hub, self.id).await?;
        let keep_from = recent_rounds(
            &past.messages,
            self.bytes_for(UNREAD_ROUND),
            self.bytes_for(RECENT_ROUNDS),
        );
        let in_place = if overflowed { None } else { self.summarise_in_place().await? };
        let summary = match in_place {
            Some(summary) => summary,
            None => self.summarise_in_pieces(&older_text(&past, keep_from)).await?,
        };
        let prompts =
            past.prompts.iter().filter(|(seq, _)| *seq < keep_from).map(|(_, text)| text.as_str());
        let prompts = prompts_that_fit(prompts.collect(), self.bytes_for(PROMPTS));
        let room = self.bytes_for(LEAST_GAIN);
        let roster =
            self.id.is_root().then(|| status::roster(&self.hub.state().ledger.roster, room));
        let text = prompt::compacted(&prompts, &summary, roster.flatten().as_deref());
        let keep_from = keep_from.min(self.hub.state().ledger.roster.seq + 1);
        self.hub.append(self.id, Record::Compacted { text, keep_from });
        self.history = History::new(&self.hub, self.id, Past::load(&self.hub, self.id).await?)?;
        Ok(())
    }

    /// Asks at the end of the conversation itself, which the provider has cached.
    async fn summarise_in_place(&self) -> Step<Option<String>> {
        let mut conversation = self.history.conversation.clone();
        conversation.push_user(&prompt::notice(&prompt::summarise(self.bytes_for(SUMMARY))));
        self.summary_from(&conversation).await
    }

    /// For a history too long to send: a running summary takes it in piece by piece.
    async fn summarise_in_pieces(&self, mut text: &str) -> Step<String> {
        let provider = self.hub.provider(&self.history.model.provider)?;
        let prefix =
            Prefix { system: prompt::summarise(self.bytes_for(SUMMARY)), tools: Vec::new() };
        let (mut summary, mut piece_bytes) =
            (String::new(), self.bytes_for(PIECE).max(SMALLEST_PIECE));
        while !text.is_empty() {
            let (piece, rest) = text.split_at(text.floor_char_boundary(piece_bytes));
            let mut conversation =
                Conversation::new(provider.clone(), &self.history.model.model, &prefix);
            conversation.push_user(&prompt::summarise_piece(&summary, piece));
            match self.summary_from(&conversation).await? {
                Some(updated) => (summary, text) = (updated, rest),
                None if piece.len() / 2 >= SMALLEST_PIECE => piece_bytes = piece.len() / 2,
                None => return Err(Ending::Failed(prompt::NO_SUMMARY.into())),
            }
        }
        Ok(summary)
    }

    /// `None` if the request overflowed, or the model wrote no summary.
    async fn summary_from(&self, conversation: &Conversation) -> Step<Option<String>> {
        // Forbidding tools would change the request's prefix, and lose the cache.
        let reply = match self.request(conversation, ToolUse::Allowed, None).await? {
            Ok(reply) => reply,
            Err(ModelError::Overflow { .. }) => return Ok(None),
            Err(error) => {
                return Err(Ending::Failed(format!("could not summarise the history: {error}")));
            }
        };
        self.hub.append(self.id, Record::Spent(reply.usage));
        let mut summary = reply.text();
        summary
            .truncate(summary.floor_char_boundary(2 * self.bytes_for(SUMMARY).max(SMALLEST_PIECE)));
        Ok(Some(summary)
            .filter(|summary| !summary.trim().is_empty() && reply.calls().next().is_none()))
    }
}

/// Where the newest whole rounds that fit in `bytes` begin. At least one reply is left before them.
/// The latest round may take `unread_bytes`, since the agent has yet to see the reports and results in it.
fn recent_rounds(messages: &[(Seq, Message)], unread_bytes: usize, bytes: usize) -> Seq {
    let first_reply = messages.iter().position(|(_, message)| matches!(message, Message::Reply(_)));
    let (mut keep_from, mut size, mut room) = (Seq::MAX, 0, unread_bytes);
    for (seq, message) in
        messages.iter().skip(first_reply.map_or(usize::MAX, |place| place + 1)).rev()
    {
        size += as_text(message).len();
        match message {
            _ if size > room => break,
            Message::Results(results) => {
                size += IMAGE_BYTES * results.iter().filter(|it| it.image.is_some()).count()
            }
            Message::User(_) => keep_from = *seq,
            Message::Reply(_) => (keep_from, room) = (*seq, bytes),
        }
    }
    keep_from
}

/// The first prompt, and the newest others that fit. The summary stands for the rest.
fn prompts_that_fit(mut prompts: Vec<&str>, bytes: usize) -> Vec<&str> {
    let mut size = prompts.first().map_or(0, |first| first.len());
    let fits = |prompt: &&&str| {
        size += prompt.len();
        size <= bytes
    };
    // The latest is the task at hand, so it stays whatever its size.
    let newest = prompts.iter().skip(1).rev().take_while(fits).count().max(1);
    if prompts.len() > newest + 1 {
        prompts.drain(1..prompts.len() - newest);
    }
    prompts
}

fn older_text(past: &Past, keep_from: Seq) -> String {
    let older = past
        .messages
        .iter()
        .filter(|(seq, _)| *seq < keep_from)
        .map(|(_, message)| as_text(message));
    past.compacted.iter().map(|(_, text)| format!("{text}\n\n")).chain(older).collect()
}

fn as_text(message: &Message) -> String {
    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = match message {
        Message::User(said) => write!(text, "[user]\n{said}\n\n"),
        Message::Reply(reply) => write!(text, "[agent]\n{}\n\n", reply.text()).and_then(|()| {
            reply
                .calls()
                .try_for_each(|call| write!(text, "[call {}]\n{}\n\n", call.name, call.arguments))
        }),
        Message::Results(results) => {
            results.iter().try_for_each(|result| write!(text, "[result]\n{}\n\n", result.text))
        }
    };
    text
}
