//! LM Studio. Only a loaded model is used, since no other has a known window.

use serde::Deserialize;

use crate::api::Api;
use crate::host::Ready;
use crate::sizing::{USUAL_SLOTS, WINDOW, check_window};

pub const PROBE: &str = "/api/v0/models";

#[derive(Deserialize)]
pub struct Models {
    data: Vec<Model>,
}

#[derive(Deserialize)]
struct Model {
    id: String,
    state: String,
    loaded_context_length: Option<u64>,
    #[serde(default)]
    capabilities: Vec<String>,
}

impl Model {
    fn loaded_window(&self) -> Option<u64> {
        self.loaded_context_length.filter(|_| self.state == "loaded")
    }

    fn has_tools(&self) -> bool {
        self.capabilities.iter().any(|ability| ability == "tool_use")
    }
}

impl Models {
    pub fn ready(&self, api: &Api, wanted: Option<&str>) -> Result<Ready, String> {
        let server = format!("LM Studio at {}", api.address);
        // LM Studio describes the tools to any model in the prompt, so a named one is taken.
        let fitting = self.data.iter().filter(|it| wanted.map_or(it.has_tools(), |id| id == it.id));
        let Some(model) = fitting.max_by_key(|model| model.loaded_window()) else {
            let lacking = wanted.unwrap_or("model that is trained for tools");
            return Err(format!("{server} has no {lacking}. Download one there, and load it"));
        };
        let (id, remedy) =
            (&model.id, format!("Run `lms load {} --context-length {WINDOW}`", model.id));
        let window = model.loaded_window();
        let window = window.ok_or_else(|| format!("{server} has not loaded {id}. {remedy}"))?;
        check_window(&server, id, window, &remedy)?;
        Ok(Ready::new(server, api, id, window, USUAL_SLOTS))
    }
}
