//! What a run may need before its settings can be had: a provider found or asked for, and a local
//! server made ready. A run with a hosted provider's key needs none of it.

use octo_local::{Ready, User};
use octo_model::LOCAL;

use super::config::Config;
use super::console::Console;
use super::keys::Stored;
use super::model::{self, no_provider};
use super::{Choices, Setup, dialogue};
use crate::exit::usage;
use crate::output::note;

impl Setup {
    /// Call it once, before agents run or a front end takes the terminal, since it may ask and block.
    pub async fn make_ready(&mut self, session: &Choices) -> anyhow::Result<()> {
        if !self.has_provider(session) {
            let mut problem = None;
            if self.fall_back_to_local().await? {
                match self.announce_local(session).await {
                    Ok(()) => return Ok(()),
                    Err(cause) => problem = Some(cause),
                }
            }
            problem.into_iter().for_each(note);
            if !Console::can_ask() {
                return Err(no_provider(self));
            }
            return self.ask_and_store(None).await;
        }
        self.announce_local(session).await
    }

    /// `octo setup`. It asks even where a provider is set up already.
    pub async fn set_up(&mut self) -> anyhow::Result<()> {
        let named = self.flags.provider.clone();
        let providers = self.known_providers();
        let takes_key = |name: &str| providers.taking_keys().contains(&name);
        match named.as_deref() {
            Some(LOCAL) => return self.announce_local(&Choices::default()).await,
            Some(name) if !takes_key(name) => {
                let names = providers.taking_keys().join(", ");
                return Err(usage(format!("`octo setup` knows these providers: {names}, {LOCAL}")));
            }
            _ if self.flags.base_url.is_some() || self.flags.model.is_some() => {
                return Err(usage(format!(
                    "`octo setup` would store the key, but neither --base-url nor --model. Set \
                     `provider` with `base_url` or `model` in {}, and run it without them",
                    Config::path(&self.places.octo_home).display()
                )));
            }
            _ if !Console::can_ask() => {
                return Err(usage(
                    "`octo setup` needs a terminal. In a script, set the key's variable, or run \
                     `octo setup --provider local --yes`",
                ));
            }
            _ => self.ask_and_store(named.as_deref()).await?,
        }
        self.flags.provider = None;
        match model::provider_name(self, &Choices::default()) {
            Some(stronger) if Some(&stronger) != self.stored.provider.as_ref() => {
                note(format_args!(
                    "the environment or config.toml chooses `{stronger}`, which wins unless you pass \
                 --provider"
                ))
            }
            _ => {}
        }
        Ok(())
    }

    /// Makes `local` the provider of last resort, if a server is running or installed.
    pub async fn fall_back_to_local(&mut self) -> anyhow::Result<bool> {
        let present = model::local(self, None).is_present().await.map_err(usage)?;
        if present {
            self.stored.provider = Some(LOCAL.into());
        }
        Ok(present)
    }

    /// Readies the root's model, if its provider is `local`.
    pub async fn ready_local(
        &self,
        session: &Choices,
        user: &dyn User,
    ) -> anyhow::Result<Option<Ready>> {
        if model::provider_name(self, session).as_deref() != Some(LOCAL) {
            return Ok(None);
        }
        let (providers, id) = model::choose(self, session)?;
        let model = self.config.aliases().remove(&id.model).unwrap_or(id.model);
        let local = model::local(self, providers.given_address(LOCAL));
        local.prepare(&model, user).await.map(Some).map_err(usage)
    }

    async fn announce_local(&mut self, session: &Choices) -> anyhow::Result<()> {
        let console = Console::new(self.flags.yes);
        if let Some(ready) = self.ready_local(session, &console).await? {
            console.tell(&format!("using {ready}"));
            self.local_model = Some(ready.model);
        }
        Ok(())
    }

    async fn ask_and_store(&mut self, named: Option<&str>) -> anyhow::Result<()> {
        let (provider, key) = dialogue::ask(&self.known_providers(), named)?;
        // A choice that could not be made ready is not kept, so that the next run asks again.
        let chosen = Choices { provider: Some(provider.clone()), ..Choices::default() };
        self.stored.provider = Some(provider.clone());
        self.announce_local(&chosen).await?;
        let (octo_home, has_key) = (&self.places.octo_home, key.is_some());
        self.stored = Stored::choose(octo_home, &provider, key)?;
        if has_key {
            let path = Stored::path(octo_home);
            note(format_args!("the key is in {}, which only you can read", path.display()));
        }
        Ok(())
    }
}
