//! Which provider and model a run uses, and at which address.
//!
//! A model id and an address mean something to one provider only. So each source's belong to the
//! provider that this source would have used, and are passed over when a stronger source names
//! another: `--provider openai` must not send its key to the address that the config has for
//! `anthropic`.

use std::collections::HashMap;
use std::env;
use std::sync::Arc;

use octo_model::{ConfigError, HttpTransport, ModelId, Providers};

use super::config::Config;
use super::{Choices, Setup};
use crate::exit::usage;

/// The provider for an address that comes with neither a provider nor a key.
const GENERIC_PROVIDER: &str = "openai-compatible";

/// `session` is what a resumed session last used. Only flags override it. The model may
/// be an alias, which the engine expands.
pub fn choose(setup: &Setup, session: &Choices) -> anyhow::Result<(Providers, ModelId)> {
    let variables: HashMap<String, String> = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    let transport = Arc::new(HttpTransport::new());
    let build = |configs| {
        Providers::new(variables.clone(), configs, setup.config.models.clone(), transport.clone())
    };
    let mut configs = setup.config.providers.clone();
    let known = build(configs.clone());

    let with_key = known.first_with_key();
    let mut owner = with_key.as_deref();
    let sources = [&setup.file, &setup.environment, session, &setup.flags].map(|source| {
        owner = source.provider.as_deref().or(owner);
        (owner, source)
    });
    let has_address = sources.iter().any(|(_, source)| source.base_url.is_some());
    let name = owner.or(has_address.then_some(GENERIC_PROVIDER));
    let name = name.ok_or_else(|| no_provider(setup))?;
    if let Err(unknown @ ConfigError::UnknownProvider { .. }) = known.get(name) {
        return Err(usage(unknown));
    }
    let [file, stronger @ ..] =
        sources.map(|(owner, source)| owner.is_none_or(|it| it == name).then_some(source));
    let stronger = || stronger.iter().rev().flatten();

    // The file's address ranks below the provider's own variable, such as OPENAI_BASE_URL.
    if let Some(address) = file.and_then(|source| source.base_url.clone()) {
        configs.entry(name.into()).or_default().base_url = Some(address);
    }
    let mut providers = build(configs);
    if let Some(address) = stronger().find_map(|source| source.base_url.as_ref()) {
        providers.override_base_url(name, address);
    }
    let provider = providers.get(name).map_err(usage)?;

    let named = stronger().chain(&file).find_map(|source| source.model.as_deref());
    let model = named.or(provider.default_model()).ok_or_else(|| {
        usage(format!("the provider `{name}` has no usual model. Name one with --model ID"))
    })?;
    Ok((providers, ModelId { provider: name.into(), model: model.into() }))
}

fn no_provider(setup: &Setup) -> anyhow::Error {
    usage(format!(
        "no model is set up. Do one of these:
  - set a provider's key: ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, OPENROUTER_API_KEY, ...
  - use a model that Ollama serves: octo --provider ollama --model ID PROMPT
  - use any OpenAI-compatible server: octo --base-url http://localhost:8080/v1 --model ID PROMPT
To keep a choice, set `provider`, `model` and `base_url` in {}",
        Config::path(&setup.places.octo_home).display()
    ))
}
