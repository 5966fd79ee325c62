//! What the agents of one session share.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use octo_catalog::{Places, ToolGrant};
use octo_protocol::AgentId;
use parking_lot::Mutex;

use crate::policy::Bounds;
use crate::secrets::Secrets;
use crate::terminal::{Follow, Shared, Terminal};
use crate::worktree::Origin;
use crate::{Failure, Settings, Tool, files, knowledge, mcp, paths, search, web};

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
