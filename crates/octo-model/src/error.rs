//! Errors as users read them: the cause and the way forward, and never a key.

/// Why there is no reply, once retrying has been given up.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    /// The conversation does not fit. `window` is the model's size in tokens, if the server named it.
    #[error("{message}")]
    Overflow { message: String, window: Option<u64> },
    #[error("{0}")]
    Auth(String),
    #[error("{0}")]
    Quota(String),
    #[error("{0}")]
    Other(String),
}

/// Why a provider can't be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    #[error("unknown provider `{name}`; use one of {}, or add [providers.{name}] to config.toml", known.join(", "))]
    UnknownProvider { name: String, known: Vec<String> },
    #[error(
        "provider `{provider}` needs an API key: set {variable}, or store one with `octo setup`"
    )]
    MissingKey { provider: String, variable: String },
    #[error("provider `{0}` has no address: set base_url under [providers.{0}] in config.toml")]
    MissingBaseUrl(String),
    #[error("{0} is not a web address; give one that starts with http:// or https://")]
    BadBaseUrl(String),
    #[error(
        "{0} holds something that can't be sent in an HTTP header; set it again, in plain ASCII"
    )]
    BadHeader(String),
}
