//! The options that a flag, an environment variable and the config file can each set.

use std::env;
use std::num::NonZeroU64;
use std::path::PathBuf;

use clap::{ArgAction, Args, ValueEnum};
use octo_protocol::PermissionMode;

use crate::exit::usage;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    StreamJson,
}

/// What one source chooses. Whatever it leaves open falls to the next.
#[derive(Debug, Clone, Default, Args)]
#[command(about = None, long_about = None)]
pub struct Choices {
    /// anthropic, openai, local, openai-compatible, ... [default: the first with a key, else local]
    #[arg(long, global = true, value_name = "NAME", value_parser = name)]
    pub provider: Option<String>,
    /// A model id or an alias [default: the provider's usual one]
    #[arg(long, global = true, value_name = "ID", value_parser = name)]
    pub model: Option<String>,
    /// The provider's address
    #[arg(long, global = true, value_name = "URL", value_parser = web_address)]
    pub base_url: Option<String>,
    /// workspace, ask or auto [default: workspace]
    #[arg(long, global = true, value_name = "MODE", value_parser = permission_mode)]
    pub permission_mode: Option<PermissionMode>,
    /// Let sandboxed commands and web_fetch reach the network
    #[arg(long, global = true, value_name = "BOOL", value_parser = switch, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub allow_network: Option<bool>,
    /// Where the host refuses namespaces, run a writing agent's commands without asking
    #[arg(long, global = true, value_name = "BOOL", value_parser = switch, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub accept_reduced_sandbox: Option<bool>,
    /// One more writable folder; may be repeated
    #[arg(long = "add-dir", global = true, value_name = "DIR")]
    pub add_dirs: Vec<PathBuf>,
    /// How many sub-agents run at once; the rest queue [default: 16]
    #[arg(long, global = true, value_name = "N", value_parser = amount)]
    pub max_sub_agents: Option<NonZeroU64>,
    /// Stop once all agents together have used this many tokens in this run
    #[arg(long, global = true, value_name = "N", value_parser = amount)]
    pub token_budget: Option<NonZeroU64>,
    /// What a headless run prints on stdout [default: text]
    #[arg(long, global = true, value_name = "FORMAT")]
    pub output_format: Option<Format>,
    /// Agree to install Ollama and download a local model. It approves no agent's action
    #[arg(short, long, global = true)]
    pub yes: bool,
}

impl Choices {
    /// To a listing, `--output-format json` means the same as its own `--json`.
    pub fn wants_json(&self) -> bool {
        self.output_format.is_some_and(|format| format != Format::Text)
    }

    pub fn from_environment() -> anyhow::Result<Self> {
        let format = |text: &str| {
            Format::from_str(text, false).map_err(|_| "use text, json or stream-json".to_owned())
        };
        let folders = |list: &str| Ok(env::split_paths(list).collect::<Vec<_>>());
        let add_dirs = variable("OCTO_ADD_DIR", folders)?.into_iter().flatten();
        Ok(Self {
            provider: variable("OCTO_PROVIDER", name)?,
            model: variable("OCTO_MODEL", name)?,
            base_url: variable("OCTO_BASE_URL", web_address)?,
            permission_mode: variable("OCTO_PERMISSION_MODE", permission_mode)?,
            allow_network: variable("OCTO_ALLOW_NETWORK", switch)?,
            accept_reduced_sandbox: variable("OCTO_ACCEPT_REDUCED_SANDBOX", switch)?,
            // In `PATH` an empty entry means the working directory. Here it must grant nothing.
            add_dirs: add_dirs.filter(|folder| !folder.as_os_str().is_empty()).collect(),
            max_sub_agents: variable("OCTO_MAX_SUB_AGENTS", amount)?,
            token_budget: variable("OCTO_TOKEN_BUDGET", amount)?,
            output_format: variable("OCTO_OUTPUT_FORMAT", format)?,
            yes: false,
        })
    }
}

/// An empty variable counts as unset.
fn variable<T>(name: &str, parse: impl Fn(&str) -> Result<T, String>) -> anyhow::Result<Option<T>> {
    let value = env::var_os(name).unwrap_or_default();
    let value = value.to_str().ok_or_else(|| usage(format!("{name} is not valid UTF-8")))?.trim();
    let parsed = (!value.is_empty()).then(|| parse(value)).transpose();
    parsed.map_err(|advice| usage(format!("{name} is not valid: {advice}")))
}

pub fn name(text: &str) -> Result<String, String> {
    match text.trim() {
        "" => Err("give a name, or leave the option out".into()),
        name => Ok(name.into()),
    }
}

pub fn web_address(text: &str) -> Result<String, String> {
    match text.trim().split_once("://") {
        Some(("http" | "https", host)) if !host.is_empty() => Ok(text.trim().into()),
        _ => Err("give an address that starts with http:// or https://".into()),
    }
}

fn permission_mode(text: &str) -> Result<PermissionMode, String> {
    let modes = [PermissionMode::Workspace, PermissionMode::Ask, PermissionMode::Auto];
    let named = modes.into_iter().find(|mode| mode.name() == text);
    named.ok_or_else(|| "use workspace, ask or auto".into())
}

fn switch(text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err("use true or false".into()),
    }
}

fn amount(text: &str) -> Result<NonZeroU64, String> {
    text.parse().map_err(|_| "give a whole number from 1 up, in digits alone".into())
}
