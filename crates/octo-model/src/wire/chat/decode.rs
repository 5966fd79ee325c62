use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::think_tags::ThinkTags;
use crate::wire::draft::Kind;
use crate::wire::{Decoder, Draft, Ending, InclusiveUsage, Str, StreamError, member};

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Chunk<'a> {
    object: Str<'a>,
    error: Option<&'a RawValue>,
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<InclusiveUsage>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Choice<'a> {
    delta: Option<Delta<'a>>,
    finish_reason: Str<'a>,
    native_finish_reason: Str<'a>,
    usage: Option<InclusiveUsage>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Delta<'a> {
    content: Str<'a>,
    refusal: Str<'a>,
    reasoning_content: Str<'a>,
    reasoning: Str<'a>,
    reasoning_details: Option<Vec<&'a RawValue>>,
    tool_calls: Option<Vec<CallDelta<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct CallDelta<'a> {
    index: Option<i64>,
    id: Str<'a>,
    function: Option<Function<'a>>,
    extra_content: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Function<'a> {
    name: Str<'a>,
    /// A piece of a string, or a whole object.
    arguments: Option<&'a RawValue>,
}

#[derive(Default)]
pub struct Chunks {
    /// Each call's `index`, and its place in the draft.
    calls: Vec<(Option<i64>, usize)>,
    tags: ThinkTags,
    refusal: String,
}

impl Decoder for Chunks {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), StreamError> {
        if data == "[DONE]" {
            draft.complete = true;
            return Ok(());
        }
        let chunk: Chunk<'_> = serde_json::from_str(data)?;
        let choice = chunk.choices.into_iter().flatten().next().unwrap_or_default();
        if let Some(usage) = chunk.usage.or(choice.usage) {
            draft.usage = usage.into();
        }
        if let Some(error) = chunk
            .error
            .or(choice.error)
            .map(RawValue::get)
            .or((&*chunk.object == "error").then_some(data))
        {
            return Err(StreamError::Reported(error.to_owned()));
        }
        self.delta(choice.delta.unwrap_or_default(), draft)?;
        if !choice.finish_reason.is_empty() {
            self.tags.finish(&mut |kind, text| say(kind, text, draft));
            let ending = self.ending(&choice.finish_reason, &choice.native_finish_reason);
            // A later "stop" does not take back a cut or an error.
            if matches!(draft.ending, None | Some(Ending::Stop(crate::Stop::Finished))) {
                draft.ending = Some(ending);
            }
        }
        if draft.ending.is_some() {
            self.close_last_call(draft);
        }
        Ok(())
    }
}

impl Chunks {
    /// Chat ends no single call: only the next one tells, or the finish reason.
    fn close_last_call(&self, draft: &mut Draft<'_>) {
        if let Some((_, at)) = self.calls.last() {
            draft.blocks[*at].closed = true;
        }
    }
    fn delta(&mut self, delta: Delta<'_>, draft: &mut Draft<'_>) -> serde_json::Result<()> {
        // Some servers send the same text in both fields.
        let fields =
            [("reasoning_content", &*delta.reasoning_content), ("reasoning", &*delta.reasoning)];
        if let Some((field, text)) = fields.into_iter().find(|(_, text)| !text.is_empty()) {
            let at = only_block(Kind::Reasoning, draft);
            draft.append(at, text);
            draft.blocks[at].opaque.get_or_insert_with(|| field.into());
        }
        for detail in delta.reasoning_details.into_iter().flatten() {
            draft.count(detail.get().len());
            let at = only_block(Kind::Reasoning, draft);
            match &mut draft.blocks[at].opaque {
                Some(Value::Array(details)) => merge_detail(details, member(Some(detail))?),
                opaque => *opaque = Some(Value::Array(vec![member(Some(detail))?])),
            }
        }
        self.tags.feed(&delta.content, &mut |kind, text| say(kind, text, draft));
        self.refusal.push_str(&delta.refusal);
        draft.count(delta.refusal.len());
        delta.tool_calls.into_iter().flatten().try_for_each(|call| self.call(call, draft))
    }

    fn call(&mut self, delta: CallDelta<'_>, draft: &mut Draft<'_>) -> serde_json::Result<()> {
        let function = delta.function.unwrap_or_default();
        let piece = match function.arguments {
            Some(object) if !object.get().starts_with('"') => object.get().into(),
            string => member::<Str<'_>>(string)?.0.map(|text| text.0).unwrap_or_default(),
        };
        let mut same_index = self
            .calls
            .iter()
            .rev()
            .filter(|(index, _)| delta.index.is_none() || *index == delta.index);
        let continued = same_index.find(|(_, at)| {
            let id = &draft.blocks[*at].id;
            delta.id.is_empty() || id.is_empty() || *id == *delta.id
        });
        // Where ids and indexes tell nothing, a name with a new object after a whole one is a new call.
        let starts_anew = |at: usize| {
            !function.name.is_empty()
                && piece.starts_with('{')
                && crate::wire::draft::check_json(&draft.blocks[at].text).is_ok()
        };
        let at = match continued {
            Some(&(_, at)) if !starts_anew(at) => at,
            _ if function.name.is_empty() && piece.is_empty() && delta.id.is_empty() => {
                return Ok(());
            }
            _ => {
                self.close_last_call(draft);
                let at = draft.open(Kind::Call);
                self.calls.push((delta.index, at));
                at
            }
        };
        draft.identify(at, &delta.id, &function.name);
        draft.append(at, &piece);
        if let Some(extra) = delta.extra_content {
            draft.count(extra.get().len());
            draft.blocks[at].opaque = Some(member(Some(extra))?);
        }
        Ok(())
    }

    fn ending(&self, reason: &str, native: &str) -> Ending {
        let failed = |reason: &str| {
            let reason = reason.to_lowercase();
            ["error", "malformed", "insufficient_system_resource", "abort"]
                .iter()
                .any(|word| reason.contains(word))
        };
        match reason {
            "length" | "max_tokens" | "model_length" => Ending::OUTPUT_LIMIT,
            _ if failed(reason) => Ending::Unusable(reason.to_owned()),
            _ if failed(native) => Ending::Unusable(native.to_owned()),
            _ if !self.refusal.is_empty() => Ending::refused(&self.refusal),
            _ if reason.starts_with("content_filter") => Ending::refused("content filter"),
            // Some servers say "stop" after calls, or have a word of their own for it.
            _ => Ending::FINISHED,
        }
    }
}

/// A message has one text and one reasoning, however their deltas mix.
fn only_block(kind: Kind, draft: &mut Draft<'_>) -> usize {
    draft.blocks.iter().position(|block| block.kind == kind).unwrap_or_else(|| draft.open(kind))
}

fn say(kind: Kind, text: &str, draft: &mut Draft<'_>) {
    if !text.is_empty() {
        let at = only_block(kind, draft);
        draft.append(at, text);
    }
}

/// OpenRouter streams a readable entry in pieces, its signature last. Encrypted entries stay apart.
fn merge_detail(details: &mut Vec<Value>, piece: Map<String, Value>) {
    let continued = details.last_mut().and_then(Value::as_object_mut).filter(|last| {
        !piece.contains_key("data")
            && ["type", "index"].iter().all(|name| last.get(*name) == piece.get(*name))
    });
    let Some(last) = continued else { return details.push(piece.into()) };
    for (name, value) in piece {
        match (last.get_mut(&name), value) {
            (Some(Value::String(text)), Value::String(more))
                if name == "text" || name == "summary" =>
            {
                *text += &more
            }
            (Some(_), value) if value.is_null() || value == "" => {}
            (_, value) => drop(last.insert(name, value)),
        }
    }
}
