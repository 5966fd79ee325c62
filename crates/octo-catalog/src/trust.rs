//! The record that the user trusts a project's file is a copy of its text, so any edit ends the
//! trust.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::disk::{self, MAX_FILE_BYTES};
use crate::{Error, Places};

pub struct TrustRecord(PathBuf);

impl TrustRecord {
    /// `kind` is a folder in octo's home, and `name` a file in the project's folder there.
    pub fn new(places: &Places, kind: &str, name: impl AsRef<Path>) -> Self {
        Self(places.octo_home.join(kind).join(places.project_key()).join(name))
    }

    pub fn holds(&self, text: &str) -> bool {
        // The record is UTF-8, which can take half as much again as a file in UTF-16.
        disk::read_text(&self.0, None, 2 * MAX_FILE_BYTES).is_ok_and(|trusted| trusted == text)
    }

    pub fn write(&self, text: &str) -> Result<(), Error> {
        disk::open_private(&self.0, OpenOptions::new().write(true).create(true).truncate(true))
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(Error::writing(&self.0))
    }
}
