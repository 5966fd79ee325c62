//! What the model is shown of the agent types and skills, held to a fixed size.

use crate::text::one_line;
use crate::{AgentType, Skill};

const MAX_BYTES: usize = 16_000;
/// Room for the closing line that counts what was left out.
const CLOSING_BYTES: usize = 120;
/// Below this a description says nothing, and the name stands alone.
const MIN_DESCRIPTION_BYTES: usize = 16;

struct Row {
    label: String,
    description: String,
    keep_whole: bool,
}

/// One `- name: description` line for each type. Built-in types are never shortened or left out.
pub fn describe_types(types: &[AgentType]) -> String {
    let row = |agent: &AgentType| Row {
        label: format!("- {}{}", agent.name, if agent.read_only { " (read-only)" } else { "" }),
        description: one_line(&agent.description),
        keep_whole: agent.source.is_none(),
    };
    describe(&types.iter().map(row).collect::<Vec<_>>())
}

/// One `- name: description` line for each skill.
pub fn describe_skills(skills: &[Skill]) -> String {
    let row = |skill: &Skill| Row {
        label: format!("- {}", skill.name),
        description: one_line(&skill.description),
        keep_whole: false,
    };
    describe(&skills.iter().map(row).collect::<Vec<_>>())
}

/// Shortens the longest descriptions first. Rows are left out only when bare names don't fit.
fn describe(rows: &[Row]) -> String {
    let size = |cap: usize| rows.iter().map(|row| row.size(cap)).sum::<usize>();
    let longest = rows.iter().map(|row| row.description.len()).max().unwrap_or(0);
    let longest = longest.clamp(MIN_DESCRIPTION_BYTES, MAX_BYTES);
    let caps: Vec<usize> = (MIN_DESCRIPTION_BYTES..=longest).collect();
    let cap = caps[..caps.partition_point(|&cap| size(cap) <= MAX_BYTES)].last().map_or(0, |c| *c);
    let mut room = MAX_BYTES;
    if size(cap) > MAX_BYTES {
        let whole: usize = rows.iter().filter(|row| row.keep_whole).map(|row| row.size(cap)).sum();
        room = room.saturating_sub(whole + CLOSING_BYTES);
    }
    let mut lines = Vec::new();
    for row in rows {
        if !row.keep_whole {
            let Some(left) = room.checked_sub(row.size(cap)) else { continue };
            room = left;
        }
        lines.push(row.parts(cap).concat());
    }
    if lines.len() < rows.len() {
        let left_out = rows.len() - lines.len();
        lines.push(format!("({left_out} more are not shown; each can still be used by its name.)"));
    }
    lines.join("\n")
}

impl Row {
    /// The pieces of the line, with a description of at most `cap` bytes.
    fn parts(&self, cap: usize) -> [&str; 4] {
        const CUT: &str = "…";
        if self.keep_whole || self.description.len() <= cap {
            [&self.label, ": ", &self.description, ""]
        } else if cap < MIN_DESCRIPTION_BYTES {
            [&self.label, "", "", ""]
        } else {
            let end = self.description.floor_char_boundary(cap - CUT.len());
            [&self.label, ": ", &self.description[..end], CUT]
        }
    }

    fn size(&self, cap: usize) -> usize {
        self.parts(cap).iter().map(|part| part.len()).sum::<usize>() + 1
    }
}
