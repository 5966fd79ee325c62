//! llama.cpp's `llama-server`, which runs one model and answers to any name.

use serde::Deserialize;

use crate::api::Api;
use crate::host::Ready;
use crate::sizing::{USUAL_SLOTS, WINDOW, check_window};

pub const PROBE: &str = "/props";

#[derive(Deserialize)]
pub struct Properties {
    default_generation_settings: Generation,
    model_path: String,
    model_alias: Option<String>,
    total_slots: Option<usize>,
    #[serde(default)]
    chat_template_caps: Abilities,
}

#[derive(Deserialize)]
struct Generation {
    n_ctx: u64,
}

#[derive(Default, Deserialize)]
struct Abilities {
    supports_tools: Option<bool>,
}

impl Properties {
    pub fn ready(&self, api: &Api, wanted: Option<&str>) -> Result<Ready, String> {
        let server = format!("llama.cpp at {}", api.address);
        let window = self.default_generation_settings.n_ctx;
        if window == 0 {
            return Err(format!(
                "{server} has no model of its own. For its router, use --provider \
                 openai-compatible --base-url {} --model ID",
                api.address
            ));
        }
        let file = self.model_path.rsplit('/').next().unwrap_or_default();
        let model = self.model_alias.as_deref().filter(|alias| !alias.is_empty()).unwrap_or(file);
        let names = [model, file, file.trim_end_matches(".gguf")];
        if let Some(wanted) = wanted.filter(|wanted| !names.contains(wanted)) {
            return Err(format!("{server} runs {model}, not {wanted}"));
        }
        if self.chat_template_caps.supports_tools == Some(false) {
            return Err(format!(
                "{server} would drop the tools without saying so, since the chat template of \
                 {model} has none. Start it with a model that is trained for tools"
            ));
        }
        let remedy = format!("Start it with --ctx-size {WINDOW} or more");
        check_window(&server, model, window, &remedy)?;
        Ok(Ready::new(server, api, model, window, self.total_slots.unwrap_or(USUAL_SLOTS)))
    }
}
