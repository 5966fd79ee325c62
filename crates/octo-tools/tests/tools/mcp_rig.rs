//! Rigs with MCP servers, which `mcp_server.py` plays.

use octo_protocol::{PermissionMode, Power};
use octo_tools::Settings;
use serde_json::{Value, json};

use crate::rig::*;

pub const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/mcp_server.py");

pub fn auto(settings: &mut Settings) {
    settings.mode = PermissionMode::Auto;
}

impl Rig {
    /// With the server `test`, and a root that has its tools.
    pub async fn with_server(mode: &str, adjust: impl FnOnce(&mut Settings)) -> Self {
        let mut rig = Self::with(adjust);
        rig.name_servers(json!({"test": rig.server(mode)}));
        assert_eq!(rig.connect().await, [""; 0]);
        rig
    }

    pub fn server(&self, mode: &str) -> Value {
        json!({"command": "python3", "args": [SCRIPT, self.root.join("mcp.log"), mode]})
    }

    pub fn name_servers(&self, servers: Value) {
        self.write(self.octo("mcp.json"), json!({"mcpServers": servers}).to_string());
    }

    /// Begins a new session, and gives its warnings.
    pub async fn connect(&mut self) -> Vec<String> {
        self.workspace = self.second_session();
        let warnings = self.workspace.prepare().await;
        self.root_agent = self.root_in(&self.workspace);
        warnings
    }

    /// How often the servers have logged this line.
    pub fn logged(&self, line: &str) -> usize {
        let log = self.read(self.root.join("mcp.log")).unwrap_or_default();
        log.lines().filter(|other| *other == line).count()
    }

    pub fn mcp_names(&self, power: &Power) -> Vec<String> {
        let names = self.workspace.specs(power, false).into_iter().map(|spec| spec.name);
        names.filter(|name| name.starts_with("mcp_")).collect()
    }
}

impl Agent {
    pub async fn mcp(&self, tool: &str) -> octo_tools::Output {
        self.call(&format!("mcp__test__{tool}"), json!({})).await
    }
}
