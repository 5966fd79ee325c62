//! A reply while it streams in, and the rules for what of it can be used.

use std::collections::HashSet;

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::{Block, Call, Content, Progress, Stop, ToolUse, Usage};

/// What a block counts for beside its content, which bounds how many there can be.
const BLOCK_OVERHEAD: usize = 4096;
/// Of a block's opaque data. A stored reply nests it further, and serde_json reads only 128 levels.
const MAX_OPAQUE_DEPTH: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Reasoning,
    Call,
}

/// How the server says that the reply ended.
pub enum Ending {
    Stop(Stop),
    /// For a reason that is new to octo. Text can be used; calls are not known to be safe.
    Unknown(String),
    /// The context window filled up.
    WindowFull,
    /// The reply must be discarded, for this reason.
    Unusable(String),
}

impl Ending {
    pub const FINISHED: Self = Self::Stop(Stop::Finished);
    pub const OUTPUT_LIMIT: Self = Self::Stop(Stop::OutputLimit { lost_call: false });

    pub fn refused(reason: &str) -> Self {
        Self::Stop(Stop::Refused(
            super::or_if_blank(reason, "the provider declined to answer").to_owned(),
        ))
    }
}

pub struct DraftBlock {
    pub kind: Kind,
    /// For a call, its arguments.
    pub text: String,
    pub id: String,
    pub name: String,
    pub opaque: Option<Value>,
    /// The server has said that nothing more of it will come.
    pub closed: bool,
}

pub struct Draft<'a> {
    pub blocks: Vec<DraftBlock>,
    pub usage: Usage,
    /// Until there is one, the end of the stream is a cut.
    pub ending: Option<Ending>,
    /// No further event matters.
    pub complete: bool,
    content_bytes: usize,
    /// How many blocks `announce_calls` is done with.
    announced: usize,
    progress: &'a mut (dyn FnMut(Progress<'_>) + Send),
}

impl<'a> Draft<'a> {
    pub fn new(progress: &'a mut (dyn FnMut(Progress<'_>) + Send)) -> Self {
        Self {
            blocks: Vec::new(),
            usage: Usage::default(),
            ending: None,
            complete: false,
            content_bytes: 0,
            announced: 0,
            progress,
        }
    }

    /// Grows with every real step of the reply, and with nothing else.
    pub fn size(&self) -> usize {
        self.content_bytes + self.blocks.len() * BLOCK_OVERHEAD
    }

    pub fn content_bytes(&self) -> usize {
        self.content_bytes
    }

    /// Counts content that is kept elsewhere than in a block's text.
    pub fn count(&mut self, bytes: usize) {
        self.content_bytes += bytes;
    }

    pub fn open(&mut self, kind: Kind) -> usize {
        let (text, id, name) = Default::default();
        self.blocks.push(DraftBlock { kind, text, id, name, opaque: None, closed: false });
        self.blocks.len() - 1
    }

    pub fn append(&mut self, at: usize, delta: &str) {
        self.count(delta.len());
        self.blocks[at].text.push_str(delta);
        match self.blocks[at].kind {
            Kind::Text if !delta.is_empty() => (self.progress)(Progress::Text(delta)),
            Kind::Reasoning if !delta.is_empty() => (self.progress)(Progress::Reasoning(delta)),
            _ => {}
        }
    }

    /// Fills in a call's id and name, which may come late, empty or more than once.
    pub fn identify(&mut self, at: usize, id: &str, name: &str) {
        let call = &mut self.blocks[at];
        if call.id.is_empty() {
            call.id = id.to_owned();
            self.content_bytes += id.len();
        }
        if call.name.is_empty() && !name.is_empty() {
            call.name = name.to_owned();
            self.content_bytes += name.len();
            (self.progress)(Progress::CallBegun(name));
        }
    }

    /// Tells of the calls that have closed, as long as there is more of the reply to wait for.
    pub fn announce_calls(&mut self) {
        while self.ending.is_none()
            && let Some(block) = self.blocks.get(self.announced)
        {
            match block.kind {
                Kind::Call if !block.closed => return,
                // Some Chat servers interleave their calls, and then none is known to be whole.
                Kind::Call if check_json(&block.text).is_err() => {
                    return self.announced = usize::MAX;
                }
                Kind::Call => (self.progress)(Progress::CallClosed {
                    name: &block.name,
                    arguments: &block.text,
                }),
                Kind::Text | Kind::Reasoning => {}
            }
            self.announced += 1;
        }
    }

    pub fn has_calls(&self) -> bool {
        self.blocks.iter().any(|block| block.kind == Kind::Call)
    }

    /// The usable blocks, or why there are none.
    pub fn settle(
        self,
        mut stop: Stop,
        tools: ToolUse,
    ) -> Result<(Vec<Block>, Stop), &'static str> {
        let mut blocks = self.blocks;
        blocks.retain(|block| match block.kind {
            Kind::Text => !block.text.is_empty(),
            Kind::Reasoning => !block.text.is_empty() || block.opaque.is_some(),
            Kind::Call => true,
        });
        if blocks.iter().flat_map(|block| &block.opaque).any(|data| depth(data) > MAX_OPAQUE_DEPTH)
        {
            return Err("its JSON is nested too deeply");
        }
        let before = blocks.len();
        if tools == ToolUse::Forbidden || matches!(stop, Stop::Refused(_)) {
            blocks.retain(|block| block.kind != Kind::Call);
        } else if let Stop::OutputLimit { lost_call } = &mut stop {
            // Servers close a cut call like any other, and some even mend its JSON.
            blocks.pop_if(|block| block.kind == Kind::Call);
            blocks.retain(|block| {
                block.kind != Kind::Call || (block.closed && check_json(&block.text).is_ok())
            });
            *lost_call = blocks.len() < before;
        } else if blocks.iter().any(|block| block.kind == Kind::Call && !block.closed) {
            return Err("a tool call was left unfinished");
        }
        if blocks.len() < before || matches!(stop, Stop::OutputLimit { .. }) {
            // Reasoning can't be replayed without what it led to.
            while blocks.pop_if(|block| block.kind == Kind::Reasoning).is_some() {}
        }
        let mut ids = HashSet::new();
        Ok((blocks.into_iter().map(|block| block.finish(&mut ids)).collect(), stop))
    }
}

impl DraftBlock {
    fn finish(self, ids: &mut HashSet<String>) -> Block {
        let content = match self.kind {
            Kind::Text => Content::Text(self.text),
            Kind::Reasoning => Content::Reasoning(self.text),
            Kind::Call => {
                let (mut id, mut serial) = (self.id, ids.len());
                while id.is_empty() || !ids.insert(id.clone()) {
                    id = format!("call{serial:05}");
                    serial += 1;
                }
                let arguments =
                    if self.text.trim().is_empty() { "{}".to_owned() } else { self.text };
                Content::Call(Call { id, name: self.name, arguments })
            }
        };
        Block { content, opaque: self.opaque }
    }
}

fn depth(value: &Value) -> usize {
    let deepest = match value {
        Value::Array(items) => items.iter().map(depth).max(),
        Value::Object(members) => members.values().map(depth).max(),
        _ => None,
    };
    deepest.map_or(0, |depth| depth + 1)
}

pub fn check_json(text: &str) -> serde_json::Result<IgnoredAny> {
    serde_json::from_str(text)
}
