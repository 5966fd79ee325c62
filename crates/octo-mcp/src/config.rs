//! Which servers a session has, and which of them await the user's trust.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use octo_catalog::{Catalog, McpFile, Places};
use octo_protocol::text::{harmless, one_line};

use crate::entry::{self, Entry};
use crate::variables::Variables;
use crate::{Definition, server_prefix};

#[derive(Default)]
pub struct Config {
    /// By name. One from an untrusted file may have the name of another.
    pub servers: Vec<Configured>,
    /// Of files that could not be read.
    pub problems: Vec<String>,
}

pub struct Configured {
    pub name: String,
    /// `None` for one that an editor gave.
    pub file: Option<PathBuf>,
    /// Its command or address, as the file has it.
    pub target: String,
    pub ignored_fields: Vec<String>,
    pub state: State,
}

pub enum State {
    Usable(Definition),
    Disabled,
    AwaitsTrust,
    Unusable(String),
}

impl Config {
    /// Two look-ups on the disk. If not, only an editor's servers are left to load.
    pub fn has_files(places: &Places) -> bool {
        Catalog::new(places.clone()).mcp_paths().iter().any(|path| path.symlink_metadata().is_ok())
    }

    /// The user's servers, then the project's, then `given`: the later of a name wins. Variables
    /// are taken from `env`.
    pub fn load(places: &Places, env: &[(OsString, OsString)], given: &[Definition]) -> Self {
        let (files, problems) = Catalog::new(places.clone()).mcp_files();
        let problems = problems.iter().map(ToString::to_string).collect();
        let mut config = Self { servers: Vec::new(), problems };
        for file in files {
            match entry::parse(&file.text) {
                Ok(entries) => entries.iter().for_each(|entry| {
                    config.add(configured(entry, &file, &Variables { places, env }), file.trusted);
                }),
                Err(cause) => config.problems.push(format!("{}: {cause}", file.path.display())),
            }
        }
        for definition in given {
            config.add(
                Configured {
                    name: definition.name.clone(),
                    file: None,
                    target: String::new(),
                    ignored_fields: Vec::new(),
                    state: State::Usable(definition.clone()),
                },
                true,
            );
        }
        config.servers.sort_by(|a, b| a.name.cmp(&b.name));
        config
    }

    fn add(&mut self, mut server: Configured, trusted: bool) {
        if trusted {
            self.servers.retain(|other| other.name != server.name);
        }
        let prefix = server_prefix(&server.name);
        let is_usable = |server: &Configured| matches!(server.state, State::Usable(_));
        let twin = |other: &&Configured| is_usable(other) && server_prefix(&other.name) == prefix;
        if let Some(twin) = self.servers.iter().find(twin).filter(|_| is_usable(&server)) {
            let twin = &twin.name;
            let cause = format!("its tools would be named {prefix}, as are those of `{twin}`");
            server.state = State::Unusable(cause + ". Rename one");
        }
        self.servers.push(server);
    }
}

fn configured(entry: &Entry, file: &McpFile, variables: &Variables) -> Configured {
    // `npx` and `python -m` take code from the folder that they start in, and the user's own
    // servers start in projects that nobody has trusted.
    let apart = (!file.in_project).then(|| variables.places.octo_home.join("mcp"));
    let state = match (is_off(entry), file.trusted) {
        (true, _) => State::Disabled,
        (false, false) => State::AwaitsTrust,
        (false, true) => {
            if let Some(apart) = &apart {
                // If this fails, so does the start of a server there, which names the folder.
                let _ = std::fs::create_dir_all(apart);
            }
            entry.define(variables, apart.as_deref()).map_or_else(State::Unusable, State::Usable)
        }
    };
    let target = if file.trusted { entry.target() } else { entry.in_full() };
    let (name, file) = (entry.name.clone(), Some(file.path.clone()));
    Configured { name, file, target, ignored_fields: entry.ignored_fields(), state }
}

fn is_off(entry: &Entry) -> bool {
    entry.is_disabled() || entry.is_octo()
}

/// A project's `.mcp.json` that the user has not trusted as it now reads.
#[derive(Clone, Debug)]
pub struct Untrusted {
    /// For each server that would start, a harmless line with its name and all that it runs.
    pub servers: Vec<String>,
    catalog: Catalog,
    file: McpFile,
}

impl Untrusted {
    /// `None` if nothing awaits trust. Reads the disk.
    pub fn find(places: &Places) -> Option<Self> {
        let catalog = Catalog::new(places.clone());
        let file = catalog.mcp_files().0.into_iter().find(|file| !file.trusted)?;
        let line = |entry: &Entry| {
            format!("{}: {}", one_line(&entry.name, 80), harmless(&entry.in_full()))
        };
        let entries = entry::parse(&file.text).ok()?;
        let servers: Vec<_> = entries.iter().filter(|entry| !is_off(entry)).map(line).collect();
        (!servers.is_empty()).then_some(Self { servers, catalog, file })
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// Trusts the text that [`servers`](Self::servers) shows, even if the file has changed since.
    pub fn trust(&self) -> Result<(), octo_catalog::Error> {
        self.catalog.trust_mcp(&self.file)
    }
}
