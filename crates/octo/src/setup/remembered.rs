//! What a resumed session keeps of its earlier runs' choices.
//!
//! Its log has the provider and the model. An address from `--base-url` is kept among its working
//! files, or a plain `--continue` would send a local server's conversation to the provider's
//! usual host.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use anyhow::Context;
use octo_model::Provider;
use octo_protocol::{AgentId, Roster};
use octo_store::{Selection, Store};

use super::Choices;

fn address_file(store: &Store, session: &str, provider: &str) -> PathBuf {
    let provider = provider.replace('/', "_");
    store.work_dir(session).join(format!("base-url-{provider}"))
}

pub fn recall(store: &Store, session: &str) -> anyhow::Result<Choices> {
    let mut roster = Roster::default();
    let of_root = Selection { agent: Some(AgentId::ROOT), after: 0 };
    store.read(session, of_root, |entry| roster.apply_entry(&entry))?;
    let Some(id) = roster.root().map(|root| root.model.clone()) else {
        return Ok(Choices::default());
    };
    let file = address_file(store, session, &id.provider);
    let base_url = match fs::read_to_string(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        address => Some(address.with_context(|| format!("cannot read {}", file.display()))?),
    };
    Ok(Choices {
        provider: Some(id.provider),
        model: Some(id.model),
        base_url,
        ..Choices::default()
    })
}

/// Keeps the address without the parts that may hold a secret.
pub fn remember_address(store: &Store, session: &str, provider: &Provider) -> anyhow::Result<()> {
    let file = address_file(store, session, provider.name());
    let draft = file.with_added_extension("new");
    let write = || -> io::Result<()> {
        fs::write(&draft, provider.address())?;
        fs::rename(&draft, &file)
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}
