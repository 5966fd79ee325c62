//! An agent's bounds, put in the sandbox's terms.

use std::path::{Path, PathBuf};

use octo_sandbox::{Confinement, Network};

use super::bounds::PROTECTED_FOLDERS;
use super::files::denied_paths;
use crate::Effect;
use crate::agent::Agent;

/// `scratch` are the command's temp and cache folders. Reads the disk.
pub fn confinement(agent: &Agent, scratch: [&Path; 2]) -> Confinement {
    let (workspace, read_only) = (&agent.workspace, agent.power.read_only);
    let bounds = workspace.bounds();
    let denied = |effect| -> Vec<PathBuf> {
        denied_paths(agent, effect).iter().flat_map(|(_, rule)| rule.existing()).collect()
    };
    let mut confinement = Confinement {
        writable: scratch.map(PathBuf::from).into(),
        protected: Vec::new(),
        hidden: [bounds.hidden.clone(), denied(Effect::Read)].concat(),
        revealed: bounds.revealed.clone(),
        network: match (workspace.settings.allow_network, read_only) {
            (true, _) => Network::Host,
            (false, true) => Network::None,
            (false, false) => Network::Shared(workspace.terminal.loopback.clone()),
        },
        read_only,
    };
    if !read_only {
        confinement
            .writable
            .extend(bounds.writable.iter().filter(|dir| !bounds.hides(dir)).cloned());
        // A missing path is protected by a folder in its place, which suits only these.
        let stand_ins = PROTECTED_FOLDERS.map(|name| workspace.places.project.join(name));
        let guarded = |path: &&PathBuf| stand_ins.contains(path) || path.symlink_metadata().is_ok();
        confinement.protected.extend(bounds.protected.iter().filter(guarded).cloned());
        confinement.protected.extend(denied(Effect::Write));
    }
    confinement
}
