//! Workflows, each with its agents by phase.

use std::collections::{BTreeMap, HashMap};

use octo_protocol::{AgentId, AgentRow, Entry, Record, Roster, Usage};

/// Every phase that each workflow has entered, in order. A roster knows only the current one.
#[derive(Default)]
pub struct Phases(HashMap<AgentId, Vec<String>>);

pub struct Run<'a> {
    pub row: &'a AgentRow,
    pub stages: Vec<Stage<'a>>,
}

pub struct Stage<'a> {
    /// `None` for the agents started before any phase.
    pub title: Option<&'a str>,
    pub agents: Vec<&'a AgentRow>,
}

impl Phases {
    /// `roster` has had the entry already.
    pub fn apply(&mut self, entry: &Entry, roster: &Roster) {
        if let Record::Phase { .. } = entry.record
            && let Some(title) = roster.get(entry.agent).and_then(|row| row.phase.as_ref())
        {
            let titles = self.0.entry(entry.agent).or_default();
            if !titles.contains(title) {
                titles.push(title.clone());
            }
        }
    }

    /// Oldest first.
    pub fn runs<'a>(&'a self, roster: &'a Roster) -> Vec<Run<'a>> {
        let mut served = BTreeMap::<_, Vec<_>>::new();
        for row in roster.children() {
            served.entry((row.workflow, row.phase.as_deref())).or_default().push(row);
        }
        let workflows = roster.children().iter().filter(|row| row.is_workflow);
        let runs = workflows.map(|row| {
            let titles = self.0.get(&row.id).into_iter().flatten().map(|it| Some(it.as_str()));
            let stages = [None].into_iter().chain(titles).filter_map(|title| {
                let agents = served.remove(&(Some(row.id), title)).unwrap_or_default();
                (title.is_some() || !agents.is_empty()).then_some(Stage { title, agents })
            });
            Run { row, stages: stages.collect() }
        });
        runs.collect()
    }
}

impl<'a> Run<'a> {
    pub fn agents(&self) -> impl Iterator<Item = &'a AgentRow> {
        self.stages.iter().flat_map(|stage| stage.agents.iter().copied())
    }

    /// A script spends nothing itself.
    pub fn usage(&self) -> Usage {
        let mut usage = self.row.usage;
        self.agents().for_each(|row| usage += row.usage);
        usage
    }
}

/// A child that is no workflow, and serves none.
pub fn is_loose(row: &AgentRow) -> bool {
    !row.is_workflow && row.workflow.is_none()
}
