//! What a command starts with: its variables, its folders and its confinement.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use octo_sandbox::Command;

use super::CHILD_MARKER;
use crate::agent::Agent;
use crate::{Failure, paths, policy, secrets};

/// Nobody is there to answer a prompt or to leave a pager.
const UNATTENDED: [(&str, &str); 5] = [
    ("TERM", "dumb"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// Caches that a sandboxed command has to write to, each with its subfolder.
const CACHES: [(&str, &str); 9] = [
    ("XDG_CACHE_HOME", "xdg"),
    ("npm_config_cache", "npm"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_CACHE_DIR", "uv"),
    ("GOCACHE", "go-build"),
    ("CCACHE_DIR", "ccache"),
    ("CCACHE_TEMPDIR", "ccache-tmp"),
    ("ZIG_GLOBAL_CACHE_DIR", "zig"),
    ("CLANG_MODULE_CACHE_PATH", "clang"),
];

/// Fetched dependencies that live in the user's cache folder, and must still be found there.
const FETCHED: [(&str, &str); 6] = [
    ("COREPACK_HOME", "node/corepack"),
    ("CYPRESS_CACHE_FOLDER", "Cypress"),
    ("DENO_DIR", "deno"),
    ("HF_HOME", "huggingface"),
    ("PLAYWRIGHT_BROWSERS_PATH", "ms-playwright"),
    ("POETRY_VIRTUALENVS_PATH", "pypoetry/virtualenvs"),
];

/// How the variables that hold logins to services are named.
const CREDENTIAL_ENDINGS: [&str; 4] =
    ["_API_KEY", "_CLIENT_SECRET", "_SECRET_ACCESS_KEY", "_TOKEN"];

#[derive(Default)]
struct Variables(BTreeMap<OsString, OsString>);

impl Variables {
    fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.0.insert(name.as_ref().into(), value.as_ref().into());
    }

    /// Without a network they are of no use, and `env` would show them to the model's provider.
    /// They stay set, since some programs won't start without them.
    fn mask_credentials(&mut self) {
        for (name, value) in &mut self.0 {
            let ends_in = |ending: &&str| name.as_encoded_bytes().ends_with(ending.as_bytes());
            if value.len() >= secrets::SHORTEST && CREDENTIAL_ENDINGS.iter().any(ends_in) {
                *value = secrets::MARKER.into();
            }
        }
    }
}

/// Makes the folders that the command needs.
pub fn command(
    agent: &Agent,
    script: String,
    sandboxed: bool,
    detached: bool,
) -> Result<Command, Failure> {
    let workspace = &agent.workspace;
    let make = |folder: &Path| {
        paths::make_private_folder(folder).map_err(|cause| workspace.cannot("make", folder, &cause))
    };
    let (temp, detached_output) = if detached {
        // The agent's own temp folder goes when octo does.
        let temp = workspace.work_dir.join("tmp");
        make(&temp)?;
        let log = workspace
            .new_output_file()
            .map_err(|cause| workspace.cannot("write in", &workspace.work_dir, &cause))?;
        (temp, Some(log.1))
    } else {
        (agent.temp_folder()?, None)
    };
    let mut variables = Variables::default();
    workspace.keyless_env().for_each(|(name, value)| variables.set(name, value));
    UNATTENDED.into_iter().for_each(|(name, value)| variables.set(name, value));
    variables.set("PWD", &workspace.places.cwd);
    variables.set("TMPDIR", &temp);
    if !agent.id.is_root() {
        variables.set(CHILD_MARKER, agent.id.to_string());
    }
    let mut confinement = None;
    if sandboxed {
        // Not a folder below $TMPDIR: a command could swap that for a link, to be made writable next.
        let cache = if agent.power.read_only { &temp } else { &workspace.bounds().cache };
        make(cache)?;
        suit_the_sandbox(agent, &temp, cache, &mut variables);
        confinement = Some(policy::confinement(agent, [&temp, cache]));
    }
    let (cwd, env) = (workspace.places.cwd.clone(), variables.0.into_iter().collect());
    Ok(Command { script, cwd, env, confinement, detached_output })
}

fn suit_the_sandbox(agent: &Agent, temp: &Path, cache: &Path, variables: &mut Variables) {
    let (settings, places) = (&agent.workspace.settings, &agent.workspace.places);
    let users_cache =
        places.home.join(settings.variable("XDG_CACHE_HOME").unwrap_or(".cache".as_ref()));
    for (name, folder) in FETCHED.map(|(name, folder)| (name, users_cache.join(folder))) {
        if settings.variable(name).is_none() && folder.is_dir() {
            variables.set(name, folder);
        }
    }
    CACHES.into_iter().for_each(|(name, folder)| variables.set(name, cache.join(folder)));
    variables.0.remove(OsStr::new("NPM_CONFIG_CACHE"));
    let is_writable = |folder: &OsStr| {
        let folder = paths::resolve(&places.cwd.join(folder));
        !agent.power.read_only
            && agent.workspace.bounds().writable.iter().any(|dir| folder.starts_with(dir))
    };
    if !is_writable(settings.variable("CARGO_TARGET_DIR").unwrap_or("target".as_ref())) {
        // Cargo would take one checkout's build for another's.
        let folder = if agent.power.isolated { temp } else { cache };
        variables.set("CARGO_TARGET_DIR", folder.join("cargo-target"));
    }
    // Java does not read $TMPDIR. Of two settings, the later holds.
    let mut java = OsString::from(format!("-Djava.io.tmpdir=\"{}\" ", temp.display()));
    java.extend(settings.variable("JAVA_TOOL_OPTIONS"));
    variables.set("JAVA_TOOL_OPTIONS", java);
    // `git status` would try to refresh the index.
    variables.set("GIT_OPTIONAL_LOCKS", "0");
    if !settings.allow_network {
        variables.set("CARGO_NET_OFFLINE", "true");
        variables.set("npm_config_update_notifier", "false");
        // npm would go on trying for over a minute.
        variables.set("npm_config_fetch_retries", "0");
        variables.set("PIP_RETRIES", "0");
        variables.mask_credentials();
    }
}
