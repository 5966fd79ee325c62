//! How large a model, a window and a fan-out suit this machine.

use crate::machine::memory_bytes;

/// The window that octo asks for.
pub const WINDOW: u64 = 32_768;
/// Below this, octo offers to widen an Ollama model's window.
pub const FAIR_WINDOW: u64 = 16_384;
/// Below this, the instructions and tools leave no room for work.
pub const LEAST_WINDOW: u64 = 8_192;
/// How many requests are sent at once to a server that does not say how many it runs.
pub const USUAL_SLOTS: usize = 4;

pub struct UsualModel {
    pub name: &'static str,
    pub download: &'static str,
}

/// Best first.
pub const USUAL_MODELS: [UsualModel; 2] = [
    UsualModel { name: "qwen3.5:9b", download: "6.6 GB" },
    UsualModel { name: "qwen3.5:4b", download: "3.4 GB" },
];

/// The kernel reports a little less than is fitted.
fn has_gigabytes(fitted: u64) -> bool {
    memory_bytes().is_some_and(|bytes| bytes >= fitted * 950_000_000)
}

pub fn usual_model() -> &'static UsualModel {
    &USUAL_MODELS[usize::from(!has_gigabytes(16))]
}

/// Ollama sets a whole window's memory aside for each, which is 4 GB for a common 8B model.
pub fn parallel_requests() -> usize {
    match () {
        () if has_gigabytes(32) => 4,
        () if has_gigabytes(16) => 2,
        () => 1,
    }
}

pub fn check_window(server: &str, model: &str, window: u64, remedy: &str) -> Result<(), String> {
    if window >= LEAST_WINDOW {
        return Ok(());
    }
    Err(format!(
        "{server} runs {model} with a window of {window} tokens, and octo needs at least \
         {LEAST_WINDOW}. {remedy}"
    ))
}
