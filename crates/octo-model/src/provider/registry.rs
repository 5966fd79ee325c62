//! From a provider's name, the environment and the config to a usable provider.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::Url;
use reqwest::header::HeaderName;

use super::local::Hosted;
use super::table::{self, ANTHROPIC, ANTHROPIC_HEADERS, ANTHROPIC_TOKEN, LOCAL, OLLAMA, ROWS};
use super::{LocalHost, ModelConfig, Protocol, Provider, ProviderConfig, ollama};
use crate::exchange::Gate;
use crate::transport::is_loopback;
use crate::{ConfigError, Transport};

const MAX_RETRIES: u32 = 8;
const HOSTED_STALL_SECONDS: u64 = 300;
/// A model on a CPU says nothing while it reads a long prompt.
const LOCAL_STALL_SECONDS: u64 = 900;
/// Keeps deadlines within what the clock can hold.
const LONGEST_STALL_SECONDS: u64 = 30 * 24 * 3600;

pub struct Providers {
    env: HashMap<String, String>,
    pub(super) configs: BTreeMap<String, ProviderConfig>,
    pub(super) stored_keys: BTreeMap<String, String>,
    local_host: Option<Arc<dyn LocalHost>>,
    models: Arc<BTreeMap<String, ModelConfig>>,
    base_url_flags: HashMap<String, String>,
    transport: Arc<dyn Transport>,
    resolved: Mutex<HashMap<String, Arc<Provider>>>,
}

impl Providers {
    pub fn new(
        env: HashMap<String, String>,
        providers: BTreeMap<String, ProviderConfig>,
        models: BTreeMap<String, ModelConfig>,
        transport: Arc<dyn Transport>,
    ) -> Self {
        let (stored_keys, local_host, base_url_flags, resolved) = Default::default();
        Self {
            env,
            configs: providers,
            models: Arc::new(models),
            stored_keys,
            local_host,
            base_url_flags,
            transport,
            resolved,
        }
    }

    /// Wins over the environment and the config.
    pub fn override_base_url(&mut self, provider: &str, url: &str) {
        self.base_url_flags.insert(provider.to_owned(), url.to_owned());
        self.resolved.get_mut().remove(provider);
    }

    /// The address that a flag or the config gives.
    pub fn given_address(&self, name: &str) -> Option<&str> {
        let configured = || self.configs.get(name)?.base_url.as_ref();
        self.base_url_flags.get(name).or_else(configured).map(String::as_str)
    }

    /// Serves the provider `local`.
    pub fn set_local_host(&mut self, host: Arc<dyn LocalHost>) {
        self.local_host = Some(host);
        self.resolved.get_mut().remove(LOCAL);
    }

    /// The same provider every time, so that all agents share its rate gate.
    pub fn get(&self, name: &str) -> Result<Arc<Provider>, ConfigError> {
        let mut resolved = self.resolved.lock();
        if let Some(provider) = resolved.get(name) {
            return Ok(provider.clone());
        }
        let provider = Arc::new(self.resolve(name)?);
        resolved.insert(name.to_owned(), provider.clone());
        Ok(provider)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        let added =
            self.configs.keys().map(String::as_str).filter(|name| table::row(name).is_none());
        ROWS.iter().map(|row| row.name).chain(added)
    }

    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    fn resolve(&self, name: &str) -> Result<Provider, ConfigError> {
        let (row, config) = (table::row(name), self.configs.get(name));
        if row.is_none() && config.is_none() {
            let known = self.names().map(str::to_owned).collect();
            return Err(ConfigError::UnknownProvider { name: name.to_owned(), known });
        }
        let config = config.cloned().unwrap_or_default();
        let local_host = self.local_host.clone().filter(|_| name == LOCAL);
        let protocol = config
            .protocol
            .filter(|_| name != LOCAL)
            .or(row.map(|row| row.protocol))
            .unwrap_or(Protocol::Chat);
        let url = endpoint(self.base_url(name, &config)?, protocol);

        let key = self.key(name);
        let key_variable =
            key.map(|(variable, _)| variable).or(self.key_variables_of(name).first().copied());
        // A server at another address may well need no key.
        let usual_host = row
            .and_then(|row| Url::parse(row.base_url).ok())
            .is_some_and(|it| it.host() == url.host());
        if let (None, Some(variable)) = (key, key_variable)
            && (usual_host || config.api_key_env.is_some())
        {
            return Err(ConfigError::MissingKey {
                provider: name.to_owned(),
                variable: variable.to_owned(),
            });
        }

        let usual_stall = if name == OLLAMA || name == LOCAL || is_loopback(&url) {
            LOCAL_STALL_SECONDS
        } else {
            HOSTED_STALL_SECONDS
        };
        let stall = config.stall_timeout.map_or(usual_stall, u64::from).min(LONGEST_STALL_SECONDS);
        let max_retries = config.max_retries.unwrap_or(MAX_RETRIES);
        Ok(Provider {
            name: name.to_owned(),
            protocol,
            headers: self.headers(name, protocol)?,
            url,
            key_variable: key_variable.map(str::to_owned),
            secrets: self.keys(),
            default_model: config
                .default_model
                .or(row.and_then(|row| row.default_model).map(str::to_owned)),
            stall_timeout: Duration::from_secs(stall),
            max_retries,
            models: self.models.clone(),
            ollama: (name == OLLAMA).then(ollama::Windows::default),
            local: local_host.map(Hosted::new),
            transport: self.transport.clone(),
            warmups: Default::default(),
            gate: Gate::new(max_retries),
        })
    }

    fn base_url(&self, name: &str, config: &ProviderConfig) -> Result<Url, ConfigError> {
        let row = table::row(name);
        let from_env =
            row.and_then(|row| row.base_url_variable).and_then(|it| Some((it, self.variable(it)?)));
        let (origin, text) = match (self.base_url_flags.get(name), from_env, &config.base_url, row)
        {
            (Some(flag), ..) => ("--base-url".to_owned(), flag.clone()),
            (_, Some((variable, host)), ..) if name == OLLAMA => {
                (variable.to_owned(), ollama::host_url(host))
            }
            (_, Some((variable, url)), ..) => (variable.to_owned(), url.to_owned()),
            (_, _, Some(url), _) => (format!("base_url under [providers.{name}]"), url.clone()),
            (.., Some(row)) => (name.to_owned(), row.base_url.to_owned()),
            _ => return Err(ConfigError::MissingBaseUrl(name.to_owned())),
        };
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or(ConfigError::BadBaseUrl(origin))
    }

    fn headers(
        &self,
        name: &str,
        protocol: Protocol,
    ) -> Result<Vec<(String, String)>, ConfigError> {
        let mut headers =
            BTreeMap::from([("content-type".to_owned(), "application/json".to_owned())]);
        if protocol == Protocol::Messages {
            // The version that third-party servers know too.
            headers.insert("anthropic-version".to_owned(), "2023-06-01".to_owned());
        }
        let mut add = |variable: &str, header: &str, value: &str| {
            if HeaderName::try_from(header).is_err()
                || !value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
            {
                return Err(ConfigError::BadHeader(variable.to_owned()));
            }
            headers.insert(header.to_owned(), value.to_owned());
            Ok(())
        };
        match self.key(name) {
            Some((variable, key))
                if protocol == Protocol::Messages && variable != ANTHROPIC_TOKEN =>
            {
                add(variable, "x-api-key", key)?;
            }
            Some((variable, key)) => add(variable, "authorization", &format!("Bearer {key}"))?,
            None => {}
        }
        for (header, variable) in
            table::row(name).map(|row| row.header_variables).unwrap_or_default()
        {
            if let Some(value) = self.variable(variable) {
                add(variable, header, value)?;
            }
        }
        for (header, value) in self.custom_headers().filter(|_| name == ANTHROPIC) {
            add(ANTHROPIC_HEADERS, &header, value)?;
        }
        Ok(headers.into_iter().collect())
    }
}

/// Users give a base with or without `/v1`, or paste the whole endpoint.
fn endpoint(mut url: Url, protocol: Protocol) -> Url {
    let route = match protocol {
        Protocol::Messages => "/messages",
        Protocol::Responses => "/responses",
        Protocol::Chat => "/chat/completions",
    };
    let path = url.path().trim_end_matches('/');
    if !path.ends_with(route) {
        let lacks_version =
            if protocol == Protocol::Messages { !path.ends_with("/v1") } else { path.is_empty() };
        let path = format!("{path}{}{route}", if lacks_version { "/v1" } else { "" });
        url.set_path(&path);
    }
    url
}
