//! Any words make a prompt, so a slip could start a paid run. These checks catch the likely ones.

use clap::CommandFactory;
use clap::builder::StyledStr;
use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::Cli;
use crate::exit::usage;

const PROMPT_TIP: &str =
    "if this is a prompt, quote it and put `--` before it: octo -- \"the prompt\"";

/// A prompt that starts with a command's word or a dash fails to parse. Says how to send it.
pub fn with_prompt_tip(mut error: clap::Error) -> clap::Error {
    if matches!(error.kind(), ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument) {
        let tips = ContextValue::StyledStrs(vec![StyledStr::from(PROMPT_TIP)]);
        error.insert(ContextKind::Suggested, tips);
    }
    error
}

/// With `literal`, the user has put `--` before the prompt.
pub fn check(cli: &Cli, literal: bool) -> anyhow::Result<()> {
    let resumes = cli.run.resumes();
    if cli.command.is_some() && (resumes || !cli.run.prompt.is_empty()) {
        let mistake = "a command can't follow a prompt, --continue or --resume";
        return Err(usage(format!("{mistake}; {PROMPT_TIP}")));
    }
    match intended(&cli.run.prompt).filter(|_| !literal && !resumes) {
        Some(meant) => Err(usage(format!("did you mean `octo {meant}`? Or {PROMPT_TIP}"))),
        None => Ok(()),
    }
}

/// The command or flag that `words` were probably meant to be.
fn intended(words: &[String]) -> Option<String> {
    let (first, rest) = words.split_first().filter(|(first, _)| !first.contains(' '))?;
    let mut grammar = Cli::command();
    grammar.build();
    let flags = ["continue", "resume", "version"];
    if let Some(flag) = flags.iter().find(|flag| **flag == first && rest.is_empty()) {
        return Some(format!("--{flag}"));
    }
    let command = grammar.get_subcommands().find(|it| resembles(first, it.get_name()))?;
    let Some(second) = rest.first() else {
        // `hello` is two letters from `help`, and a fine prompt.
        return command.get_name().ne("help").then(|| command.get_name().to_owned());
    };
    let misspelt = || command.get_subcommands().find(|it| resembles(second, it.get_name()));
    let action = command.find_subcommand(second).or_else(misspelt)?;
    // Longer than a command with one or two values, it reads as a sentence.
    (rest.len() <= 3).then(|| format!("{} {}", command.get_name(), action.get_name()))
}

fn resembles(word: &str, name: &str) -> bool {
    let slips = if name.len() > 5 { 2 } else { 1 };
    strsim::damerau_levenshtein(&word.to_lowercase(), name) <= slips
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meant(line: &str) -> Option<String> {
        intended(&line.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn slips_are_recognised() {
        assert_eq!(meant("agent list").as_deref(), Some("agents list"));
        assert_eq!(meant("sesions shwo abc").as_deref(), Some("sessions show"));
        assert_eq!(meant("session ls").as_deref(), Some("sessions list"));
        assert_eq!(meant("Session").as_deref(), Some("sessions"));
        assert_eq!(meant("continue").as_deref(), Some("--continue"));
    }

    #[test]
    fn sentences_are_left_alone() {
        let prompts = ["hello", "session handling is broken", "continue the refactoring", "fix it"];
        for prompt in prompts {
            assert_eq!(meant(prompt), None, "{prompt}");
        }
    }
}
