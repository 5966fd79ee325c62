//! Which provider and model a run uses, and at which address.
//!
//! A model id and an address mean something to one provider only. So each source's belong to the
//! provider that this source would have used, and are passed over when a stronger source names
//! another: `--provider openai` must not send its key to the address that the config has for
//! `anthropic`.

use std::collections::{BTreeMap, HashMap};
use std::env;
use std::ffi::OsString;
use std::sync::{Arc, Mutex, PoisonError};

use octo_local::{Local, Machine};
use octo_model::{
    ANY_LOCAL_MODEL, ConfigError, HttpTransport, LOCAL, ModelId, ProviderConfig, Providers,
};

use super::config::Config;
use super::{Choices, Setup};
use crate::exit::usage;

/// The provider for an address that comes with neither a provider nor a key.
const GENERIC_PROVIDER: &str = "openai-compatible";

fn variables() -> HashMap<String, String> {
    let text = |(name, value): (OsString, OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    env::vars_os().filter_map(text).collect()
}

pub fn providers(setup: &Setup, configs: BTreeMap<String, ProviderConfig>) -> Providers {
    let transport = Arc::new(HttpTransport::new());
    Providers::new(variables(), configs, setup.config.models.clone(), transport)
        .with_stored_keys(setup.stored.keys.clone())
}

/// The same host for all sessions of this process, since each server would load a model of its own.
pub fn local(setup: &Setup, address: Option<&str>) -> Arc<Local> {
    static BY_ADDRESS: Mutex<BTreeMap<Option<String>, Arc<Local>>> = Mutex::new(BTreeMap::new());
    let address = address.map(str::to_owned);
    let mut hosts = BY_ADDRESS.lock().unwrap_or_else(PoisonError::into_inner);
    let make = || {
        let (mut env, keys) = (variables(), setup.known_providers().key_variables());
        env.retain(|name, _| !keys.contains(name));
        let (home, octo_home) = (setup.places.home.clone(), setup.places.octo_home.clone());
        let machine = Machine { env, home, octo_home, address: address.clone() };
        Arc::new(Local::new(machine, Arc::new(HttpTransport::new())))
    };
    hosts.entry(address.clone()).or_insert_with(make).clone()
}

/// Weakest first, each with the provider that it would use.
fn sources<'a>(setup: &'a Setup, session: &'a Choices) -> [(Option<String>, &'a Choices); 4] {
    let mut owner = setup.known_providers().first_with_key().or(setup.stored.provider.clone());
    [&setup.file, &setup.environment, session, &setup.flags].map(|source| {
        owner = source.provider.clone().or(owner.take());
        (owner.clone(), source)
    })
}

pub fn provider_name(setup: &Setup, session: &Choices) -> Option<String> {
    let sources = sources(setup, session);
    let has_address = sources.iter().any(|(_, source)| source.base_url.is_some());
    let [.., (strongest, _)] = sources;
    strongest.or(has_address.then(|| GENERIC_PROVIDER.into()))
}

/// `session` is what a resumed session last used. Only flags override it. The model may
/// be an alias, which the engine expands.
pub fn choose(setup: &Setup, session: &Choices) -> anyhow::Result<(Providers, ModelId)> {
    let name = &*provider_name(setup, session).ok_or_else(|| no_provider(setup))?;
    if let Err(unknown @ ConfigError::UnknownProvider { .. }) = setup.known_providers().get(name) {
        return Err(usage(unknown));
    }
    let [file, stronger @ ..] = sources(setup, session)
        .map(|(owner, source)| owner.is_none_or(|it| it == name).then_some(source));
    let stronger = || stronger.iter().rev().flatten();

    refuse_stray_key(setup, session, name)?;
    // The file's address ranks below the provider's own variable, such as OPENAI_BASE_URL.
    let mut configs = setup.config.providers.clone();
    if let Some(address) = file.and_then(|source| source.base_url.clone()) {
        configs.entry(name.into()).or_default().base_url = Some(address);
    }
    let mut providers = providers(setup, configs);
    if let Some(address) = stronger().find_map(|source| source.base_url.as_ref()) {
        providers.override_base_url(name, address);
    }
    providers.set_local_host(local(setup, providers.given_address(LOCAL)));
    let provider = providers.get(name).map_err(usage)?;

    let named = stronger().chain(&file).find_map(|source| source.model.as_deref());
    let model = named.or(provider.default_model()).ok_or_else(|| {
        usage(format!("the provider `{name}` has no usual model. Name one with --model ID"))
    })?;
    let readied =
        setup.local_model.as_deref().filter(|_| (name, model) == (LOCAL, ANY_LOCAL_MODEL));
    Ok((providers, ModelId { provider: name.into(), model: readied.unwrap_or(model).into() }))
}

/// An address that comes with no provider may be anybody's, so a key that merely happens to be set
/// must not go there.
fn refuse_stray_key(setup: &Setup, session: &Choices, name: &str) -> anyhow::Result<()> {
    let [file, environment, _, flags] = sources(setup, session);
    let mut typed = [&file, &environment, &flags].into_iter();
    let has_address = |(owner, source): &(Option<String>, &Choices)| {
        source.base_url.is_some() && owner.as_ref().is_none_or(|it| it == name)
    };
    let is_stray = typed.all(|(_, source)| source.provider.is_none())
        && (has_address(&file)
            || has_address(&environment)
            || has_address(&flags) && session.provider.is_none());
    match setup.known_providers().key_source(name).filter(|_| is_stray) {
        None => Ok(()),
        Some(key) => Err(usage(format!(
            "a base URL is given without its provider, so octo won't send it the key from {key}. \
             Add `--provider {name}` to send that key, or `--provider {GENERIC_PROVIDER}` for a Chat \
             Completions server, which gets OPENAI_API_KEY if that is set. OCTO_PROVIDER, or \
             `provider` in {}, does the same",
            Config::path(&setup.places.octo_home).display()
        ))),
    }
}

pub fn no_provider(setup: &Setup) -> anyhow::Error {
    usage(format!(
        "no model is set up. Do one of these:
  - set a provider's key: ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, OPENROUTER_API_KEY, ...
  - run `octo setup` on a terminal, and paste a key there
  - get an open model for this machine, a download of some GB: octo --provider local --yes PROMPT
  - use any OpenAI-compatible server: octo --base-url http://localhost:8080/v1 --model ID PROMPT
To keep a choice, set `provider`, `model` and `base_url` in {}",
        Config::path(&setup.places.octo_home).display()
    ))
}
