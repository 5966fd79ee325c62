//! `octo mcp serve`.

use std::env;
use std::path::PathBuf;

use clap::Args;
use octo_engine::{Feed, Settings};
use octo_protocol::{Event, Record};
use octo_store::Store;
use tokio::io::{stdin, stdout};

use super::stdio;
use crate::exit::{Exit, usage};
use crate::opening::open_adjusted;
use crate::output::note;
use crate::runtime::{on_runtime, refuse_inside_child};
use crate::setup::{self, Choices, Setup};

#[derive(Args)]
pub struct Serve {
    /// Go on with the latest session that was served in this directory, if there is one
    #[arg(short = 'c', long = "continue", conflicts_with = "resume")]
    latest: bool,
    /// Go on with this session, in its own directory
    #[arg(short, long, value_name = "ID")]
    resume: Option<String>,
    /// Work in this folder, for a host that starts its servers elsewhere
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

pub fn run(request: Serve, flags: Choices) -> anyhow::Result<Exit> {
    refuse_inside_child()?;
    if let Some(dir) = &request.dir {
        let dir = setup::expand_home(dir, &env::home_dir().unwrap_or_default());
        env::set_current_dir(&dir).map_err(|cause| {
            usage(format!("--dir names {}, which can't be used: {cause}", dir.display()))
        })?;
    }
    let mut setup = Setup::here(flags)?;
    on_runtime(async {
        let stop = stdio::begin("an MCP host, such as Claude Code or Codex")?;
        // No agent runs yet, so the store's blocking calls hold nothing up.
        let store = Store::open(&setup.places.octo_home)?;
        let stored = match &request.resume {
            Some(id) => Some(store.find(id)?),
            None if request.latest => octo_rpc::mcp::latest_session(&store, &setup.places.cwd)?,
            None => None,
        };
        let attend = |settings: &mut Settings, _: &_| settings.attended = true;
        let session = open_adjusted(&mut setup, &store, stored.as_ref(), attend).await?;
        stdio::mode_remark(&setup).into_iter().for_each(note);
        tokio::spawn(note_warnings(session.watch().1));
        octo_rpc::mcp::serve(session, stdin(), stdout(), stop).await?;
        Ok(Exit::Success)
    })
}

async fn note_warnings(mut feed: Feed) {
    while let Some(event) = feed.next().await {
        if let Event::Entry(entry) = event
            && let Record::Warning { text } = &entry.record
        {
            note(text);
        }
    }
}
