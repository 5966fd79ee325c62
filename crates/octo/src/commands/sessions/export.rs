//! `octo sessions export`.

use clap::ValueEnum;
use octo_protocol::text;
use octo_store::{Selection, SessionInfo, Store};
use serde::Serialize;

use super::passage::{Passage, passages};
use super::{facts, roster, spending, transcript};
use crate::output::Stdout;

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    #[value(alias = "md")]
    Markdown,
    #[value(alias = "json")]
    Jsonl,
}

pub fn run(
    out: &mut Stdout,
    store: &Store,
    session: &SessionInfo,
    format: Format,
) -> anyhow::Result<()> {
    match format {
        Format::Markdown => markdown(out, store, session),
        Format::Jsonl => json_lines(out, store, session),
    }
}

/// A line about the session, then its log.
fn json_lines(out: &mut Stdout, store: &Store, session: &SessionInfo) -> anyhow::Result<()> {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "session")]
    struct Header<'a> {
        #[serde(flatten)]
        session: &'a SessionInfo,
    }
    let mut written = out.json(&Header { session });
    store.read(&session.id, Selection::default(), |entry| {
        if written.is_ok() {
            written = out.json(&entry);
        }
    })?;
    Ok(written?)
}

fn markdown(out: &mut Stdout, store: &Store, session: &SessionInfo) -> anyhow::Result<()> {
    let roster = roster(store, session)?;
    out.data(&format!("# Session {}: {}\n", session.id, inline(&session.title)))?;
    for (name, value) in facts(session) {
        out.data(&format!("- {name}: {}", inline(&value)))?;
    }
    for row in roster.everyone() {
        out.data(&format!("\n## {}\n", row.id))?;
        let about = [
            ("type", row.agent_type.to_string()),
            ("task", row.label.clone()),
            ("model", format!("{} ({})", row.model.model, row.model.provider)),
            ("status", row.status_with_cause()),
            ("usage", spending(&row.usage)),
        ];
        for (name, value) in about.iter().filter(|(_, value)| !value.is_empty()) {
            out.data(&format!("- {name}: {}", inline(value)))?;
        }
        for passage in passages(&transcript(store, &session.id, row.id)?) {
            out.data(&format!("\n### {}\n\n{}", inline(&passage.heading), block(&passage)))?;
        }
    }
    Ok(())
}

/// One line that means nothing to Markdown.
fn inline(text: &str) -> String {
    let line = text::one_line(text, 1000);
    let escape = |c: char| "\\`*[]<>&".contains(c).then_some('\\').into_iter().chain([c]);
    line.chars().flat_map(escape).collect()
}

/// A body in a container that nothing in it can end.
fn block(passage: &Passage) -> String {
    let body = passage.body.trim_end();
    if passage.verbatim {
        text::fenced("", body)
    } else {
        let lines = body.lines().flat_map(|line| line.split('\r'));
        lines.map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
    }
}
