//! What must be ready before a session's agents run: its MCP servers, and its root.

use std::sync::Arc;

use octo_catalog::Problem;
use octo_protocol::{AgentId, Power, Prefix, Profile, Record};

use crate::blocking::blocking;
use crate::hub::{Change, Hub};
use crate::prompt;

/// Gathered before the session is locked, since that takes time.
pub struct Opening {
    root: Option<Root>,
    warnings: Vec<String>,
}

struct Root {
    power: Power,
    prefix: Prefix,
    types: Vec<String>,
}

impl Opening {
    pub async fn gather(hub: &Arc<Hub>, needs_root: bool) -> Self {
        let mut warnings = hub.workspace.prepare().await;
        if !needs_root || hub.state().ledger.roster.root().is_some() {
            return Self { root: None, warnings };
        }
        let hub = hub.clone();
        let read_files = move || {
            let (power, listing) = (hub.workspace.root_power(), hub.catalog.list());
            let (prefix, about_files) = prompt::root_prefix(&hub, &listing.types, &power);
            warnings.extend(about_files);
            warnings.extend(
                listing.problems.iter().filter(|problem| problem.unusable).map(Problem::to_string),
            );
            let types = listing.types.into_iter().map(|kind| kind.name).collect();
            Self { root: Some(Root { power, prefix, types }), warnings }
        };
        blocking(read_files).await
    }

    pub fn record(self, change: &mut Change<'_>) {
        // Another message may have got there first.
        if let Some(Root { power, prefix, types }) =
            self.root.filter(|_| change.state.ledger.roster.root().is_none())
        {
            let (model, prefix) = (change.state.first_model.clone(), change.store_prefix(&prefix));
            let profile =
                Profile { agent_type: "root".into(), model, prefix, power, ..Profile::default() };
            change.append(AgentId::ROOT, Record::Created(profile));
            change.append(AgentId::ROOT, Record::TypesShown { names: types });
        }
        if change.state.ledger.roster.root().is_some() {
            change.warn(&self.warnings);
        }
    }
}
