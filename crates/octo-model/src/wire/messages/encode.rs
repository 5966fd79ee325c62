use crate::wire::encoded::CACHE_MARK;
use crate::wire::{Dialect, Echo, Part, Writer, image_left_out, result_text};
use crate::{CallResult, ToolSpec};

pub fn tool(out: &mut Writer, dialect: Dialect, tool: &ToolSpec) {
    out.raw(r#"{"name":"#).value(&tool.name).field("description", &tool.description);
    // Otherwise a long call comes all at once, after minutes that look like a stall.
    out.raw_if(dialect.at_anthropic, r#","eager_input_streaming":true"#);
    out.field("input_schema", &tool.parameters).raw("}");
}

pub fn head(out: &mut Writer, dialect: Dialect, effort: Option<&str>, system: Option<&str>) {
    out.raw_if(dialect.hides_remarks, r#","thinking":{"type":"adaptive","display":"summarized"}"#);
    if let Some(effort) = effort {
        out.raw(r#","output_config":{"effort":"#).value(effort).raw("}");
    }
    if let Some(system) = system {
        out.raw(r#","system":[{"type":"text""#).field("text", system).raw(CACHE_MARK).raw("}]");
    }
    out.raw(r#","messages":["#);
}

pub fn assistant(out: &mut Writer, blocks: &[Echo<'_>]) {
    out.raw(r#",{"role":"assistant","content":["#);
    // Commas face the first block that is always sent, so that thinking can go with its comma.
    let anchor = blocks.iter().position(|block| !block.is_reasoning()).unwrap_or(0);
    for (index, block) in blocks.iter().enumerate() {
        let write = |out: &mut Writer| {
            content_block(out.raw_if(index > anchor, ","), block);
            out.raw_if(index < anchor, ",");
        };
        if block.is_reasoning() {
            out.optional(Part::Reasoning, "", write);
        } else {
            write(out);
        }
    }
    out.raw("]}");
}

fn content_block(out: &mut Writer, block: &Echo<'_>) {
    match block {
        Echo::Text { text, .. } => out.raw(r#"{"type":"text""#).field("text", text),
        Echo::Reasoning { text, opaque } => match opaque.get("data") {
            Some(data) => out.raw(r#"{"type":"redacted_thinking""#).field("data", data),
            None => out
                .raw(r#"{"type":"thinking""#)
                .field("thinking", text)
                .field("signature", &opaque["signature"]),
        },
        Echo::Call(call) => {
            out.raw(r#"{"type":"tool_use""#).field("id", &call.id).field("name", &call.name);
            out.raw(r#","input":"#).raw(&call.arguments)
        }
    }
    .raw("}");
}

pub fn results(out: &mut Writer, results: &[(&str, &CallResult)]) {
    out.raw(r#",{"role":"user","content":["#).separated(results, |out, (id, result)| {
        out.raw(r#"{"type":"tool_result""#)
            .field("tool_use_id", id)
            .raw_if(result.is_error, r#","is_error":true"#);
        // An error may hold only text.
        if let Some(image) = result.image.as_ref().filter(|_| !result.is_error) {
            out.raw(r#","content":[{"type":"text""#).field("text", result_text(result)).raw("},");
            out.optional(Part::Image, image_left_out!("text"), |out| {
                out.raw(r#"{"type":"image","source":{"type":"base64""#);
                out.field("media_type", &image.media_type).field("data", &image.base64).raw("}}");
            });
            out.raw("]");
        } else {
            out.field("content", result_text(result));
        }
        out.cache_point().raw("}");
    });
    out.raw("]}");
}
