//! `keys.json` in octo's home folder: what the set-up dialogue was told.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::exit::usage;

/// The tools hide nothing shorter, since ordinary text would match.
const SHORTEST_KEY: usize = 12;

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Stored {
    /// The latest choice.
    pub provider: Option<String>,
    /// By provider.
    pub keys: BTreeMap<String, String>,
}

impl Stored {
    pub fn path(octo_home: &Path) -> PathBuf {
        octo_home.join("keys.json")
    }

    /// A missing file is an empty one. An error never quotes the file.
    pub fn load(octo_home: &Path) -> anyhow::Result<Self> {
        let path = Self::path(octo_home);
        let stored = match fs::read(&path) {
            Ok(bytes) => serde_json::from_slice(&bytes)
                .map_err(|error| format!("line {} is not as octo writes it", error.line())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error.to_string()),
        };
        stored.map_err(|problem| {
            usage(format!("{}: {problem}. Move it away, and run `octo setup`", path.display()))
        })
    }

    /// Records a choice, and keeps the other providers' keys.
    pub fn choose(octo_home: &Path, provider: &str, key: Option<String>) -> anyhow::Result<Self> {
        let mut stored = Self::load(octo_home)?;
        stored.provider = Some(provider.into());
        stored.keys.extend(key.map(|key| (provider.into(), key)));
        let path = Self::path(octo_home);
        let write = || -> io::Result<()> {
            DirBuilder::new().recursive(true).mode(0o700).create(octo_home)?;
            // It is made for its owner alone, and takes the old file's place only when whole.
            let mut draft = NamedTempFile::new_in(octo_home)?;
            writeln!(draft, "{}", serde_json::to_string_pretty(&stored)?)?;
            draft.as_file().sync_all()?;
            draft.persist(&path).map(drop).map_err(|failure| failure.error)
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(stored)
    }
}

/// The key in what was pasted, which may be a whole `export NAME="KEY"` line.
pub fn pasted_key(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let text = text.strip_prefix("export ").unwrap_or(text);
    let assigned = text.split_once('=').filter(|(name, _)| name.ends_with("_KEY"));
    let key = assigned.map_or(text, |(_, value)| value).trim().trim_matches(['"', '\'']);
    if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        Err("That holds a space or another character that no key has.")
    } else if key.len() < SHORTEST_KEY || key.contains("...") || key.contains("***") {
        Err("That is only a part of a key.")
    } else {
        Ok(key.into())
    }
}

#[cfg(test)]
mod tests {
    use super::pasted_key;

    #[test]
    fn a_key_is_found_in_the_forms_that_users_paste() {
        let key = "sk-0123456789ab==";
        for text in [key, " sk-0123456789ab==\r", "export OPENAI_API_KEY=\"sk-0123456789ab==\""] {
            assert_eq!(pasted_key(text).as_deref(), Ok(key), "{text}");
        }
        for text in ["sk-1", "sk-ant-api03-Ab...9xQA", "my key is 0123456789", "“sk-0123456789ab”"]
        {
            assert!(pasted_key(text).is_err(), "{text}");
        }
    }
}
