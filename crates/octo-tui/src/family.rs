//! How a session's children relate: to the workflows that started them, and to the project.

use octo_protocol::{AgentId, AgentRow, Roster, text};

/// Sorts by id, but with a workflow's agents right after it.
pub fn rank(child: &AgentRow) -> (AgentId, AgentId) {
    (child.workflow.unwrap_or(child.id), child.id)
}

pub fn in_order(roster: &Roster) -> Vec<&AgentRow> {
    let mut children: Vec<_> = roster.children().iter().collect();
    children.sort_by_key(|child| rank(child));
    children
}

/// The workflow at work that started this child, or else the child. Its place in the foreground
/// or background is the child's too.
pub fn leader<'a>(roster: &'a Roster, child: &'a AgentRow) -> &'a AgentRow {
    let workflow = child.workflow.and_then(|id| roster.get(id));
    workflow.filter(|workflow| workflow.status.is_active()).unwrap_or(child)
}

/// The children whose work is not applied, each with its totals.
pub fn unapplied(roster: &Roster) -> impl Iterator<Item = (&AgentRow, &str)> {
    roster.children().iter().filter_map(|child| Some((child, text::unapplied(child)?)))
}
