//! The files that name MCP servers, and the user's trust in the project's.

use std::path::PathBuf;

use crate::disk::{self, MAX_FILE_BYTES};
use crate::trust::TrustRecord;
use crate::{Catalog, Error, Problem};

#[derive(Clone, Debug)]
pub struct McpFile {
    pub path: PathBuf,
    pub text: String,
    pub in_project: bool,
    pub trusted: bool,
}

impl Catalog {
    /// The user's file, then the project's. Neither need exist.
    pub fn mcp_paths(&self) -> [PathBuf; 2] {
        [self.places.octo_home.join("mcp.json"), self.places.project.join(".mcp.json")]
    }

    /// Those that exist and are not blank, weakest first.
    pub fn mcp_files(&self) -> (Vec<McpFile>, Vec<Problem>) {
        let mut problems = Vec::new();
        let read = |(path, in_project): (PathBuf, bool)| {
            let project = in_project.then_some(self.places.project.as_path());
            let text = disk::read_optional(&path, project, MAX_FILE_BYTES, &mut problems)?;
            let trusted = !in_project || self.mcp_record().holds(&text);
            Some(McpFile { path, text, in_project, trusted })
        };
        let files = self.mcp_paths().into_iter().zip([false, true]).filter_map(read).collect();
        (files, problems)
    }

    /// Trusts the project's file as it was when it was read, whatever it holds by now.
    pub fn trust_mcp(&self, file: &McpFile) -> Result<(), Error> {
        self.mcp_record().write(&file.text)
    }

    fn mcp_record(&self) -> TrustRecord {
        TrustRecord::new(&self.places, "trusted-mcp", "mcp.json")
    }
}
