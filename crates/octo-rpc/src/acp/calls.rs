//! A tool call, as the card that an editor shows for it.

use std::path::Path;

use agent_client_protocol::v1::schema::{
    SessionUpdate, ToolCall, ToolCallId, ToolCallLocation, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields, ToolKind,
};
use octo_protocol::{Call, CallResult, Facts, FileChange, Seq, text};
use serde_json::Value;

use super::content;

/// A card is a glance. The model has the whole result, and so does the log.
const RESULT_BYTES: usize = 16 * 1024;

/// A call's own id is unique only within its reply.
pub fn card_id(reply: Seq, call_id: &str) -> ToolCallId {
    format!("{reply}-{call_id}").into()
}

pub fn opened(id: ToolCallId, call: &Call, cwd: &Path) -> SessionUpdate {
    // Only picks the icon, so a tool that is missing here loses nothing else.
    let kind = match call.name.as_str() {
        "read_file" | "skill" => ToolKind::Read,
        "grep" | "glob" => ToolKind::Search,
        "write_file" | "edit_file" => ToolKind::Edit,
        "terminal" => ToolKind::Execute,
        "web_fetch" => ToolKind::Fetch,
        _ => ToolKind::Other,
    };
    let input: Option<Value> = serde_json::from_str(&call.arguments).ok();
    let file = input.as_ref().and_then(|input| input["path"].as_str());
    let file = file.filter(|_| kind != ToolKind::Search);
    let locations = file.map(|path| ToolCallLocation::new(cwd.join(path))).into_iter().collect();
    let card = ToolCall::new(id, text::call(call)).name(call.name.clone()).kind(kind);
    SessionUpdate::ToolCall(
        card.status(ToolCallStatus::InProgress).locations(locations).raw_input(input),
    )
}

pub fn ended(id: ToolCallId, result: &CallResult, facts: &Facts, cwd: &Path) -> SessionUpdate {
    let fields = match &facts.change {
        Some(change) => changed(change, cwd),
        None => {
            let (head, rest) = result.text.split_at(result.text.floor_char_boundary(RESULT_BYTES));
            let cut = (!rest.is_empty()).then(|| format!("{} more bytes", rest.len()).into());
            let content = [content::verbatim(head)].into_iter().chain(cut);
            ToolCallUpdateFields::new().content(content.collect::<Vec<_>>())
        }
    };
    update(id, fields.status(verdict(!result.is_error)))
}

pub fn changed(change: &FileChange, cwd: &Path) -> ToolCallUpdateFields {
    let (diffs, location) = content::change(&cwd.join(&change.path), &change.diff);
    ToolCallUpdateFields::new().kind(ToolKind::Edit).content(diffs).locations(vec![location])
}

pub fn verdict(succeeded: bool) -> ToolCallStatus {
    if succeeded { ToolCallStatus::Completed } else { ToolCallStatus::Failed }
}

pub fn new_card(id: ToolCallId, fields: ToolCallUpdateFields) -> SessionUpdate {
    let mut card = ToolCall::new(id, "");
    card.update(fields);
    SessionUpdate::ToolCall(card)
}

pub fn update(id: ToolCallId, fields: ToolCallUpdateFields) -> SessionUpdate {
    SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields))
}

pub fn set_status(id: ToolCallId, status: ToolCallStatus) -> SessionUpdate {
    update(id, ToolCallUpdateFields::new().status(status))
}
