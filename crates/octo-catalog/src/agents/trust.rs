//! What a project's agent file may do only once the user has trusted it.

use std::path::PathBuf;

use super::files::Source;
use super::{AgentType, unusable};
use crate::trust::TrustRecord;
use crate::{Catalog, Error};

impl Catalog {
    /// Trusts the project's file for `name` as it now reads. Returns that file's path.
    pub fn trust(&self, name: &str) -> Result<PathBuf, Error> {
        let (source, _) = self.sources(name)?;
        let (agent, text) = source.load(name).map_err(|problem| unusable(name, problem))?;
        let Some(path) = agent.source.filter(|_| source.in_project()) else {
            let message = format!("{name:?} does not come from the project, and needs no trust");
            return Err(Error::Refused(message));
        };
        self.trust_record(name).write(&text)?;
        Ok(path)
    }

    pub(super) fn withhold_until_trusted(
        &self,
        agent: &mut AgentType,
        text: &str,
        weaker: &[Source],
    ) {
        // Without an allowlist it has MCP tools, which may write, whatever else it denies.
        let may_write = agent.can_write() || (!agent.read_only && agent.tools.is_none());
        let lifts_read_only = may_write && shadows_read_only(&agent.name, weaker);
        if (agent.provider.is_none() && !lifts_read_only)
            || self.trust_record(&agent.name).holds(text)
        {
            return;
        }
        agent.awaits_trust = true;
        let until = format!("until you run `octo agents trust {}`", shell_word(&agent.name));
        if agent.provider.take().is_some() {
            // The model's id means nothing to another provider.
            agent.model = None;
            agent.warnings.push(format!("`provider` and its `model` are ignored {until}"));
        }
        if lifts_read_only {
            agent.read_only = true;
            agent
                .warnings
                .push(format!("it replaces a read-only type, and stays read-only {until}"));
        }
    }

    fn trust_record(&self, name: &str) -> TrustRecord {
        TrustRecord::new(&self.places, "trusted-agents", format!("{name}.md"))
    }
}

/// Looks down to the type that would hold without the project. If that one is unusable, it may
/// have been meant as read-only.
fn shadows_read_only(name: &str, weaker: &[Source]) -> bool {
    let own = weaker.iter().take_while(|source| source.in_project()).count();
    weaker.iter().take(own + 1).any(|source| match source.load(name) {
        Ok((shadowed, _)) => !shadowed.can_write(),
        Err(_) => !source.in_project(),
    })
}

/// The user will paste the command, and the project chose the name.
fn shell_word(name: &str) -> String {
    if name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        return name.to_owned();
    }
    format!("'{}'", name.replace('\'', r"'\''"))
}
