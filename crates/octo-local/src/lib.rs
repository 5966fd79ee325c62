//! The provider `local`: finds, starts or installs a model server on this machine, and checks that
//! it will neither cut a prompt nor drop the tools. `docs/local-models.md` gives the order.
//!
//! Errors are sentences for the user: the cause, then the way forward.

mod api;
mod host;
mod install;
mod llama_cpp;
mod lm_studio;
mod machine;
mod ollama;
mod program;
mod pull;
mod sizing;

pub use host::{Local, Ready};
pub use machine::Machine;

/// Whoever decides on downloads and hears of progress.
pub trait User: Send + Sync {
    /// May block. Nothing is installed, downloaded or added without a yes.
    fn agrees(&self, question: &str) -> bool;
    fn tell(&self, news: &str);
    /// Bytes of a download. The total grows as the server finds more parts.
    fn progress(&self, done: u64, total: u64);
}

/// Nobody: hears nothing and agrees to nothing.
pub struct Absent;

impl User for Absent {
    fn agrees(&self, _question: &str) -> bool {
        false
    }

    fn tell(&self, _news: &str) {}

    fn progress(&self, _done: u64, _total: u64) {}
}

/// How to give a consent that was not given. The user will paste it into a shell, and a model may
/// have chosen the name.
fn how_to_agree(model: Option<&str>) -> String {
    let model = model.and_then(|model| shlex::try_quote(model).ok());
    let model = model.map(|model| format!(" --model {model}")).unwrap_or_default();
    format!("run `octo setup --provider local{model} --yes`")
}

#[cfg(test)]
mod tests {
    use super::how_to_agree;

    #[test]
    fn a_models_name_is_one_word_of_the_suggested_command() {
        assert!(how_to_agree(Some("hf.co/a/b-1.5:4b")).contains(" --model hf.co/a/b-1.5:4b --yes"));
        assert!(how_to_agree(Some("a; echo $b")).contains(" --model 'a; echo $b' --yes"));
    }
}
