//! How requests for one model at one provider are written.

use std::borrow::Cow;

use bytes::Bytes;
use serde_json::{Map, Value, json};

use super::{Echo, EchoedCall, Writer, chat, is_name_char, messages, responses};
use crate::provider::ModelFacts;
use crate::{Call, CallResult, Prefix, Protocol, Provider};

/// Messages requires a limit, even for a model that octo does not know.
const REQUIRED_OUTPUT_LIMIT: u64 = 32_000;

/// How every request begins.
pub fn opening(model: &str) -> Writer {
    let mut out = Writer::default();
    out.raw(r#"{"stream":true"#).field("model", model);
    out
}

#[derive(Clone, Copy)]
pub struct Dialect {
    protocol: Protocol,
    /// Anthropic's own server, which takes fields that its imitators may refuse.
    pub at_anthropic: bool,
    pub at_openrouter: bool,
    pub claude: bool,
    /// From 5.5 on these write their remarks between calls as thinking, which is hidden by default.
    pub hides_remarks: bool,
    /// OpenAI's models refuse `max_tokens`.
    gpt: bool,
    /// GPT-5.6 and later: explicit cache breakpoints, and no reasoning beside tools over Chat.
    pub recent_gpt: bool,
    /// DeepSeek and Kimi want `reasoning_content` on every assistant message.
    pub needs_reasoning_field: bool,
    /// Gemini wants a thought signature on the first call of every reply.
    pub needs_signature: bool,
}

impl Dialect {
    pub fn of(provider: &Provider, model: &str) -> Self {
        let from = |family: &str, first: (u32, u32)| {
            model.strip_prefix(family).is_some_and(|it| version(it) >= first)
        };
        // A colon marks the tag of an open model, which its maker's server does not serve.
        let made_by = |maker: &str| {
            provider.name() == maker || (model.starts_with(maker) && !model.contains(':'))
        };
        Self {
            protocol: provider.protocol,
            at_anthropic: provider.is_at("api.anthropic.com"),
            at_openrouter: provider.name() == "openrouter" || provider.is_at("openrouter.ai"),
            claude: model.contains("claude"),
            hides_remarks: from("claude-opus-", (5, 5))
                || from("claude-sonnet-", (5, 5))
                || from("claude-fable-", (5, 1)),
            gpt: from("gpt-", (5, 0)) || provider.is_at("api.openai.com"),
            recent_gpt: from("gpt-", (5, 6)),
            needs_reasoning_field: made_by("deepseek") || made_by("kimi"),
            needs_signature: made_by("gemini"),
        }
    }

    pub fn output_limit(self, facts: ModelFacts) -> Option<u64> {
        let required = (self.protocol == Protocol::Messages)
            .then(|| REQUIRED_OUTPUT_LIMIT.min(facts.window / 4));
        facts.max_output.or(required)
    }

    /// Everything before the first message. It ends inside the list of messages.
    pub fn head(self, model: &str, effort: Option<&str>, prefix: &Prefix) -> Bytes {
        let mut out = opening(model);
        let system = Some(prefix.system.as_str()).filter(|system| !system.trim().is_empty());
        if !prefix.tools.is_empty() {
            let write = match self.protocol {
                Protocol::Messages => messages::tool,
                Protocol::Responses => responses::tool,
                Protocol::Chat => chat::tool,
            };
            out.raw(r#","tools":["#)
                .separated(&prefix.tools, |out, tool| write(out, self, tool))
                .raw("]");
        }
        match self.protocol {
            Protocol::Messages => messages::head(&mut out, self, effort, system),
            Protocol::Responses => responses::head(&mut out, self, effort, system),
            Protocol::Chat => {
                let effort =
                    if self.recent_gpt && !prefix.tools.is_empty() { Some("none") } else { effort };
                chat::head(&mut out, self, effort, system);
            }
        }
        out.into_bytes()
    }

    /// Everything after the last message: the fields that may differ from one request to the next.
    pub fn tail(self, max_output: Option<u64>, forbid_tools: bool) -> Bytes {
        let (limit_field, no_tools) = match self.protocol {
            Protocol::Messages => ("max_tokens", r#","tool_choice":{"type":"none"}"#),
            Protocol::Responses => ("max_output_tokens", r#","tool_choice":"none""#),
            Protocol::Chat => (
                if self.gpt { "max_completion_tokens" } else { "max_tokens" },
                r#","tool_choice":"none""#,
            ),
        };
        let mut out = Writer::default();
        out.raw("]");
        if let Some(limit) = max_output {
            // Responses refuses less.
            out.field(limit_field, &limit.max(16));
        }
        out.raw_if(forbid_tools, no_tools).raw("}");
        out.into_bytes()
    }

    pub fn user(self, text: &str) -> Writer {
        let mut out = Writer::default();
        out.raw(r#",{"role":"user","content":"#);
        self.content(&mut out, text).raw("}");
        out
    }

    /// Text as a message's content: a string, or a list of one part where that takes cache marks.
    pub fn content<'a>(self, out: &'a mut Writer, text: &str) -> &'a mut Writer {
        if self.marks_messages() {
            out.raw(r#"[{"type":"text""#).field("text", text).cache_point().raw("}]")
        } else {
            out.value(text)
        }
    }

    pub fn marks_messages(self) -> bool {
        self.protocol == Protocol::Messages
            || (self.protocol == Protocol::Chat && self.at_openrouter && self.claude)
    }

    /// `blocks` holds some text or a call.
    pub fn assistant(self, blocks: &[Echo<'_>]) -> Writer {
        let mut out = Writer::default();
        match self.protocol {
            Protocol::Messages => messages::assistant(&mut out, blocks),
            Protocol::Responses => responses::assistant(&mut out, blocks),
            Protocol::Chat => chat::assistant(&mut out, self, blocks),
        }
        out
    }

    /// Each result comes after the id under which its call was sent.
    pub fn results(self, results: &[(&str, &CallResult)]) -> Writer {
        let mut out = Writer::default();
        match self.protocol {
            Protocol::Messages => messages::results(&mut out, results),
            Protocol::Responses => responses::results(&mut out, results),
            Protocol::Chat => chat::results(&mut out, self, results),
        }
        out
    }

    /// A call that the model got wrong must not make every later request invalid.
    pub fn echo_call<'a>(
        self,
        call: &'a Call,
        id: String,
        opaque: Option<&'a Value>,
    ) -> EchoedCall<'a> {
        let longest = if self.protocol == Protocol::Messages { 128 } else { 64 };
        let name = super::or_if_blank(&call.name, "unnamed").chars().take(longest);
        let arguments = match serde_json::from_str::<Map<String, Value>>(&call.arguments) {
            Ok(_) => Cow::Borrowed(call.arguments.as_str()),
            Err(_) => Cow::Owned(json!({ "invalid_arguments": call.arguments }).to_string()),
        };
        EchoedCall {
            id,
            name: name.map(|c| if is_name_char(c) { c } else { '_' }).collect(),
            arguments,
            opaque,
        }
    }
}

/// The numbers that start "5.6-sol" or "5-6". A date in second place is no minor version.
fn version(text: &str) -> (u32, u32) {
    let mut numbers = text.split(['.', '-']).map(|part| part.parse::<u8>().map_or(0, u32::from));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}
