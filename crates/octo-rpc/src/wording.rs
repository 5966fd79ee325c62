//! What both protocols say about agents and their questions.

use octo_protocol::{AgentRow, Answer, OpenQuestion, Question, Roster, text};

/// "agent_1 (explore: map the parser)".
pub fn name(row: &AgentRow) -> String {
    let about = format!("{}: {}", row.agent_type, row.label);
    format!("{} ({})", row.id, text::one_line(about.trim_end_matches([':', ' ']), 100))
}

/// "running: grep fn main · 3 calls · 1.2k tokens".
pub fn state(row: &AgentRow) -> String {
    let doing = match text::one_line(row.activity(), 200) {
        activity if activity.is_empty() => row.status.to_string(),
        activity => format!("{}: {activity}", row.status),
    };
    let calls = text::count(row.calls as usize, "call");
    format!("{doing} · {calls} · {} tokens", text::tokens(row.usage.total()))
}

/// Who wants what.
pub fn wish(roster: &Roster, open: &OpenQuestion) -> String {
    let child = roster.get(open.agent).filter(|row| !row.id.is_root());
    let who = child.map_or("octo".into(), name);
    format!("{who} wants to {}", text::harmless(&open.question.wish))
}

/// The label of [`Answer::Always`], if the question offers it.
pub fn always(question: &Question) -> Option<String> {
    let rule = question.rule.as_ref()?.to_string();
    Some(format!("Allow {} for the rest of the session", text::harmless(&rule)))
}

/// A refusal that no user gave.
pub fn unanswered(why: &str, question: &Question) -> Answer {
    Answer::Refuse(format!("{why}; starting octo with `{}` would allow it", question.flag))
}
