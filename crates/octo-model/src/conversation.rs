//! A history, kept as the bytes that its provider is sent.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;

use crate::wire::{self, Dialect, Echo, Encoded, Part, Writer};
use crate::{CallResult, Content, ModelError, ModelId, Prefix, Provider, Reply, Usage, exchange};

/// Providers scale images down to about this size.
const IMAGE_TOKENS: u64 = 1600;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolUse {
    Allowed,
    /// The reply holds no calls. The tools are still sent, since caches and signed reasoning need them.
    Forbidden,
}

/// News of a reply that is under way.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Progress<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// The model has begun a call of the tool with this name.
    CallBegun(&'a str),
    /// A call is whole, and the reply is still under way. Calls come in order, and none is skipped.
    /// The reply may yet be discarded, or lack the call.
    CallClosed {
        name: &'a str,
        arguments: &'a str,
    },
    /// The attempt failed, and its deltas so far are void.
    Retrying {
        cause: &'a str,
        wait: Duration,
    },
    /// What a discarded attempt is known to have cost.
    Wasted(Usage),
}

/// What requests leave out or change because the provider refused it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Concessions {
    /// Earlier entries go without their reasoning. Signatures survive the loss of a leading run.
    pub reasoning_from: usize,
    /// Earlier entries go without their images.
    pub images_from: usize,
    pub max_output: Option<u64>,
}

impl Concessions {
    fn omits(&self, part: Part, entry: usize) -> bool {
        entry < if part == Part::Reasoning { self.reasoning_from } else { self.images_from }
    }
}

/// Each message is encoded once, and a request is a list of references to those bytes.
#[derive(Clone)]
pub struct Conversation {
    pub(crate) provider: Arc<Provider>,
    pub(crate) model: ModelId,
    pub(crate) concessions: Arc<Mutex<Concessions>>,
    dialect: Dialect,
    head: Bytes,
    has_tools: bool,
    history: Arc<History>,
}

#[derive(Clone, Default)]
struct History {
    entries: Vec<Encoded>,
    text_tokens: u64,
    images: u64,
    sent_ids: HashSet<String>,
    /// For calls of the latest reply whose id had to change: its own, and the one sent.
    renamed: Vec<(String, String)>,
}

impl Conversation {
    pub fn new(provider: Arc<Provider>, model: &str, prefix: &Prefix) -> Self {
        let dialect = Dialect::of(&provider, model);
        let head = dialect.head(model, provider.reasoning_effort(model), prefix);
        let max_output = dialect.output_limit(provider.facts(model));
        Self {
            model: ModelId { provider: provider.name().to_owned(), model: model.to_owned() },
            concessions: Arc::new(Mutex::new(Concessions {
                reasoning_from: 0,
                images_from: 0,
                max_output,
            })),
            history: Arc::new(History {
                text_tokens: wire::tokens_in(head.len()),
                ..History::default()
            }),
            has_tools: !prefix.tools.is_empty(),
            provider,
            dialect,
            head,
        }
    }

    pub fn push_user(&mut self, text: &str) {
        self.push(self.dialect.user(wire::or_if_blank(text, "(empty)")));
    }

    /// Reasoning is echoed only to the model that wrote it. A reply with no text or calls adds nothing.
    pub fn push_reply(&mut self, reply: &Reply) {
        self.push_assistant(reply, reply.by == self.model);
    }

    /// For a reply whose earlier history has changed, as after a compaction.
    pub fn push_reply_without_reasoning(&mut self, reply: &Reply) {
        self.push_assistant(reply, false);
    }

    /// All results of the latest reply, in call order.
    pub fn push_results(&mut self, results: &[CallResult]) {
        let renamed = &self.history.renamed;
        let with_ids = results.iter().map(|result| {
            let sent = renamed.iter().find(|(own, _)| *own == result.call_id);
            (sent.map_or(result.call_id.as_str(), |(_, sent)| sent), result)
        });
        if !results.is_empty() {
            self.push(self.dialect.results(&with_ids.collect::<Vec<_>>()));
        }
    }

    /// A rough size of the next request.
    pub fn estimated_tokens(&self) -> u64 {
        self.text_tokens() + self.history.images * IMAGE_TOKENS
    }

    /// The start of a first request, if reading it from the cache would be cheaper than sending it.
    pub(crate) fn prefix_worth_sharing(&self) -> Option<&Bytes> {
        let (facts, tokens) =
            (self.provider.facts(&self.model.model), wire::tokens_in(self.head.len()));
        let marked = self.dialect.marks_messages() || self.dialect.recent_gpt;
        let cacheable = marked && facts.cache_minimum.is_some_and(|least| tokens >= least);
        (cacheable && self.history.entries.len() == 1).then_some(&self.head)
    }

    pub(crate) fn text_tokens(&self) -> u64 {
        self.history.text_tokens
    }

    /// Asks for the next reply, waiting and retrying as needed. Dropping the future cancels it.
    pub async fn reply(
        &self,
        tools: ToolUse,
        progress: &mut (dyn FnMut(Progress<'_>) + Send),
    ) -> Result<Reply, ModelError> {
        exchange::run(self, tools, progress).await
    }

    fn push(&mut self, message: Writer) {
        let (history, entry) = (Arc::make_mut(&mut self.history), message.finish());
        history.text_tokens += entry.text_tokens();
        history.images += entry.images().count() as u64;
        history.entries.push(entry);
    }

    fn push_assistant(&mut self, reply: &Reply, with_reasoning: bool) {
        let history = Arc::make_mut(&mut self.history);
        history.renamed.clear();
        let mut blocks = Vec::new();
        for block in &reply.blocks {
            let opaque = block.opaque.as_ref().filter(|_| with_reasoning);
            match (&block.content, opaque) {
                (Content::Text(text), _) if text.trim().is_empty() => {}
                (Content::Text(text), _) => blocks.push(Echo::Text { text, opaque }),
                (Content::Reasoning(text), Some(opaque)) => {
                    blocks.push(Echo::Reasoning { text, opaque })
                }
                (Content::Reasoning(_), None) => {}
                (Content::Call(call), _) => {
                    let id = history.claim_id(&call.id, reply.by == self.model);
                    blocks.push(Echo::Call(self.dialect.echo_call(call, id, opaque)));
                }
            }
        }
        if !blocks.iter().all(Echo::is_reasoning) {
            self.push(self.dialect.assistant(&blocks));
        }
    }

    pub(crate) fn body(&self, tools: ToolUse, concessions: Concessions) -> Vec<Bytes> {
        let entries = &self.history.entries;
        let newest = entries.iter().rposition(Encoded::takes_cache_mark);
        let mut body = Vec::with_capacity(entries.len() + 4);
        body.push(self.head.clone());
        for (index, entry) in entries.iter().enumerate() {
            entry.emit(&mut body, |part| concessions.omits(part, index), Some(index) == newest);
        }
        if let Some(first) = body.get_mut(1).filter(|_| self.head.ends_with(b"[")) {
            // Every entry starts with a comma, which the first in the list must lose.
            *first = first.slice(1..);
        }
        body.push(
            self.dialect
                .tail(concessions.max_output, self.has_tools && tools == ToolUse::Forbidden),
        );
        body
    }

    /// The concessions that leave out every such part, if there is one left to leave out.
    pub(crate) fn without(&self, part: Part, now: Concessions) -> Option<Concessions> {
        let entries = &self.history.entries;
        let last = entries
            .iter()
            .rposition(|entry| entry.has(part))
            .filter(|last| !now.omits(part, *last))?;
        Some(match part {
            Part::Reasoning => Concessions { reasoning_from: last + 1, ..now },
            Part::Image => Concessions { images_from: last + 1, ..now },
        })
    }
}

impl History {
    /// The id to send for a call. Some servers reuse ids, and others refuse repeated or foreign ones.
    fn claim_id(&mut self, id: &str, is_own: bool) -> String {
        let portable = id.len() <= 40 && id.chars().all(wire::is_name_char);
        if (is_own || portable) && self.sent_ids.insert(id.to_owned()) {
            return id.to_owned();
        }
        let mut serial = self.sent_ids.len();
        loop {
            let fresh = format!("octo{serial:05}");
            if self.sent_ids.insert(fresh.clone()) {
                self.renamed.push((id.to_owned(), fresh.clone()));
                return fresh;
            }
            serial += 1;
        }
    }
}
