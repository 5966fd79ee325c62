//! The settings that run the scenario in the scratch project, for any front end.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use octo_catalog::Places;
use octo_engine::{DEFAULT_MAX_SUB_AGENTS, Settings};
use octo_model::{ModelConfig, ModelId, Prices, Providers};
use octo_sandbox::Sandbox;
use octo_store::Store;
use octo_testkit::Scratch;

use crate::pace::Paced;
use crate::{project, scenario};

const MODEL: &str = "scripted";

/// Dropping it removes the project and its sessions.
pub struct Stage {
    pub settings: Settings,
    pub store: Store,
    pub model: ModelId,
    scratch: Scratch,
}

impl Stage {
    pub fn new() -> anyhow::Result<Self> {
        let scratch = project::create();
        let places = Places::discover(&scratch.project, &scratch.home, None)?;
        let store = Store::open(&places.octo_home)?;
        let free = Prices { input: 0.0, output: 0.0, cache_read: None, cache_write: None };
        let facts = ModelConfig {
            context_window: Some(200_000),
            prices: Some(free),
            ..ModelConfig::default()
        };
        // The transport answers in process, so no request leaves it.
        let providers = Providers::new(
            HashMap::from([("ANTHROPIC_API_KEY".into(), "unused".into())]),
            BTreeMap::new(),
            BTreeMap::from([(MODEL.into(), facts)]),
            Arc::new(Paced(scenario::model().transport())),
        );
        let mut tools = octo_tools::Settings::new(Arc::new(Sandbox::new()));
        // Commands get the scratch home, so that the user's git hooks and signing stay out of it.
        tools.env.retain(|(name, _)| name == "PATH");
        tools.env.push(("HOME".into(), scratch.home.clone().into()));
        let settings = Settings {
            places,
            providers: Arc::new(providers),
            tools,
            aliases: BTreeMap::new(),
            max_sub_agents: DEFAULT_MAX_SUB_AGENTS,
            token_budget: None,
            attended: true,
        };
        let model = ModelId { provider: "anthropic".into(), model: MODEL.into() };
        Ok(Self { settings, store, model, scratch })
    }

    pub fn project(&self) -> &Path {
        &self.scratch.project
    }
}
