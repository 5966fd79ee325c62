//! `octo sessions show`.

use std::io;

use octo_protocol::text::{self, count};
use octo_protocol::{AgentId, AgentRow, now_ms};
use octo_store::{SessionInfo, Store};
use serde_json::json;

use super::passage::{Passage, passages};
use super::{facts, roster, transcript};
use crate::exit::usage;
use crate::output::Stdout;
use crate::table;

/// How much of a tool's input or output is shown. `export` has all of it.
const VERBATIM_LINES: usize = 6;
const VERBATIM_WIDTH: usize = 200;

pub fn run(
    out: &mut Stdout,
    store: &Store,
    session: &SessionInfo,
    agent: Option<AgentId>,
    json: bool,
) -> anyhow::Result<()> {
    let (roster, id) = (roster(store, session)?, &session.id);
    let rows: Vec<&AgentRow> = match agent {
        None => roster.everyone().iter().collect(),
        Some(agent) => vec![roster.get(agent).ok_or_else(|| {
            usage(format!(
                "session {id} has no {agent}. `octo sessions show {id}` lists its agents"
            ))
        })?],
    };
    let transcript = transcript(store, id, agent.unwrap_or(AgentId::ROOT))?;
    if json {
        let items = &transcript.items;
        return Ok(out.json(&json!({"session": session, "agents": rows, "transcript": items}))?);
    }
    out.line(format_args!("{:<10} {id}", "session"))?;
    for (name, value) in facts(session) {
        out.line(format_args!("{name:<10} {value}"))?;
    }
    out.line("")?;
    let heading =
        ["AGENT", "TYPE", "MODEL", "STATUS", "CALLS", "TOKENS", "CACHED", "COST", "TIME", "TASK"];
    table::write(out, heading, rows.into_iter().map(cells))?;
    Ok(passages(&transcript).try_for_each(|passage| write_passage(out, &passage))?)
}

fn cells(row: &AgentRow) -> [String; 10] {
    [
        row.id.to_string(),
        row.agent_type.to_string(),
        row.model.model.clone(),
        row.status.to_string(),
        row.calls.to_string(),
        text::tokens(row.usage.total()),
        text::cache_share(&row.usage),
        text::cost(&row.usage),
        text::duration(row.elapsed_ms(now_ms())),
        row.label.clone(),
    ]
}

/// Bodies are indented, so that none can pass for a heading.
fn write_passage(out: &mut Stdout, passage: &Passage) -> io::Result<()> {
    out.line(format_args!("\n{}:", passage.heading))?;
    let mut lines = passage.body.lines();
    if !passage.verbatim {
        return lines.try_for_each(|line| out.line(format_args!("  {line}")));
    }
    for line in lines.by_ref().take(VERBATIM_LINES) {
        match line.char_indices().nth(VERBATIM_WIDTH) {
            Some((end, _)) => out.line(format_args!("  {}…", &line[..end]))?,
            None => out.line(format_args!("  {line}"))?,
        }
    }
    match lines.count() {
        0 => Ok(()),
        more => out.line(format_args!("  … {}", count(more, "more line"))),
    }
}
