//! What the agents of one session share.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use octo_catalog::{Places, ToolGrant};
use octo_protocol::{AgentId, PermissionMode};
use octo_sandbox::Sandbox;
use parking_lot::Mutex;

use crate::policy::Bounds;
use crate::secrets::Secrets;
use crate::terminal::{Follow, Shared, Terminal};
use crate::worktree::Origin;
use crate::{Failure, McpServer, Tool, files, knowledge, mcp, paths, search, web};

#[derive(Clone)]
pub struct Settings {
    pub mode: PermissionMode,
    pub allow_network: bool,
    /// Writable like the project. Relative ones start at the working directory.
    pub add_dirs: Vec<PathBuf>,
    pub allow: Vec<ToolGrant>,
    pub deny: Vec<ToolGrant>,
    pub accept_reduced_sandbox: bool,
    /// A strict cap on foreground commands. By default it follows the core count, and commands
    /// that only wait are not counted.
    pub max_commands: Option<usize>,
    /// The environment that commands start from.
    pub env: Vec<(OsString, OsString)>,
    /// Removed from that environment.
    pub key_variables: Vec<String>,
    /// The keys themselves.
    pub secrets: Vec<String>,
    pub sandbox: Arc<Sandbox>,
    pub extra_tools: Vec<Arc<dyn Tool>>,
    /// Those that an editor names for its session. They need no trust, and win over the files'.
    pub mcp_servers: Vec<McpServer>,
}

impl Settings {
    /// The `workspace` mode without network or rules, and this process's environment.
    pub fn new(sandbox: Arc<Sandbox>) -> Self {
        Self {
            mode: PermissionMode::Workspace,
            allow_network: false,
            add_dirs: Vec::new(),
            allow: Vec::new(),
            deny: Vec::new(),
            accept_reduced_sandbox: false,
            max_commands: None,
            env: std::env::vars_os().collect(),
            key_variables: Vec::new(),
            secrets: Vec::new(),
            sandbox,
            extra_tools: Vec::new(),
            mcp_servers: Vec::new(),
        }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&OsStr> {
        let found = self.env.iter().rfind(|(other, value)| other == name && !value.is_empty());
        found.map(|(_, value)| &**value)
    }
}

pub struct Workspace {
    pub(crate) settings: Arc<Settings>,
    pub(crate) places: Places,
    /// Set if `places` are those of a worktree.
    pub(crate) origin: Option<Origin>,
    pub(crate) work_dir: PathBuf,
    /// All but those of MCP servers, in the order in which they are offered.
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    pub(crate) mcp: Arc<mcp::Servers>,
    pub(crate) secrets: Arc<Secrets>,
    /// The user's allow rules, and the approvals remembered since.
    pub(crate) allowed: Arc<Mutex<Vec<ToolGrant>>>,
    /// By path: who last wrote the file with a tool, and the stamp of what they wrote.
    pub(crate) writers: Mutex<HashMap<String, (AgentId, String)>>,
    pub(crate) saving: Arc<tokio::sync::Mutex<()>>,
    pub(crate) terminal: Shared,
    pub(crate) passes: search::Passes,
    pub(crate) bounds: OnceLock<Bounds>,
}

impl Workspace {
    /// `work_dir` is for this session's working files, which agents may read. It is made when
    /// first needed.
    pub fn new(settings: Settings, places: Places, work_dir: PathBuf) -> Arc<Self> {
        let mut tools: Vec<Arc<dyn Tool>> = vec![
            Arc::new(files::ReadFile),
            Arc::new(search::Grep),
            Arc::new(search::Glob),
            Arc::new(files::WriteFile),
            Arc::new(files::EditFile),
            Arc::new(Terminal),
            Arc::new(Follow::Output),
            Arc::new(Follow::Kill),
            Arc::new(web::WebFetch::default()),
            Arc::new(knowledge::Skill),
            Arc::new(knowledge::Remember),
        ];
        tools.extend(settings.extra_tools.iter().cloned());
        Arc::new(Self {
            secrets: Arc::new(Secrets::new(&settings.secrets)),
            allowed: Arc::new(Mutex::new(settings.allow.clone())),
            writers: Mutex::default(),
            mcp: Arc::default(),
            saving: Arc::default(),
            terminal: Shared::default(),
            passes: Default::default(),
            bounds: OnceLock::new(),
            settings: Arc::new(settings),
            origin: None,
            places,
            work_dir,
            tools,
        })
    }

    /// Remembers an approval for the rest of the session.
    pub fn allow(&self, rule: ToolGrant) {
        let mut allowed = self.allowed.lock();
        if !allowed.contains(&rule) {
            allowed.push(rule);
        }
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.secrets.redact(text)
    }

    /// Ends all commands but detached ones, lets go of the MCP servers and removes the temp
    /// folders, within a second. No command starts afterwards.
    pub async fn shutdown(&self) {
        tokio::join!(self.terminal.shutdown(), self.mcp.shutdown());
    }

    /// The environment that commands and MCP servers start from.
    pub(crate) fn keyless_env(&self) -> impl Iterator<Item = &(OsString, OsString)> {
        self.settings.env.iter().filter(|(name, value)| {
            let is_key = self.settings.key_variables.iter().any(|key| name == key.as_str());
            !is_key && !self.secrets.occur_in(value.as_encoded_bytes())
        })
    }

    pub(crate) fn all_tools(&self) -> Vec<Arc<dyn Tool>> {
        [self.tools.clone(), self.mcp.tools()].concat()
    }

    /// The first call reads the disk.
    pub(crate) fn bounds(&self) -> &Bounds {
        self.bounds.get_or_init(|| Bounds::new(self))
    }

    pub(crate) fn tool(&self, name: &str) -> Option<&dyn Tool> {
        self.tools.iter().find(|tool| tool.name() == name).map(|tool| &**tool)
    }

    /// Relative to the working directory where it lies inside it.
    pub(crate) fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.places.cwd).unwrap_or(path).to_string_lossy() {
            shown if shown.is_empty() => ".".into(),
            shown => shown.into_owned(),
        }
    }

    pub(crate) fn cannot(&self, verb: &str, path: &Path, cause: &io::Error) -> Failure {
        let why = match cause.kind() {
            ErrorKind::NotFound => format!(
                "it does not exist. Paths start at {}; glob finds a file by name",
                self.places.cwd.display()
            ),
            _ => cause.to_string(),
        };
        format!("Can't {verb} {}: {why}.", self.show(path)).into()
    }

    pub(crate) fn new_output_file(&self) -> io::Result<(File, PathBuf)> {
        paths::make_private_folder(&self.work_dir)?;
        let file = tempfile::Builder::new()
            .prefix("output-")
            .suffix(".txt")
            .tempfile_in(&self.work_dir)?;
        Ok(file.keep()?)
    }
}
