//! `config.toml` in octo's home folder.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use octo_catalog::{ToolGrant, parse_denial, parse_grant};
use octo_model::{ModelConfig, ProviderConfig};
use octo_protocol::PermissionMode;
use octo_sandbox::Level;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};

use super::choices::{self, Choices};
use crate::exit::usage;

const MAX_BYTES: u64 = 1 << 20;
/// What a line picks up when it is copied from a web page or a word processor.
const LOOKALIKES: [char; 5] = ['\u{a0}', '“', '”', '‘', '’'];
const TOP_LEVEL_KEYS: [&str; 11] = [
    "provider",
    "model",
    "base_url",
    "permission_mode",
    "allow_network",
    "add_dirs",
    "max_sub_agents",
    "max_commands",
    "token_budget",
    "accept_reduced_sandbox",
    "max_sandbox_level",
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    provider: Option<Name>,
    model: Option<Name>,
    base_url: Option<Address>,
    permission_mode: Option<PermissionMode>,
    allow_network: Option<bool>,
    add_dirs: Vec<Folder>,
    max_sub_agents: Option<NonZeroU64>,
    pub max_commands: Option<NonZeroU64>,
    token_budget: Option<NonZeroU64>,
    accept_reduced_sandbox: Option<bool>,
    pub max_sandbox_level: Option<Level>,
    permissions: Permissions,
    aliases: BTreeMap<Alias, Name>,
    pub providers: BTreeMap<String, ProviderConfig>,
    pub models: BTreeMap<String, ModelConfig>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Permissions {
    allow: Vec<Allowed>,
    deny: Vec<Denied>,
}

/// Declares a string that is checked while it is read, so that an error knows its line.
macro_rules! checked {
    ($name:ident($value:ty), $parse:expr $(, $($derive:ident),*)?) => {
        $(#[derive($($derive),*)])?
        struct $name($value);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                source.deserialize_str(Parser($parse)).map(Self)
            }
        }
    };
}

/// Fails inside the visitor, where an array's item still has a position of its own.
struct Parser<T, Problem>(fn(&str) -> Result<T, Problem>);

impl<T, Problem: Display> Visitor<'_> for Parser<T, Problem> {
    type Value = T;

    fn expecting(&self, formatter: &mut Formatter) -> fmt::Result {
        formatter.write_str("text in quotes")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }
}

checked!(Name(String), choices::name);
checked!(Address(String), choices::web_address);
checked!(Folder(PathBuf), folder);
checked!(Alias(String), alias, PartialEq, Eq, PartialOrd, Ord);
checked!(Allowed(ToolGrant), parse_grant);
checked!(Denied(Vec<ToolGrant>), parse_denial);

/// The file holds for every directory, so a relative path would name another folder in each.
fn folder(text: &str) -> Result<PathBuf, String> {
    let path = PathBuf::from(text);
    let fixed = path.is_absolute() || path.starts_with("~");
    fixed.then_some(path).ok_or_else(|| format!("start the folder `{text}` with / or ~/"))
}

/// A setting added at the end of the file would otherwise pass for an alias, and not hold.
fn alias(name: &str) -> Result<String, String> {
    if TOP_LEVEL_KEYS.contains(&name) { Err(misplaced(name)) } else { Ok(name.into()) }
}

fn misplaced(key: &str) -> String {
    format!("`{key}` is under a [table] here. Move it above the file's first [table]")
}

impl Config {
    pub fn path(octo_home: &Path) -> PathBuf {
        octo_home.join("config.toml")
    }

    /// A missing file is an empty one.
    pub fn load(octo_home: &Path) -> anyhow::Result<Self> {
        let path = Self::path(octo_home);
        let read = |file: File| io::read_to_string(file.take(MAX_BYTES + 1));
        let config = match File::open(&path).and_then(read) {
            Ok(text) if text.len() as u64 > MAX_BYTES => Err("it is over the limit of 1 MB".into()),
            Ok(text) => toml::from_str(&text).map_err(|error| explain(&error, &text)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Err("it is not UTF-8 text. Save it again as UTF-8".into())
            }
            Err(error) => Err(error.to_string()),
        };
        config.map_err(|problem| usage(format!("{}: {problem}", path.display())))
    }

    pub fn choices(&self) -> Choices {
        Choices {
            provider: self.provider.as_ref().map(|name| name.0.clone()),
            model: self.model.as_ref().map(|name| name.0.clone()),
            base_url: self.base_url.as_ref().map(|address| address.0.clone()),
            permission_mode: self.permission_mode,
            allow_network: self.allow_network,
            accept_reduced_sandbox: self.accept_reduced_sandbox,
            add_dirs: self.add_dirs.iter().map(|folder| folder.0.clone()).collect(),
            max_sub_agents: self.max_sub_agents,
            token_budget: self.token_budget,
            output_format: None,
            yes: false,
        }
    }

    pub fn aliases(&self) -> BTreeMap<String, String> {
        self.aliases.iter().map(|(alias, model)| (alias.0.clone(), model.0.clone())).collect()
    }

    pub fn allowed(&self) -> Vec<ToolGrant> {
        self.permissions.allow.iter().map(|rule| rule.0.clone()).collect()
    }

    pub fn denied(&self) -> Vec<ToolGrant> {
        self.permissions.deny.iter().flat_map(|rules| rules.0.clone()).collect()
    }
}

/// Names the line but never quotes it: it may hold a key that was put there by mistake.
fn explain(error: &toml::de::Error, text: &str) -> String {
    let message = unknown_key(error.message()).unwrap_or_else(|| {
        error.message().replace("a nonzero u64", "a whole number from 1 up, without quotes")
    });
    let Some(before) = error.span().and_then(|span| text.get(..span.start)) else { return message };
    let number = before.matches('\n').count();
    let line = text.lines().nth(number).unwrap_or_default();
    let hint = if line.contains(LOOKALIKES) {
        ". The line holds a no-break space or a curly quote; type a plain one"
    } else {
        ""
    };
    format!("line {}: {message}{hint}", number + 1)
}

/// Rewords serde's "unknown field `a`, expected one of `b`, `c`".
fn unknown_key(message: &str) -> Option<String> {
    let (key, expected) = message.strip_prefix("unknown field `")?.rsplit_once("`, expected ")?;
    if TOP_LEVEL_KEYS.contains(&key) {
        return Some(misplaced(key));
    }
    if key.ends_with("api_key") {
        return Some(format!(
            "unknown key `{key}`. Keep API keys in the environment, where `api_key_env` under \
             [providers.NAME] names the variable, or store them with `octo setup`"
        ));
    }
    let likeness = |known: &str| strsim::jaro_winkler(&key.to_lowercase(), known);
    let known = expected.split('`').skip(1).step_by(2);
    let nearest = known.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    Some(format!("unknown key `{key}`. The nearest valid key is `{nearest}`"))
}
