use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::wire::draft::{Kind, check_json};
use crate::wire::{Decoder, Draft, Ending, InclusiveUsage, Str, StreamError, member};

/// The members of an item that its block holds itself.
const REBUILT: [&str; 6] = ["type", "role", "content", "call_id", "name", "arguments"];

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Event<'a> {
    r#type: Str<'a>,
    output_index: Option<u64>,
    item_id: Str<'a>,
    delta: Option<&'a RawValue>,
    item: Option<&'a RawValue>,
    response: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Response<'a> {
    status: Str<'a>,
    usage: Option<InclusiveUsage>,
    incomplete_details: Option<Value>,
    error: Option<&'a RawValue>,
    output: Option<Vec<&'a RawValue>>,
}

/// How events name one block of the draft. llama-server gives no index, and calls no item id.
struct Place {
    index: Option<u64>,
    id: String,
}

pub struct Events {
    max_output: Option<u64>,
    /// One for each block of the draft.
    places: Vec<Place>,
    refusal: Option<usize>,
}

impl Decoder for Events {
    fn event(&mut self, data: &str, draft: &mut Draft<'_>) -> Result<(), StreamError> {
        if data == "[DONE]" {
            return Ok(());
        }
        let event: Event<'_> = serde_json::from_str(data)?;
        let kind = match event.r#type.strip_prefix("response.").unwrap_or(&event.r#type) {
            "output_text.delta" | "refusal.delta" => Kind::Text,
            "reasoning_summary_text.delta" | "reasoning_text.delta" => Kind::Reasoning,
            "function_call_arguments.delta" => Kind::Call,
            "reasoning_summary_part.added" => {
                let at = self.place(Kind::Reasoning, event.output_index, &event.item_id, draft);
                draft.append(at, if draft.blocks[at].text.is_empty() { "" } else { "\n\n" });
                return Ok(());
            }
            step @ ("output_item.added" | "output_item.done") => {
                self.item(
                    event.output_index,
                    member(event.item)?,
                    step == "output_item.done",
                    draft,
                );
                return Ok(());
            }
            status @ ("completed" | "incomplete" | "failed") => {
                return self.end(status, member(event.response)?, draft);
            }
            kind if kind == "error" || event.error.is_some() => {
                return Err(StreamError::Reported(data.to_owned()));
            }
            _ => return Ok(()),
        };
        let at = self.place(kind, event.output_index, &event.item_id, draft);
        draft.append(at, &member::<Str<'_>>(event.delta)?);
        Ok(())
    }
}

impl Events {
    pub fn new(max_output: Option<u64>) -> Self {
        Self { max_output, places: Vec::new(), refusal: None }
    }

    /// The block that an event is about, opened if it is new.
    fn place(&mut self, kind: Kind, index: Option<u64>, id: &str, draft: &mut Draft<'_>) -> usize {
        let found = self.places.iter().zip(&draft.blocks).rposition(|(place, block)| {
            let named = !id.is_empty() && (place.id == id || block.id == id);
            let same = match index.zip(place.index) {
                Some((index, own)) => index == own && (named || !block.closed),
                None => named || (id.is_empty() && !block.closed),
            };
            same && block.kind == kind
        });
        found.unwrap_or_else(|| {
            draft.count(id.len());
            self.places.push(Place { index, id: id.to_owned() });
            draft.open(kind)
        })
    }

    fn item(&mut self, index: Option<u64>, mut item: Value, done: bool, draft: &mut Draft<'_>) {
        let kind = match string(&item, "type") {
            "message" => Kind::Text,
            "reasoning" => Kind::Reasoning,
            "function_call" => Kind::Call,
            _ => return,
        };
        let at =
            self.place(kind, index, item["id"].as_str().unwrap_or(string(&item, "call_id")), draft);
        draft.identify(at, string(&item, "call_id"), string(&item, "name"));
        if !done {
            return;
        }
        // The finished item has the last word, and may be all that a server sends.
        let whole = whole_text(kind, &item);
        match whole.strip_prefix(&draft.blocks[at].text) {
            Some(rest) => draft.append(at, rest),
            None if whole.is_empty() => {}
            None => draft.blocks[at].text = whole,
        }
        if parts(&item, "content").any(|part| part["type"] == "refusal") {
            self.refusal = Some(at);
        }
        draft.blocks[at].closed = item["status"] != "incomplete";
        if let Some(members) = item.as_object_mut().filter(|_| kind != Kind::Reasoning) {
            members.retain(|name, _| !REBUILT.contains(&name.as_str()));
        }
        draft.count(item.to_string().len());
        draft.blocks[at].opaque = Some(item);
    }

    fn end(
        &mut self,
        event: &str,
        response: Response<'_>,
        draft: &mut Draft<'_>,
    ) -> Result<(), StreamError> {
        draft.usage = response.usage.unwrap_or_default().into();
        if let Some(error) = response.error {
            return Err(StreamError::Reported(error.get().to_owned()));
        }
        let output = response.output.unwrap_or_default();
        if draft.blocks.is_empty() {
            for (index, item) in (0..).zip(&output) {
                self.item(Some(index), member(Some(item))?, true, draft);
            }
        }
        secure_reasoning(&output, draft);
        let reason = response.incomplete_details.unwrap_or_default();
        draft.ending = Some(
            match (if response.status.is_empty() { event } else { &response.status }, self.refusal)
            {
                ("completed" | "incomplete", Some(at)) => Ending::refused(&draft.blocks[at].text),
                ("completed", _) if !self.was_cut_in_silence(draft) => Ending::FINISHED,
                ("incomplete", _) if reason["reason"] == "content_filter" => {
                    Ending::refused("content filter")
                }
                // Whatever limit it was, the reply can be continued.
                ("completed" | "incomplete", _) => Ending::OUTPUT_LIMIT,
                (status, _) => Ending::Unusable(status.to_owned()),
            },
        );
        draft.complete = true;
        Ok(())
    }

    /// llama-server, known by its lack of indexes, calls a reply completed even when a limit cut it.
    fn was_cut_in_silence(&self, draft: &Draft<'_>) -> bool {
        let Some((place, last)) = self.places.last().zip(draft.blocks.last()) else { return false };
        let ends_early =
            last.kind == Kind::Call && check_json(&last.text).is_err_and(|error| error.is_eof());
        (place.index.is_none() && ends_early)
            || self.max_output.is_some_and(|limit| draft.usage.output_tokens == limit)
    }
}

/// Reasoning can be replayed only with its encrypted content, which Azure may give only at the end.
/// If some is still missing, the ids of the other items would be refused as well.
fn secure_reasoning(output: &[&RawValue], draft: &mut Draft<'_>) {
    let replayable = |item: &Value| !string(item, "encrypted_content").is_empty();
    let mut whole = true;
    for block in draft.blocks.iter_mut().filter(|block| block.kind == Kind::Reasoning) {
        if let Some(item) = block.opaque.as_mut().filter(|item| !replayable(item)) {
            let mut items =
                output.iter().filter_map(|raw| serde_json::from_str::<Value>(raw.get()).ok());
            *item = items.find(|last| last["id"] == item["id"]).unwrap_or_default();
        }
        whole &= block.opaque.as_ref().is_some_and(replayable);
    }
    if !whole {
        draft.blocks.iter_mut().for_each(|block| block.opaque = None);
    }
}

fn whole_text(kind: Kind, item: &Value) -> String {
    let texts = |list| {
        parts(item, list).filter_map(|part| part["text"].as_str().or(part["refusal"].as_str()))
    };
    match (kind, &item["arguments"]) {
        (Kind::Text, _) => texts("content").collect(),
        (Kind::Reasoning, _) => {
            texts("summary").chain(texts("content")).collect::<Vec<_>>().join("\n\n")
        }
        (Kind::Call, object @ Value::Object(_)) => object.to_string(),
        (Kind::Call, _) => string(item, "arguments").to_owned(),
    }
}

fn string<'a>(item: &'a Value, name: &str) -> &'a str {
    item[name].as_str().unwrap_or_default()
}

fn parts<'a>(item: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    item[name].as_array().into_iter().flatten()
}
