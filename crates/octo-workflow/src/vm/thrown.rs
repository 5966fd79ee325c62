//! Words and a position for whatever a script threw.

use rquickjs::{Coerced, Ctx, Value};

use crate::ScriptError;
use crate::error::clip;
use crate::limits::{MB, MEMORY_BYTES, MESSAGE_BYTES, STACK_BYTES};
use crate::source::Source;

/// Describes the failure of a call into the runtime.
pub fn caught(ctx: &Ctx<'_>, source: &Source, error: rquickjs::Error) -> ScriptError {
    if error.is_exception() { describe(source, &ctx.catch()) } else { ScriptError::new(error) }
}

pub fn describe(source: &Source, thrown: &Value<'_>) -> ScriptError {
    let Some(error) = thrown.as_exception() else {
        let json = thrown.ctx().json_stringify(thrown).ok().flatten();
        let shown = json.and_then(|json| json.to_string().ok());
        let shown = clip(shown.as_deref().unwrap_or(thrown.type_name()), MESSAGE_BYTES);
        // With no room left for an error, QuickJS throws null.
        return ScriptError::new(if thrown.is_null() {
            format!("{}, or it threw null", out_of_memory())
        } else {
            format!("the script threw {shown}")
        });
    };
    let field = |name| {
        let text = error.get::<_, Coerced<String>>(name);
        text.map(|text| clip(&text.0, MESSAGE_BYTES)).unwrap_or_default()
    };
    let (name, message) = (field("name"), field("message"));
    let message = match (name.as_str(), message.as_str()) {
        // There may have been no room for the message.
        ("InternalError", "out of memory" | "") => out_of_memory(),
        ("AggregateError", "") => format!("every promise failed: {}", field("errors")),
        ("RangeError", "Maximum call stack size exceeded") => format!(
            "the script nests too deeply for its {} MB of stack. Look for endless recursion",
            STACK_BYTES / MB
        ),
        ("ReferenceError", text) if text.starts_with("could not load module") => {
            format!("{text}: a workflow has no modules or I/O. Ask an agent")
        }
        ("Error", _) => message,
        _ => format!("{name}: {message}"),
    };
    source.locate(message, &field("stack"))
}

fn out_of_memory() -> String {
    format!("the script ran out of its {} MB of memory", MEMORY_BYTES / MB)
}
