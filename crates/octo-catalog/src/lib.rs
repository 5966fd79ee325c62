//! Reads the files that users write for agents: types, skills, instructions, memory and MCP files.
//!
//! Everything here is synchronous and reads the disk anew at each call, so an edit holds at once.
//! One rule runs through it: where a file is in doubt, the agent gets less power, never more.

mod agents;
mod describe;
pub mod disk;
mod error;
mod frontmatter;
mod grant;
mod instructions;
mod mcp;
mod memory;
mod places;
mod skills;
mod text;
mod tool_names;
mod trust;
mod yaml;

pub use agents::{AgentType, Isolation, Listing};
pub use describe::{describe_skills, describe_types};
pub use error::{Error, LookupError, Problem};
pub use grant::{GrantError, SANDBOXED_TERMINAL, Scope, ToolGrant, parse_denial, parse_grant};
pub use instructions::Instructions;
pub use mcp::McpFile;
pub use memory::MemoryScope;
pub use places::Places;
pub use skills::Skill;
pub use text::{name_list, one_line};

/// The agent types, skills, instructions and memory of one project and one user.
#[derive(Clone, Debug)]
pub struct Catalog {
    places: Places,
}

impl Catalog {
    pub fn new(places: Places) -> Self {
        Self { places }
    }

    pub fn places(&self) -> &Places {
        &self.places
    }
}
