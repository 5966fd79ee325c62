//! What this machine has: addresses to try, programs and memory.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use octo_model::ollama_url;
use reqwest::Url;
use rustix::fs::{Access, access};

const SERVERS_VARIABLE: &str = "OCTO_LOCAL_SERVERS";
const PROGRAM_VARIABLE: &str = "OCTO_OLLAMA";
/// In either variable: look for nothing.
const NOTHING: &str = "none";
const USUAL_OLLAMA: &str = "127.0.0.1:11434";
const USUAL_LLAMA_CPP: &str = "127.0.0.1:8080";
const USUAL_LM_STUDIO: &str = "127.0.0.1:1234";

pub struct Machine {
    /// All that a started program gets, so without any provider's key.
    pub env: HashMap<String, String>,
    pub home: PathBuf,
    pub octo_home: PathBuf,
    /// The one server to use. With it, nothing else is tried or started.
    pub address: Option<String>,
}

impl Machine {
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Where a server may be running, in order of preference.
    pub(crate) fn addresses(&self) -> Result<Vec<String>, String> {
        let (origin, addresses) = match (&self.address, self.variable(SERVERS_VARIABLE)) {
            (Some(address), _) => ("the base URL", vec![address.as_str()]),
            (_, Some(NOTHING)) => (SERVERS_VARIABLE, Vec::new()),
            (_, Some(list)) => (SERVERS_VARIABLE, list.split([',', ' ']).collect()),
            _ => {
                let ollama = self.variable("OLLAMA_HOST").unwrap_or(USUAL_OLLAMA);
                ("OLLAMA_HOST", vec![ollama, USUAL_LLAMA_CPP, USUAL_LM_STUDIO])
            }
        };
        let bad =
            || format!("{origin} must hold an address such as {USUAL_OLLAMA}, without a password");
        let given = addresses.into_iter().filter(|address| !address.is_empty());
        given.map(|address| root_of(address).ok_or_else(bad)).collect()
    }

    /// The environment that octo has a conda-like manager install Ollama in.
    pub(crate) fn own_prefix(&self) -> PathBuf {
        self.octo_home.join("ollama")
    }

    pub(crate) fn may_install(&self) -> bool {
        self.variable(PROGRAM_VARIABLE).is_none()
    }

    pub(crate) fn ollama(&self) -> Result<Option<PathBuf>, String> {
        match self.variable(PROGRAM_VARIABLE) {
            _ if self.address.is_some() => Ok(None),
            Some(NOTHING) => Ok(None),
            Some(path) if is_program(path.as_ref()) => Ok(Some(path.into())),
            Some(path) => Err(format!(
                "{PROGRAM_VARIABLE} names {path}, which is no program. Give its whole path"
            )),
            None => {
                let pixi = self.variable("PIXI_HOME").map_or(self.home.join(".pixi"), Into::into);
                let app = "/Applications/Ollama.app/Contents/Resources".into();
                let mut elsewhere = [self.own_prefix().join("bin"), pixi.join("bin"), app]
                    .into_iter()
                    .map(|folder| folder.join("ollama"));
                Ok(self.on_path("ollama").or_else(|| elsewhere.find(|path| is_program(path))))
            }
        }
    }

    pub(crate) fn on_path(&self, name: &str) -> Option<PathBuf> {
        let folders = env::split_paths(self.variable("PATH")?);
        folders.map(|folder| folder.join(name)).find(|path| is_program(path))
    }
}

/// A relative path would run a file of whatever project octo was started in.
fn is_program(path: &Path) -> bool {
    path.is_absolute() && path.is_file() && access(path, Access::EXEC_OK).is_ok()
}

/// Users give an address with or without a scheme, `/v1` or the whole endpoint.
fn root_of(address: &str) -> Option<String> {
    let url = Url::parse(&ollama_url(address)).ok()?;
    let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
    (matches!(url.scheme(), "http" | "https") && url.password().is_none())
        .then(|| url.origin().ascii_serialization() + path.trim_end_matches("/v1"))
}

#[cfg(target_os = "linux")]
pub fn memory_bytes() -> Option<u64> {
    let system = rustix::system::sysinfo();
    Some(system.totalram as u64 * u64::from(system.mem_unit))
}

#[cfg(not(target_os = "linux"))]
pub fn memory_bytes() -> Option<u64> {
    let sysctl = std::process::Command::new("/usr/sbin/sysctl").args(["-n", "hw.memsize"]).output();
    String::from_utf8_lossy(&sysctl.ok()?.stdout).trim().parse().ok()
}
