//! The prompt, from the arguments and stdin.

use std::io::{self, IsTerminal, Read};

use anyhow::Context;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::cli::Run;
use crate::exit::usage;
use crate::output::note;

const STDIN_WORD: &str = "-";
/// More than any model's window holds.
const MAX_STDIN_BYTES: u64 = 8 << 20;
/// How long a pipe may stay silent when no `-` says that something will come. A resumed session
/// needs no prompt, so there a silent pipe is most likely one that the caller left open.
const SILENCE_SECONDS: i64 = 20;
const SILENCE_SECONDS_ON_RESUME: i64 = 2;

/// `None` asks a resumed session to finish its interrupted turn.
pub fn gather(request: &Run) -> anyhow::Result<Option<String>> {
    let words = &request.prompt;
    let prompt = match words.iter().position(|word| word == STDIN_WORD) {
        Some(place) => {
            if io::stdin().is_terminal() {
                note("`-` reads the rest of the prompt from here. End it with Ctrl+D");
            }
            let input = read_stdin()?;
            if input.trim().is_empty() {
                return Err(usage("`-` asks for stdin, but stdin was empty"));
            }
            let parts = [words[..place].join(" "), input, words[place + 1..].join(" ")];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
        }
        None if words.is_empty() => piped_prompt(request.resumes())?,
        None => words.join(" "),
    };
    if !prompt.trim().is_empty() {
        Ok(Some(prompt))
    } else if request.resumes() && words.is_empty() {
        Ok(None)
    } else {
        Err(usage("give a prompt, as in: octo \"explain this project\". `octo --help` says more"))
    }
}

/// Whether input waits on stdin that no `-` asked for.
pub fn stdin_is_unread() -> bool {
    let stdin = io::stdin();
    !stdin.is_terminal() && rustix::io::ioctl_fionread(&stdin).is_ok_and(|bytes| bytes > 0)
}

fn piped_prompt(resumes: bool) -> anyhow::Result<String> {
    let stdin = io::stdin();
    if stdin.is_terminal() {
        return Ok(String::new());
    }
    let seconds = if resumes { SILENCE_SECONDS_ON_RESUME } else { SILENCE_SECONDS };
    let patience = Timespec { tv_sec: seconds, tv_nsec: 0 };
    if poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&patience))? == 0 {
        note(format_args!(
            "no prompt came on stdin within {seconds} s; `-` waits for as long as it takes"
        ));
        return Ok(String::new());
    }
    read_stdin()
}

fn read_stdin() -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_STDIN_BYTES + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
    if bytes.len() as u64 > MAX_STDIN_BYTES {
        return Err(usage(
            "stdin is over the limit of 8 MB. Save it to a file, and name the file in the prompt",
        ));
    }
    if bytes.contains(&0) {
        return Err(usage(
            "stdin is binary or UTF-16. Send UTF-8 text, or name the file in the prompt",
        ));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}
