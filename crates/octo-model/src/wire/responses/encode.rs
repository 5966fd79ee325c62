use serde_json::Value;

use crate::wire::{BREAKPOINT, Dialect, Echo, Part, Writer, data_url, image_left_out, result_text};
use crate::{CallResult, ToolSpec};

pub fn tool(out: &mut Writer, _: Dialect, tool: &ToolSpec) {
    out.raw(r#"{"type":"function","strict":false"#).field("name", &tool.name);
    out.field("description", &tool.description).field("parameters", &tool.parameters).raw("}");
}

pub fn head(out: &mut Writer, dialect: Dialect, effort: Option<&str>, system: Option<&str>) {
    out.raw(r#","store":false,"include":["reasoning.encrypted_content"]"#);
    if let Some(effort) = effort {
        out.raw(r#","reasoning":{"effort":"#).value(effort).raw("}");
    }
    match system {
        // `instructions` can't hold a breakpoint. The one at the newest message is implicit.
        Some(system) if dialect.recent_gpt => {
            out.raw(r#","input":[{"role":"developer","content":[{"type":"input_text""#);
            out.field("text", system).raw(BREAKPOINT).raw("}]}")
        }
        Some(system) => out.field("instructions", system).raw(r#","input":["#),
        None => out.raw(r#","input":["#),
    };
}

pub fn assistant(out: &mut Writer, blocks: &[Echo<'_>]) {
    // A reasoning item is refused without the item that followed it.
    let end = blocks.iter().rposition(|block| !block.is_reasoning()).map_or(0, |last| last + 1);
    for block in &blocks[..end] {
        match block {
            Echo::Reasoning { opaque, .. } => {
                out.optional(Part::Reasoning, "", |out| {
                    out.raw(",").value(opaque);
                });
            }
            Echo::Text { text, opaque } => {
                out.raw(
                    r#",{"type":"message","role":"assistant","content":[{"type":"output_text""#,
                );
                close_item(out.field("text", text).raw(r#","annotations":[]}]"#), *opaque);
            }
            Echo::Call(call) => {
                out.raw(r#",{"type":"function_call""#)
                    .field("call_id", &call.id)
                    .field("name", &call.name);
                close_item(out.field("arguments", &call.arguments), call.opaque);
            }
        }
    }
}

/// An item's id ties it to its reasoning, so the two are left out together.
fn close_item(out: &mut Writer, opaque: Option<&Value>) {
    if let Some(members) = opaque.and_then(Value::as_object) {
        out.optional(Part::Reasoning, "", |out| {
            for (name, value) in members {
                out.field(name, value);
            }
        });
    }
    out.raw("}");
}

pub fn results(out: &mut Writer, results: &[(&str, &CallResult)]) {
    for (id, result) in results {
        out.raw(r#",{"type":"function_call_output""#)
            .field("call_id", id)
            .field("output", result_text(result))
            .raw("}");
    }
    // Compatible servers take only a string as a call's output.
    for image in results.iter().filter_map(|(_, result)| result.image.as_ref()) {
        out.raw(r#",{"role":"user","content":["#).optional(
            Part::Image,
            image_left_out!("input_text"),
            |out| {
                out.raw(r#"{"type":"input_image","detail":"auto""#)
                    .field("image_url", &data_url(image))
                    .raw("}");
            },
        );
        out.raw("]}");
    }
}
