//! The user's policy and environment, which all tools go by.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

use octo_catalog::ToolGrant;
use octo_protocol::PermissionMode;
use octo_sandbox::Sandbox;

use crate::{McpServer, Tool};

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
