//! What a session runs with. Front ends resolve it once from flags, environment and config.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use octo_catalog::{AgentType, Places};
use octo_model::{Provider, Providers};
use octo_protocol::Power;
use octo_tools::Workspace;

pub const DEFAULT_MAX_SUB_AGENTS: usize = 16;

#[derive(Clone)]
pub struct Settings {
    pub places: Places,
    pub providers: Arc<Providers>,
    pub tools: octo_tools::Settings,
    /// Model ids by the short names that agent files and calls use.
    pub aliases: BTreeMap<String, String>,
    pub max_sub_agents: usize,
    /// For all agents together, from the user's message until the session is idle again.
    pub token_budget: Option<u64>,
    /// Whether someone can answer a question. If not, a question is a refusal.
    pub attended: bool,
}

/// What a child of this type would be given.
pub fn tools_of(settings: &octo_tools::Settings, places: &Places, kind: &AgentType) -> Power {
    Workspace::new(settings.clone(), places.clone(), PathBuf::new()).child_power(kind, None)
}

impl Settings {
    /// The model id that a short name stands for at this provider, if any.
    pub(crate) fn expand_alias(&self, provider: &Provider, name: &str) -> Option<String> {
        let configured = self.aliases.get(name).map(String::as_str);
        configured.or_else(|| provider.family_model(&name.to_lowercase())).map(Into::into)
    }
}
