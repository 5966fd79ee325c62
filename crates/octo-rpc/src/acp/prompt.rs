//! From what the user typed and attached to a command for the session.

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, ContentBlock,
    EmbeddedResourceResource, SessionUpdate, UnstructuredCommandInput,
};
use octo_protocol::text::fenced;
use octo_protocol::{AgentId, Command};
use url::Url;

use super::invalid;

pub fn slash_commands() -> SessionUpdate {
    let taking = |hint| AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(hint));
    SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(vec![
        AvailableCommand::new("continue", "Go on with the work that was interrupted"),
        AvailableCommand::new("compact", "Summarise the conversation now"),
        AvailableCommand::new("kill", "Stop a sub-agent for good").input(taking("agent_1")),
        AvailableCommand::new("model", "Change the model").input(taking("[provider] model")),
    ]))
}

pub fn command(blocks: Vec<ContentBlock>) -> Result<Command, Error> {
    let text = text_of(blocks)?;
    let set_model = |provider: Option<&str>, model: &str| Command::SetModel {
        provider: provider.map(Into::into),
        model: model.into(),
    };
    Ok(match text.split_whitespace().take(4).collect::<Vec<_>>()[..] {
        ["/continue"] => Command::Resume,
        ["/compact"] => Command::Compact,
        ["/kill", agent] => Command::Kill { agent: agent.parse().map_err(invalid)? },
        ["/model", model] => set_model(None, model),
        ["/model", provider, model] => set_model(Some(provider), model),
        [name @ ("/continue" | "/compact"), ..] => {
            return Err(invalid(format!("{name} takes nothing after it")));
        }
        ["/kill", ..] => return Err(invalid("name one sub-agent, as in /kill agent_1")),
        ["/model", ..] => return Err(invalid("use /model MODEL, or /model PROVIDER MODEL")),
        _ => Command::Send { agent: AgentId::ROOT, text },
    })
}

/// A mention stays where it was typed, and attached text follows the message.
fn text_of(blocks: Vec<ContentBlock>) -> Result<String, Error> {
    let (mut message, mut attached) = (String::new(), String::new());
    for block in blocks {
        let part = match block {
            ContentBlock::Text(text) => text.text,
            ContentBlock::ResourceLink(link) => place(&link.uri),
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(file) => {
                    let place = place(&file.uri);
                    attached += &format!("\n\nAttached, {place}:\n{}", fenced("", &file.text));
                    place
                }
                EmbeddedResourceResource::BlobResourceContents(file) => place(&file.uri),
                _ => return Err(not_text()),
            },
            _ => return Err(not_text()),
        };
        let runs_on = message.ends_with(|last: char| !last.is_whitespace())
            && part.starts_with(|first: char| first.is_alphanumeric() || first == '/');
        message += if runs_on { " " } else { "" };
        message += &part;
    }
    Ok(message + &attached)
}

fn not_text() -> Error {
    invalid("a prompt can hold only text and files. Save an image as a file, and name the file")
}

/// A local file by its path, which the tools take. A selection's lines are in the fragment.
fn place(uri: &str) -> String {
    let local = Url::parse(uri).ok().filter(|url| url.scheme() == "file").and_then(|url| {
        let lines = url.fragment().map(|lines| format!(" ({lines})")).unwrap_or_default();
        Some(format!("{}{lines}", url.to_file_path().ok()?.display()))
    });
    local.unwrap_or_else(|| uri.into())
}
