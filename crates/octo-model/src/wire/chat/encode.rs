use serde_json::Value;

use crate::wire::encoded::CACHE_MARK;
use crate::wire::{BREAKPOINT, Dialect, Echo, Part, Writer, data_url, image_left_out, result_text};
use crate::{CallResult, ToolSpec};

const NO_REASONING: &str = r#","reasoning_content":"""#;
const NO_SIGNATURE: &str =
    r#","extra_content":{"google":{"thought_signature":"skip_thought_signature_validator"}}"#;

pub fn tool(out: &mut Writer, _: Dialect, tool: &ToolSpec) {
    out.raw(r#"{"type":"function","function":{"name":"#).value(&tool.name);
    out.field("description", &tool.description).field("parameters", &tool.parameters).raw("}}");
}

pub fn head(out: &mut Writer, dialect: Dialect, effort: Option<&str>, system: Option<&str>) {
    out.raw(r#","stream_options":{"include_usage":true}"#);
    match effort {
        Some(effort) if dialect.at_openrouter => {
            out.raw(r#","reasoning":{"effort":"#).value(effort).raw("}")
        }
        Some(effort) => out.field("reasoning_effort", effort),
        None => out,
    }
    .raw(r#","messages":["#);
    let Some(system) = system else { return };
    out.raw(r#"{"role":"system","content":"#);
    match dialect
        .marks_messages()
        .then_some(CACHE_MARK)
        .or(dialect.recent_gpt.then_some(BREAKPOINT))
    {
        Some(mark) => out.raw(r#"[{"type":"text""#).field("text", system).raw(mark).raw("}]}"),
        None => out.value(system).raw("}"),
    };
}

pub fn assistant(out: &mut Writer, dialect: Dialect, blocks: &[Echo<'_>]) {
    let (mut texts, mut reasoning, mut calls) = (Vec::new(), None, Vec::new());
    for block in blocks {
        match block {
            Echo::Text { text, .. } => texts.push(*text),
            Echo::Reasoning { text, opaque } => reasoning = Some((text, opaque)),
            Echo::Call(call) => calls.push(call),
        }
    }
    out.raw(r#",{"role":"assistant""#)
        .field("content", &(!texts.is_empty()).then(|| texts.join("\n\n")));
    let no_reasoning = if dialect.needs_reasoning_field { NO_REASONING } else { "" };
    match reasoning {
        Some((text, opaque)) => out.optional(Part::Reasoning, no_reasoning, |out| {
            match opaque {
                Value::String(field) if !dialect.needs_reasoning_field => out.field(field, text),
                Value::String(_) => out.field("reasoning_content", text),
                details => out.field("reasoning_details", details),
            };
        }),
        None => out.raw(no_reasoning),
    };
    if !calls.is_empty() {
        out.raw(r#","tool_calls":["#).separated(calls.iter().enumerate(), |out, (index, call)| {
            out.raw(r#"{"type":"function""#).field("id", &call.id);
            out.raw(r#","function":{"name":"#)
                .value(&call.name)
                .field("arguments", &call.arguments)
                .raw("}");
            let no_signature =
                if dialect.needs_signature && index == 0 { NO_SIGNATURE } else { "" };
            match call.opaque {
                Some(extra) => out.optional(Part::Reasoning, no_signature, |out| {
                    out.field("extra_content", extra);
                }),
                None => out.raw(no_signature),
            }
            .raw("}");
        });
        out.raw("]");
    }
    out.raw("}");
}

pub fn results(out: &mut Writer, dialect: Dialect, results: &[(&str, &CallResult)]) {
    for (id, result) in results {
        out.raw(r#",{"role":"tool""#).field("tool_call_id", id).raw(r#","content":"#);
        dialect.content(out, result_text(result)).raw("}");
    }
    // A tool message holds only text, and nothing may come between two of them.
    let mut images =
        results.iter().filter_map(|(id, result)| Some((id, result.image.as_ref()?))).peekable();
    if images.peek().is_some() {
        out.raw(r#",{"role":"user","content":["#).separated(images, |out, (id, image)| {
            out.raw(r#"{"type":"text""#).field("text", &format!("Image from {id}:")).raw("},");
            out.optional(Part::Image, image_left_out!("text"), |out| {
                out.raw(r#"{"type":"image_url","image_url":{"url":"#)
                    .value(&data_url(image))
                    .raw("}}");
            });
        });
        out.raw("]}");
    }
}
