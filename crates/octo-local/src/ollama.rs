//! A running Ollama: which model to use, and the window that it really gets.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use crate::api::Api;
use crate::host::Ready;
use crate::sizing::{
    FAIR_WINDOW, LEAST_WINDOW, USUAL_MODELS, USUAL_SLOTS, WINDOW, check_window, usual_model,
};
use crate::{User, how_to_agree, pull};

pub const PROBE: &str = "/api/tags";
/// Ends the name of a model's twin, which shares its weights and has a wider window.
const TWIN: &str = "-octo";
const DISK_PATIENCE: Duration = Duration::from_secs(60);
const LOAD_PATIENCE: Duration = Duration::from_secs(600);

/// The installed models, newest first, or the loaded ones.
#[derive(Deserialize)]
pub struct Models {
    models: Vec<Model>,
}

#[derive(Deserialize)]
struct Model {
    name: String,
    /// Set for a model that runs in Ollama's cloud.
    remote_host: Option<String>,
    context_length: Option<u64>,
}

#[derive(Deserialize)]
struct Details {
    #[serde(default)]
    capabilities: Vec<String>,
    #[serde(default)]
    model_info: Map<String, Value>,
}

impl Models {
    fn find(&self, name: &str) -> Option<&Model> {
        let bare = |name: &str| name.trim_end_matches(":latest").to_lowercase();
        self.models.iter().find(|model| bare(&model.name) == bare(name))
    }
}

impl Details {
    fn has_tools(&self) -> bool {
        self.capabilities.iter().any(|ability| ability == "tools")
    }

    fn suits_agents(&self) -> bool {
        self.has_tools() && self.trained_window().is_none_or(|window| window >= LEAST_WINDOW)
    }

    fn trained_window(&self) -> Option<u64> {
        let architecture = self.model_info.get("general.architecture")?.as_str()?;
        self.model_info.get(&format!("{architecture}.context_length"))?.as_u64()
    }
}

pub struct Ollama {
    pub api: Api,
    pub installed: Models,
}

impl Ollama {
    /// The wanted model, or else the best for tools. `None` if that takes a download.
    pub async fn ready(
        &self,
        wanted: Option<&str>,
        user: &dyn User,
    ) -> Result<Option<Ready>, String> {
        let Some(wanted) = wanted else { return self.any_with_tools(user).await };
        match self.installed.find(wanted) {
            Some(Model { name, remote_host: Some(_), .. }) => Err(format!(
                "{name} runs in Ollama's cloud, not on this machine. Use --provider ollama for it"
            )),
            Some(model) => self.check_and_load(&model.name, user).await.map(Some),
            None => Ok(None),
        }
    }

    pub async fn download(&self, wanted: Option<&str>, user: &dyn User) -> Result<Ready, String> {
        let name = wanted.unwrap_or(usual_model().name);
        let usual = USUAL_MODELS.iter().find(|usual| usual.name == name);
        let size = usual.map_or("size unknown".into(), |it| format!("about {}", it.download));
        if !user.agrees(&format!("Download the model {name} ({size}) with Ollama?")) {
            let lacking = wanted.unwrap_or("model that is trained for tools");
            let consent = how_to_agree(wanted);
            return Err(format!("Ollama has no {lacking}. To download {name} ({size}), {consent}"));
        }
        pull::pull(&self.api, name, user).await.map_err(|cause| {
            format!(
                "Ollama could not download {name}: {cause}. Check the name and the network; \
                 another try keeps what has arrived"
            )
        })?;
        let now = Self { api: self.api.clone(), installed: self.api.get(PROBE).await? };
        let ready = now.ready(Some(name), user).await?;
        ready.ok_or_else(|| format!("Ollama does not list {name}. See `ollama list` for its name"))
    }

    async fn any_with_tools(&self, user: &dyn User) -> Result<Option<Ready>, String> {
        let usual = [usual_model()].into_iter().chain(&USUAL_MODELS);
        let usual = usual.filter_map(|usual| self.installed.find(usual.name));
        for model in usual.chain(&self.installed.models).filter(|it| it.remote_host.is_none()) {
            // One damaged model must not hide the others.
            let details = self.details(&model.name).await.ok();
            if let Some(details) = details.filter(Details::suits_agents) {
                return self.load(&model.name, &details, user).await.map(Some).map_err(|problem| {
                    format!("{problem}. To use another model, name it with --model")
                });
            }
        }
        Ok(None)
    }

    async fn check_and_load(&self, name: &str, user: &dyn User) -> Result<Ready, String> {
        let details = self.details(name).await?;
        if !details.has_tools() {
            return Err(format!(
                "Ollama says that {name} can't call tools. Choose a model that can, such as {}",
                usual_model().name
            ));
        }
        self.load(name, &details, user).await
    }

    async fn load(&self, name: &str, details: &Details, user: &dyn User) -> Result<Ready, String> {
        let server = format!("Ollama at {}", self.api.address);
        let trained = details.trained_window().unwrap_or(WINDOW);
        check_window(&server, name, trained, "The model was trained for no more; choose another")?;
        user.tell(&format!("loading {name}"));
        let twin = format!("{name}{TWIN}");
        let mut model = self.installed.find(&twin).map_or(name, |twin| &twin.name);
        if model != name {
            // The model may have been updated since its twin was made.
            self.make_twin(name, &twin, trained).await?;
        }
        let mut window = self.window_once_loaded(model).await?;
        let restart = format!("Restart Ollama with OLLAMA_CONTEXT_LENGTH={WINDOW}");
        if window < FAIR_WINDOW.min(trained) && model == name {
            let question = format!(
                "Ollama gives {name} a window of {window} tokens, and cuts longer prompts without \
                 saying so. Add {twin} to Ollama, the same files with a wider window?"
            );
            if user.agrees(&question) {
                self.make_twin(name, &twin, trained).await?;
                (model, window) = (&twin, self.window_once_loaded(&twin).await?);
            }
        }
        let remedy = format!(
            "It would cut prompts without saying so. {restart}, or {}",
            how_to_agree(Some(name))
        );
        check_window(&server, model, window, &remedy)?;
        Ok(Ready {
            model: name.into(),
            ..Ready::new(server, &self.api, model, window, USUAL_SLOTS)
        })
    }

    /// Ollama's Chat Completions take no window, so it has to be part of the model.
    async fn make_twin(&self, name: &str, twin: &str, trained: u64) -> Result<(), String> {
        let parameters = json!({"num_ctx": WINDOW.min(trained)});
        let body = json!({"model": twin, "from": name, "parameters": parameters, "stream": false});
        self.ask::<IgnoredAny>("add", twin, "/api/create", body, DISK_PATIENCE).await.map(drop)
    }

    async fn details(&self, name: &str) -> Result<Details, String> {
        self.ask("read", name, "/api/show", json!({"model": name}), DISK_PATIENCE).await
    }

    async fn window_once_loaded(&self, name: &str) -> Result<u64, String> {
        // With no prompt this only loads the model.
        let body = json!({"model": name, "stream": false});
        self.ask::<IgnoredAny>("load", name, "/api/generate", body, LOAD_PATIENCE).await?;
        let loaded: Models = self.api.get("/api/ps").await?;
        loaded.find(name).and_then(|model| model.context_length).ok_or_else(|| {
            format!("Ollama does not tell the window of {name}. Try again, or update Ollama")
        })
    }

    async fn ask<T: for<'de> Deserialize<'de>>(
        &self,
        verb: &str,
        name: &str,
        path: &str,
        body: Value,
        patience: Duration,
    ) -> Result<T, String> {
        let answer = self.api.post(path, body, patience).await;
        answer.map_err(|cause| format!("Ollama could not {verb} {name}: {}", String::from(cause)))
    }
}
