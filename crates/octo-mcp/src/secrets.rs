//! Servers quote their settings when they fail, and a failure is stored and told to the model.

use std::cmp::Reverse;
use std::ffi::OsString;

use crate::{Definition, Transport};

/// Ordinary text would match anything shorter.
const SHORTEST: usize = 8;
const TELLING_NAMES: [&str; 7] = ["key", "token", "secret", "pass", "auth", "credential", "cookie"];

/// The values of a server's headers and variables whose names say that they are secret.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(server: &Definition, inherited: &[(OsString, OsString)]) -> Self {
        let (Transport::Stdio { env: own, .. } | Transport::Http { headers: own, .. }) =
            &server.transport;
        let own = own.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let inherited =
            inherited.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        let is_telling = |name: String| TELLING_NAMES.iter().any(|word| name.contains(word));
        let mut secrets: Vec<_> = (own.chain(inherited))
            .filter(|(name, _)| is_telling(name.to_lowercase()))
            // Without a scheme, such as `Bearer`.
            .filter_map(|(_, value)| value.split_whitespace().next_back())
            .filter(|secret| secret.len() >= SHORTEST)
            .map(String::from)
            .collect();
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self(secrets)
    }

    pub fn hide(&self, text: String) -> String {
        self.0.iter().fold(text, |text, secret| text.replace(secret, "[hidden by octo]"))
    }
}
