//! What a resumed session keeps of its earlier runs' choices.
//!
//! The store has the provider and the model. An address from `--base-url` is kept among its working
//! files, or a plain `--continue` would send a local server's conversation to the provider's
//! usual host.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use anyhow::Context;
use octo_model::Provider;
use octo_store::{Store, StoreError, Summary};

use super::Choices;

fn address_file(store: &Store, session: &str, provider: &str) -> PathBuf {
    let provider = provider.replace('/', "_");
    store.work_dir(session).join(format!("base-url-{provider}"))
}

pub fn recall(store: &Store, session: &str) -> anyhow::Result<Choices> {
    let Summary { provider, model, .. } = match store.find(session) {
        // A session is stored with its first message.
        Err(StoreError::NoSession(_)) => return Ok(Choices::default()),
        found => found?.summary,
    };
    let file = address_file(store, session, &provider);
    let base_url = match fs::read_to_string(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        address => Some(address.with_context(|| format!("cannot read {}", file.display()))?),
    };
    Ok(Choices { provider: Some(provider), model: Some(model), base_url, ..Choices::default() })
}

/// Keeps the address without the parts that may hold a secret.
pub fn remember_address(
    store: &Store,
    session: &str,
    addressed: Option<&Provider>,
) -> anyhow::Result<()> {
    let Some(provider) = addressed else { return Ok(()) };
    let file = address_file(store, session, provider.name());
    let draft = file.with_added_extension("new");
    let write = || -> io::Result<()> {
        fs::write(&draft, provider.address())?;
        fs::rename(&draft, &file)
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}
