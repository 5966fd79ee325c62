//! A transcript as headed passages, for `show` and `export` to lay out.

use octo_protocol::{CallItem, ItemKind, Source, Transcript, text};

pub struct Passage<'a> {
    pub heading: String,
    pub body: &'a str,
    /// The body is a tool's input or output, not prose.
    pub verbatim: bool,
}

pub fn passages(transcript: &Transcript) -> impl Iterator<Item = Passage<'_>> {
    let said = transcript.items.iter().flat_map(move |item| match &item.kind {
        ItemKind::Input { from, text } => vec![prose(speaker(*from), text)],
        ItemKind::Text { text } => vec![prose(transcript.agent(), text)],
        ItemKind::Reasoning { text } => vec![prose("reasoning", text)],
        ItemKind::Note { text } => vec![prose("note", text)],
        ItemKind::Problem { text } => vec![prose("problem", text)],
        ItemKind::Call(item) => call(item),
    });
    said.chain(transcript.waiting.iter().map(|(_, text)| prose("not yet seen", text)))
}

fn prose(heading: impl ToString, body: &str) -> Passage<'_> {
    Passage { heading: heading.to_string(), body, verbatim: false }
}

fn call(item: &CallItem) -> Vec<Passage<'_>> {
    let verbatim = |heading: &str, body| Passage { verbatim: true, ..prose(heading, body) };
    let heading = format!("call {}", text::one_line(&item.call.name, 64));
    let result = match &item.result {
        Some(result) => verbatim(if result.is_error { "error" } else { "result" }, &result.text),
        None => prose("note", "the call has no result yet"),
    };
    vec![verbatim(&heading, &item.call.arguments), result]
}

fn speaker(source: Source) -> String {
    match source {
        Source::User => "user".into(),
        Source::Parent => "root".into(),
        Source::Child(id) => id.to_string(),
        Source::Octo | Source::Limit(_) => "octo".into(),
    }
}
