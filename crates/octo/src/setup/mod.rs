//! From flags, environment and config file to the engine's settings.

mod choices;
mod config;
mod console;
mod dialogue;
mod keys;
mod model;
mod readiness;
mod remembered;

use std::env;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use octo_catalog::Places;
use octo_engine::{DEFAULT_MAX_SUB_AGENTS, Settings};
use octo_model::{ModelId, Provider, Providers};
use octo_protocol::PermissionMode;
use octo_sandbox::{Level, Sandbox};

pub use self::choices::{Choices, Format};
use self::config::Config;
pub use self::keys::Stored;
pub use self::remembered::{recall, remember_address};
use crate::exit::usage;

/// The places of the directory that octo was started in.
pub fn places_here() -> anyhow::Result<Places> {
    let home = env::home_dir().ok_or_else(|| usage("there is no home folder. Set HOME"))?;
    let octo_home = env::var_os("OCTO_HOME").filter(|folder| !folder.is_empty());
    let octo_home = octo_home.map(|folder| expand_home(folder.as_ref(), &home));
    Places::discover(Path::new("."), &home, octo_home.as_deref())
        .context("the working directory is gone or can't be read. Change to another")
}

/// A shell leaves `~` alone after `=` in a flag or inside quotes, and nothing expands it in a file.
pub fn expand_home(path: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| path.into(), |rest| home.join(rest))
}

/// All that the user has chosen, by source.
pub struct Setup {
    pub places: Places,
    pub flags: Choices,
    environment: Choices,
    file: Choices,
    config: Config,
    stored: Stored,
    /// The local model that was made ready.
    local_model: Option<String>,
}

impl Setup {
    pub fn load(places: Places, flags: Choices) -> anyhow::Result<Self> {
        let config = Config::load(&places.octo_home)?;
        let environment = Choices::from_environment()?;
        let (file, stored) = (config.choices(), Stored::load(&places.octo_home)?);
        Ok(Self { places, flags, environment, file, config, stored, local_model: None })
    }

    /// In the directory that octo was started in.
    pub fn here(flags: Choices) -> anyhow::Result<Self> {
        Self::load(places_here()?, flags)
    }

    pub fn has_provider(&self, session: &Choices) -> bool {
        model::provider_name(self, session).is_some()
    }

    /// Every provider, as the environment, the config and the stored keys have it.
    pub fn known_providers(&self) -> Providers {
        model::providers(self, self.config.providers.clone())
    }

    pub fn format(&self) -> Format {
        self.pick(|source| source.output_format).unwrap_or_default()
    }

    /// The root's model, and the providers with the addresses that a run would use.
    pub fn root_model(&self, session: &Choices) -> anyhow::Result<(Providers, ModelId)> {
        model::choose(self, session)
    }

    /// The provider of the root's model, if `--base-url` gave its address.
    pub fn addressed(
        &self,
        providers: &Providers,
        model: &ModelId,
    ) -> anyhow::Result<Option<Arc<Provider>>> {
        let provider = providers.get(&model.provider).map_err(usage)?;
        Ok(self.flags.base_url.is_some().then_some(provider))
    }

    /// A session's settings, and its root's model. A front end that can ask sets `attended`.
    pub fn settings(&self, session: &Choices) -> anyhow::Result<(Settings, ModelId)> {
        let (providers, model) = self.root_model(session)?;
        let settings = Settings {
            places: self.places.clone(),
            tools: self.tools_hiding_keys(&providers)?,
            providers: Arc::new(providers),
            aliases: self.config.aliases(),
            max_sub_agents: self.pick(|it| it.max_sub_agents).map_or(DEFAULT_MAX_SUB_AGENTS, count),
            token_budget: self.pick(|source| source.token_budget).map(u64::from),
            attended: false,
        };
        Ok((settings, model))
    }

    /// The user's policy, with the keys that tools must keep from commands and models.
    pub fn tools_hiding_keys(&self, providers: &Providers) -> anyhow::Result<octo_tools::Settings> {
        Ok(octo_tools::Settings {
            key_variables: providers.key_variables(),
            secrets: providers.keys(),
            ..self.tools()?
        })
    }

    /// The user's policy, without the providers' keys.
    pub fn tools(&self) -> anyhow::Result<octo_tools::Settings> {
        let sandbox = Sandbox::new().at_most(self.config.max_sandbox_level.unwrap_or(Level::Full));
        Ok(octo_tools::Settings {
            mode: self.mode(),
            allow_network: self.pick(|source| source.allow_network).unwrap_or(false),
            add_dirs: self.added_folders()?,
            allow: self.config.allowed(),
            deny: self.config.denied(),
            accept_reduced_sandbox: self.pick(|it| it.accept_reduced_sandbox).unwrap_or(false),
            max_commands: self.config.max_commands.map(count),
            ..octo_tools::Settings::new(Arc::new(sandbox))
        })
    }

    /// Why the mode is `ask`, where the user did not choose it.
    pub fn mode_remark(&self) -> Option<&'static str> {
        let unchosen = self.pick(|source| source.permission_mode).is_none();
        (unchosen && self.places.project_covers_home()).then_some(
            "this folder holds your home folder, so the permission mode is `ask`, and a headless \
             run may only read. Change to a project's folder, or pass --permission-mode",
        )
    }

    fn mode(&self) -> PermissionMode {
        let covers_home = self.places.project_covers_home();
        let usual = if covers_home { PermissionMode::Ask } else { PermissionMode::Workspace };
        self.pick(|source| source.permission_mode).unwrap_or(usual)
    }

    /// Every source adds its own.
    fn added_folders(&self) -> anyhow::Result<Vec<PathBuf>> {
        let origins = ["--add-dir", "OCTO_ADD_DIR", "add_dirs in config.toml"];
        let named = (self.sources().into_iter().zip(origins))
            .flat_map(|(source, origin)| source.add_dirs.iter().map(move |path| (origin, path)));
        let resolve = |(origin, path): (&str, &PathBuf)| {
            let real = expand_home(path, &self.places.home).canonicalize();
            real.ok().filter(|real| real.is_dir()).ok_or_else(|| {
                let path = path.display();
                usage(format!("{origin} names {path}, which is not a folder. Create it first"))
            })
        };
        named.map(resolve).collect()
    }

    /// Strongest first.
    fn sources(&self) -> [&Choices; 3] {
        [&self.flags, &self.environment, &self.file]
    }

    fn pick<T>(&self, option: impl Fn(&Choices) -> Option<T>) -> Option<T> {
        self.sources().into_iter().find_map(option)
    }
}

/// No host reaches this cap, and semaphores refuse a much larger one.
fn count(number: NonZeroU64) -> usize {
    number.get().min(1 << 20) as usize
}
