//! The command line's grammar.

mod mistakes;

use std::env;
use std::ffi::OsString;

use clap::{Args, Parser, Subcommand};

use crate::commands::{agents, sessions, workflow, worktrees};
use crate::setup::Choices;

const USAGE: &str = "octo [OPTIONS] PROMPT...
       octo [OPTIONS] --continue|--resume ID [PROMPT]...
       octo [OPTIONS] COMMAND";
const AFTER_HELP: &str = "Examples:
  octo \"map this repo with three explore agents\"
  git diff | octo \"review this change\" -
  octo --continue \"now fix what you found\"
  octo --provider local \"explain this project\"    # no key needed
  octo --output-format json \"list the TODOs\" | jq -r .result
  octo doctor                                     # if something does not work

With no key set, the first run asks for one or offers a local model.

An option comes from its flag, else from OCTO_ and its name (OCTO_MODEL), else from
~/.octo/config.toml.

Exit codes: 0 finished, 1 failed, 2 usage or configuration, 3 stopped at a limit, 130 interrupted.";
const COMPLETION_EXAMPLES: &str = "Examples:
  source <(octo completions bash)    # in ~/.bashrc
  source <(octo completions zsh)     # in ~/.zshrc, after compinit
  octo completions fish > ~/.config/fish/completions/octo.fish";

/// A coding agent that hands work to sub-agents, which run side by side
#[derive(Parser)]
#[command(name = "octo", version, override_usage = USAGE, after_help = AFTER_HELP)]
#[command(args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: Run,
    #[command(flatten, next_help_heading = "Options for agents")]
    pub flags: Choices,
}

#[derive(Args)]
pub struct Run {
    /// What to do. `-` adds stdin; with no prompt, piped stdin is the prompt
    pub prompt: Vec<String>,
    /// Go on with this directory's latest session; with no prompt, finish its interrupted turn
    #[arg(short = 'c', long = "continue", conflicts_with = "resume")]
    pub latest: bool,
    /// Go on with this session, in its own directory
    #[arg(short, long, value_name = "ID")]
    pub resume: Option<String>,
}

impl Run {
    pub fn resumes(&self) -> bool {
        self.latest || self.resume.is_some()
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Be an editor's agent, over the Agent Client Protocol on stdio
    Acp,
    /// List, show, create and check agent types
    Agents {
        #[command(subcommand)]
        action: agents::Action,
    },
    /// Work with the Model Context Protocol
    Mcp {
        #[command(subcommand)]
        action: crate::commands::mcp::Action,
    },
    /// Serve the web UI and the HTTP API on this machine
    Serve {
        /// The port; 0 for any [default: 6286 if it is free, else any]
        #[arg(long, value_name = "N")]
        port: Option<u16>,
    },
    /// List, show, export and delete stored sessions
    Sessions {
        #[command(subcommand)]
        action: sessions::Action,
    },
    /// Take back the file changes of this project's latest turn that made any
    Undo {
        /// Take back the latest undo instead
        #[arg(long)]
        redo: bool,
    },
    /// Run, resume and list scripts that drive many agents
    Workflow {
        #[command(subcommand)]
        action: workflow::Action,
    },
    /// List, show, apply and discard the work that children did in worktrees
    Worktrees {
        #[command(subcommand)]
        action: worktrees::Action,
    },
    /// Choose a provider and store its key, or make a local model ready
    Setup,
    /// Check the provider, the sandbox and the agent files; exit 1 on a problem
    Doctor,
    /// Print a completion script for a shell
    #[command(after_help = COMPLETION_EXAMPLES)]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = "Example:\n  octo man | man -l -")]
    Man,
}

impl Cli {
    /// Reads this process's arguments. Help and clap's own errors end the process here.
    pub fn from_process() -> anyhow::Result<Self> {
        let arguments: Vec<OsString> = env::args_os().collect();
        let cli = Self::try_parse_from(&arguments)
            .unwrap_or_else(|error| mistakes::with_prompt_tip(error).exit());
        mistakes::check(&cli, arguments.iter().any(|argument| argument == "--"))?;
        Ok(cli)
    }
}
