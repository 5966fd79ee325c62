//! `octo sessions`.

mod export;
mod passage;
mod show;

use std::path::Path;

use clap::Subcommand;
use octo_protocol::{AgentId, Roster, Transcript, Usage, text};
use octo_store::{Selection, SessionInfo, Store, StoreError};

use crate::exit::{Exit, usage};
use crate::output::{Stdout, note};
use crate::{setup, table};

#[derive(Subcommand)]
pub enum Action {
    /// List this directory's sessions, newest first
    #[command(alias = "ls")]
    List {
        /// List those of every directory
        #[arg(long)]
        all: bool,
        /// List at most this many
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: u32,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show a session's agents with their tokens and cost, and one agent's transcript
    Show {
        /// The session's id, or a start of it
        id: String,
        /// Whose transcript: agent_1, agent_2, ... [default: root]
        agent: Option<AgentId>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print a whole session, with every agent's transcript
    Export {
        /// The session's id, or a start of it
        id: String,
        #[arg(long, default_value = "markdown")]
        format: export::Format,
    },
    /// Delete sessions and their working files, for good
    #[command(alias = "rm")]
    Delete {
        /// Whole ids
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
}

pub fn run(action: Action, wants_json: bool) -> anyhow::Result<Exit> {
    let places = setup::places_here()?;
    let store = Store::open(&places.octo_home)?;
    Stdout::with(|out| match action {
        Action::List { all, limit, json } => {
            list(out, &store, (!all).then_some(&places.cwd), limit, json || wants_json)
        }
        Action::Show { id, agent, json } => {
            show::run(out, &store, &store.find(&id)?, agent, json || wants_json)
        }
        Action::Export { id, format } => export::run(out, &store, &store.find(&id)?, format),
        Action::Delete { ids } => delete(out, &store, &ids),
    })?;
    Ok(Exit::Success)
}

fn list(
    out: &mut Stdout,
    store: &Store,
    directory: Option<&Path>,
    limit: u32,
    json: bool,
) -> anyhow::Result<()> {
    let mut sessions = store.list(directory, limit.saturating_add(1))?;
    let has_more = sessions.len() > limit as usize;
    sessions.truncate(limit as usize);
    let row = |session: &SessionInfo| {
        let (summary, title) = (&session.summary, &session.title);
        let folder = Path::new(&session.cwd).file_name().unwrap_or_default().display();
        [
            session.id.clone(),
            text::age(session.updated_ms),
            summary.status.to_string(),
            summary.model.clone(),
            summary.children.to_string(),
            text::tokens(summary.usage.total()),
            text::cost(&summary.usage),
            if directory.is_some() { title.clone() } else { format!("{folder}: {title}") },
        ]
    };
    if json {
        out.json(&sessions)?;
    } else if !sessions.is_empty() {
        let heading = ["ID", "UPDATED", "STATUS", "MODEL", "AGENTS", "TOKENS", "COST", "TITLE"];
        table::write(out, heading, sessions.iter().map(row))?;
    } else if !has_more {
        let elsewhere = " in this directory; --all lists every directory's";
        note(format_args!("no sessions{}", directory.map_or("", |_| elsewhere)));
    }
    if has_more {
        note(format_args!("older sessions are left out; raise --limit {limit} to see them"));
    }
    Ok(())
}

/// Deletes nothing unless every id is right, since a deletion can't be undone.
fn delete(out: &mut Stdout, store: &Store, ids: &[String]) -> anyhow::Result<()> {
    let find = |id: &String| match store.find(id)? {
        session if session.id == *id => Ok(session),
        session => Err(usage(format!("give the whole id: `{id}` starts {}", session.id))),
    };
    for session in ids.iter().map(find).collect::<anyhow::Result<Vec<_>>>()? {
        store.delete(&session)?;
        out.line(format_args!("deleted {}: {}", session.id, session.title))?;
    }
    Ok(())
}

/// A session's facts, each after its name.
fn facts(session: &SessionInfo) -> [(&'static str, String); 4] {
    let started = std::time::UNIX_EPOCH + std::time::Duration::from_millis(session.created_ms);
    [
        ("directory", session.cwd.clone()),
        ("started", humantime::format_rfc3339_seconds(started).to_string()),
        ("status", session.summary.status.to_string()),
        ("usage", spending(&session.summary.usage)),
    ]
}

fn spending(usage: &Usage) -> String {
    let [sent, written] = [usage.sent(), usage.output_tokens].map(text::tokens);
    let (cached, cost) = (text::cache_share(usage), text::cost(usage));
    format!("{sent} tokens in ({cached} cached), {written} out, {cost}")
}

/// Agents that a crash left behind are shown as interrupted, not as running.
fn roster(store: &Store, session: &SessionInfo) -> Result<Roster, StoreError> {
    let mut roster = Roster::default();
    store.read(&session.id, Selection::default(), |entry| roster.apply_entry(&entry))?;
    if !store.is_driven(&session.id) {
        roster.show_as_interrupted();
    }
    Ok(roster)
}

fn transcript(store: &Store, session: &str, agent: AgentId) -> Result<Transcript, StoreError> {
    let mut transcript = Transcript::new(agent);
    let selection = Selection { agent: Some(agent), after: 0 };
    store.read(session, selection, |entry| transcript.apply_entry(&entry))?;
    Ok(transcript)
}
