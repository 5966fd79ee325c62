use std::collections::HashMap;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::wire::draft::Kind;
use crate::wire::{Decoder, Draft, Ending, Str, StreamError, member};
use crate::{Stop, Usage};

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Event<'a> {
    r#type: Str<'a>,
    index: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
    content_block: Option<&'a RawValue>,
    delta: Option<&'a RawValue>,
    usage: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

/// The start of a block, or a delta of one.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Piece<'a> {
    r#type: Str<'a>,
    text: Str<'a>,
    thinking: Str<'a>,
    partial_json: Str<'a>,
    signature: Str<'a>,
    data: Str<'a>,
    id: Str<'a>,
    name: Str<'a>,
    input: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Message {
    usage: Option<Counts>,
    stop_reason: Option<String>,
    stop_details: Option<serde_json::Value>,
}

#[derive(Default, Deserialize)]
struct Counts {
    input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

impl Counts {
    /// Counts are totals so far, and an absent one has not changed.
    fn overwrite(self, usage: &mut Usage) {
        usage.input_tokens = self.input_tokens.unwrap_or(usage.input_tokens);
        usage.cache_read_tokens = self.cache_read_input_tokens.unwrap_or(usage.cache_read_tokens);
        usage.cache_write_tokens =
            self.cache_creation_input_tokens.unwrap_or(usage.cache_write_tokens);
        usage.output_tokens = self.output_tokens.unwrap_or(usage.output_tokens);
    }
}

#[derive(Default)]
pub struct Events {
    /// From an event's `index` to the draft's block. Blocks may overlap.
    places: HashMap<u64, usize>,
    /// The input that calls started with, which counts only if no delta follows.
    first_inputs: HashMap<usize, String>,
    ending: Option<Ending>,
}

impl Decoder for Events {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), StreamError> {
        if data == "[DONE]" {
            return Ok(());
        }
        let event: Event<'_> = serde_json::from_str(data)?;
        match &*event.r#type {
            "message_start" => member::<Message>(event.message)?
                .usage
                .unwrap_or_default()
                .overwrite(&mut draft.usage),
            "content_block_start" => {
                self.start(member(event.index)?, &member(event.content_block)?, draft)
            }
            "content_block_delta" => {
                if let Some(&at) = self.places.get(&member(event.index)?) {
                    extend(at, &member(event.delta)?, draft);
                }
            }
            "content_block_stop" => {
                if let Some(&at) = self.places.get(&member(event.index)?) {
                    let block = &mut draft.blocks[at];
                    block.closed = true;
                    if let Some(input) =
                        self.first_inputs.remove(&at).filter(|_| block.text.is_empty())
                    {
                        block.text = input;
                    }
                }
            }
            "message_delta" => {
                member::<Counts>(event.usage)?.overwrite(&mut draft.usage);
                self.ending = ending(member(event.delta)?).or(self.ending.take());
            }
            "message_stop" => {
                draft.ending = Some(self.ending.take().unwrap_or(Ending::FINISHED));
                draft.complete = true;
            }
            kind if kind == "error" || event.error.is_some() => {
                return Err(StreamError::Reported(data.to_owned()));
            }
            _ => {}
        }
        Ok(())
    }
}

impl Events {
    fn start(&mut self, index: u64, block: &Piece<'_>, draft: &mut Draft<'_>) {
        let at = draft.open(match &*block.r#type {
            "text" => Kind::Text,
            "thinking" | "redacted_thinking" => Kind::Reasoning,
            "tool_use" => Kind::Call,
            _ => return,
        });
        self.places.insert(index, at);
        draft.identify(at, &block.id, &block.name);
        extend(at, block, draft);
        if let Some(input) = block.input.map(RawValue::get) {
            draft.count(input.len());
            self.first_inputs.insert(at, input.to_owned());
        }
    }
}

fn extend(at: usize, piece: &Piece<'_>, draft: &mut Draft<'_>) {
    for delta in [&piece.text, &piece.thinking, &piece.partial_json] {
        draft.append(at, delta);
    }
    for (field, value) in [("signature", &*piece.signature), ("data", &*piece.data)] {
        if !value.is_empty() {
            draft.count(value.len());
            draft.blocks[at].opaque = Some(json!({ field: value }));
        }
    }
}

fn ending(message: Message) -> Option<Ending> {
    let reason = message.stop_reason?;
    Some(match reason.as_str() {
        "end_turn" | "tool_use" | "stop_sequence" => Ending::FINISHED,
        "max_tokens" => Ending::OUTPUT_LIMIT,
        "pause_turn" => Ending::Stop(Stop::Paused),
        "refusal" => {
            let details = message.stop_details.unwrap_or_default();
            Ending::refused(
                details["explanation"]
                    .as_str()
                    .or(details["category"].as_str())
                    .unwrap_or_default(),
            )
        }
        "model_context_window_exceeded" => Ending::WindowFull,
        "schema_enforcement_failed" | "server_timeout" => Ending::Unusable(reason),
        _ => Ending::Unknown(reason),
    })
}
