//! Where each provider's key comes from.

use std::collections::{BTreeMap, BTreeSet};

use super::Providers;
use super::table::{self, ANTHROPIC_HEADERS, ROWS};

/// Anything shorter is a placeholder, and hiding it would mangle ordinary words.
const SHORTEST_KEY: usize = 8;
const STORED: &str = "keys.json (`octo setup` replaces it)";

impl Providers {
    /// Keys by provider, for those that have none in the environment.
    pub fn with_stored_keys(mut self, keys: BTreeMap<String, String>) -> Self {
        self.stored_keys = keys;
        self
    }

    /// The first provider whose key is in the environment.
    pub fn first_with_key(&self) -> Option<String> {
        self.names().find(|name| self.key_in_environment(name).is_some()).map(str::to_owned)
    }

    /// The providers that lack nothing but a key: those with a key variable and a usual model.
    pub fn taking_keys(&self) -> Vec<&str> {
        let has_model = |name: &str| {
            table::row(name).is_some_and(|row| row.default_model.is_some())
                || self.configs.get(name).is_some_and(|config| config.default_model.is_some())
        };
        self.names()
            .filter(|name| has_model(name) && !self.key_variables_of(name).is_empty())
            .collect()
    }

    /// The variable or file that a provider's key comes from.
    pub fn key_source(&self, name: &str) -> Option<&str> {
        self.key(name).map(|(source, _)| source)
    }

    /// Every variable that may hold a key of any provider, set or not.
    pub fn key_variables(&self) -> Vec<String> {
        let built_in = ROWS.iter().flat_map(|row| row.key_variables).copied();
        let configured = self.configs.values().filter_map(|config| config.api_key_env.as_deref());
        let all: BTreeSet<_> = built_in.chain(configured).chain([ANTHROPIC_HEADERS]).collect();
        all.into_iter().map(str::to_owned).collect()
    }

    /// The secrets in those variables, and every stored key.
    pub fn keys(&self) -> Vec<String> {
        let variables = self.key_variables();
        let in_headers = self.custom_headers().filter_map(|(name, value)| {
            let secret = ["auth", "key", "secret", "token"].iter().any(|word| name.contains(word));
            value.rsplit(' ').next().filter(|_| secret)
        });
        let keys = variables
            .iter()
            .filter_map(|variable| self.variable(variable))
            .chain(in_headers)
            .chain(self.stored_keys.values().map(String::as_str));
        keys.filter(|key| key.len() >= SHORTEST_KEY).map(str::to_owned).collect()
    }

    pub(super) fn key_variables_of(&self, name: &str) -> Vec<&str> {
        match self.configs.get(name).and_then(|config| config.api_key_env.as_deref()) {
            Some(variable) => vec![variable],
            None => table::row(name).map(|row| row.key_variables.to_vec()).unwrap_or_default(),
        }
    }

    /// A provider's key, after the name of the place that holds it.
    pub(super) fn key(&self, name: &str) -> Option<(&str, &str)> {
        self.key_in_environment(name).or_else(|| Some((STORED, self.stored_keys.get(name)?)))
    }

    fn key_in_environment(&self, name: &str) -> Option<(&str, &str)> {
        self.key_variables_of(name)
            .into_iter()
            .find_map(|variable| Some((variable, self.variable(variable)?)))
    }

    pub(super) fn custom_headers(&self) -> impl Iterator<Item = (String, &str)> {
        let lines = self.variable(ANTHROPIC_HEADERS).unwrap_or_default().lines();
        lines
            .filter_map(|line| line.split_once(':'))
            .map(|(name, value)| (name.trim().to_lowercase(), value.trim()))
    }
}
