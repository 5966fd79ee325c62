//! Agent types: which file defines a name, and what it comes to.

mod create;
mod definition;
mod files;
mod keys;
mod misplaced;
mod permission;
mod tool_list;
mod trust;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use self::files::Source;
use crate::{Catalog, LookupError, Problem, ToolGrant};

const KIND: &str = "agent type";

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct AgentType {
    pub name: String,
    /// One line.
    pub description: String,
    pub persona: String,
    /// `None` for a built-in type.
    pub source: Option<PathBuf>,
    pub read_only: bool,
    /// Gets neither the skills manifest nor memory. The built-in `explore` only.
    pub lean: bool,
    /// `None` for all that a child may have.
    pub tools: Option<Vec<ToolGrant>>,
    pub disallowed_tools: Vec<ToolGrant>,
    /// `None` to inherit. A family alias such as `sonnet` is left as written.
    pub model: Option<String>,
    pub provider: Option<String>,
    pub max_turns: Option<u32>,
    pub token_budget: Option<u64>,
    pub isolation: Option<Isolation>,
    pub warnings: Vec<String>,
    /// Some power that the project's file asks for is withheld until the user trusts the file.
    pub awaits_trust: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    Worktree,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Listing {
    /// The usable types, by name. Each carries its own warnings.
    pub types: Vec<AgentType>,
    pub problems: Vec<Problem>,
}

impl Catalog {
    /// The type of that name. An unusable file never falls back to a weaker one.
    pub fn find(&self, name: &str) -> Result<AgentType, LookupError> {
        let (strongest, weaker) = self.sources(name)?;
        self.resolve(name, &strongest, &weaker).map_err(|problem| unusable(name, problem))
    }

    /// Every name that has a file, usable or not, sorted. No file is opened.
    pub fn names(&self) -> Vec<String> {
        files::index(&self.places, &mut Vec::new()).into_keys().collect()
    }

    pub fn list(&self) -> Listing {
        let mut listing = Listing::default();
        for (name, sources) in files::index(&self.places, &mut listing.problems) {
            let Some((strongest, weaker)) = sources.split_first() else { continue };
            match self.resolve(&name, strongest, weaker) {
                Ok(agent) => listing.types.push(agent),
                Err(problem) => listing.problems.push(problem),
            }
            listing.problems.extend(weaker.iter().filter_map(|source| source.load(&name).err()));
        }
        listing
    }

    /// The definition of `name` that holds, and those that it shadows.
    fn sources(&self, name: &str) -> Result<(Source, Vec<Source>), LookupError> {
        let mut index = files::index(&self.places, &mut Vec::new());
        let mut sources = index.remove(name).into_iter().flatten();
        let strongest = sources.next().ok_or_else(|| LookupError::Unknown {
            kind: KIND,
            name: name.chars().take(100).collect(),
            known: index.into_keys().collect(),
        })?;
        Ok((strongest, sources.collect()))
    }

    fn resolve(
        &self,
        name: &str,
        source: &Source,
        weaker: &[Source],
    ) -> Result<AgentType, Problem> {
        let (mut agent, text) = source.load(name)?;
        if source.in_project() {
            self.withhold_until_trusted(&mut agent, &text, weaker);
        }
        Ok(agent)
    }
}

fn unusable(name: &str, problem: Problem) -> LookupError {
    LookupError::Unusable { kind: KIND, name: name.to_owned(), problem }
}
