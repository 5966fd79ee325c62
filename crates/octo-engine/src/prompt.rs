//! Everything octo itself says to a model. The longer texts are in `prompts/`.

use octo_catalog::{AgentType, Problem, describe_skills, describe_types};
use octo_protocol::{Limit, Power, Prefix};

use crate::delegation;
use crate::hub::Hub;

const ROOT: &str = include_str!("../prompts/root.md");
const CHILD: &str = include_str!("../prompts/child.md");
const SUMMARISE: &str = include_str!("../prompts/summarise.md");

pub const GO_ON: &str = "Your last turn stopped before it was done. Go on from there.";
pub const TEXT_WAS_CUT: &str = "The output limit cut your reply. Continue from the exact character where it stopped, with no preamble or repetition.";
pub const CALL_WAS_CUT: &str = "The output limit cut your last tool call, so it did not run. Make it again, in smaller pieces if it is large.";
pub const SUBMIT_REMINDER: &str = "Your work counts only once you call submit_result. Call it now.";
pub const LOOP_WARNING: &str = "You have now made the same call with the same result three times. \
    Try another way, or stop and say what blocks you. If it goes on, octo will stop you.";
pub const OUTCOME_UNKNOWN: &str = "Unknown outcome: octo was stopped while this call was under way. \
    It may have run in part or in full, so check before you repeat it.";
pub const NOT_RUN_INTERRUPTED: &str = "Not run: the turn was interrupted before this call.";
pub const CUT_BY_BRANCH: &str = "Interrupted: the user branched the conversation before this call had a result. \
    It may have run in the other branch, which shares these files.";
pub const NOT_RUN_AT_LIMIT: &str = "Not run: a limit was reached.";
pub const NO_SUMMARY: &str = "the history no longer fits the model's window, and the model gave no summary of it. \
    Use a model with a larger window";

/// Marks text as octo's and not the user's. Stored histories are rebuilt with this, so a change
/// here costs each of them its cache and its signed reasoning.
pub fn notice(text: &str) -> String {
    format!("<octo-notice>\n{}\n</octo-notice>", text.replace("</octo-notice", "<\\/octo-notice"))
}

pub fn sum_up(limit: Limit) -> String {
    format!(
        "You are being stopped by {limit}. Call no more tools. Say now what you found and did, and what is left."
    )
}

pub fn summarise(bytes: usize) -> String {
    let words = (bytes / 8).clamp(50, 3_000);
    format!("{} Keep it under {words} words.", SUMMARISE.trim_end())
}

pub fn summarise_piece(summary: &str, piece: &str) -> String {
    let so_far = if summary.is_empty() {
        String::new()
    } else {
        format!("Your summary so far:\n{summary}\n\n")
    };
    format!(
        "{so_far}The next part of the conversation:\n{piece}\n\nWrite the summary of everything up to here."
    )
}

/// What stands for an agent's older history.
pub fn compacted(prompts: &[&str], summary: &str, roster: Option<&str>) -> String {
    let roster = roster
        .map(|roster| format!("\n\nYour sub-agents and commands:\n{roster}"))
        .unwrap_or_default();
    let summary = format!(
        "Above are the messages that you were sent, oldest first. Your work on them was summarised to save room:\n\n{summary}{roster}"
    );
    format!("{}\n\n{}", prompts.join("\n\n---\n\n"), notice(&summary))
}

/// With what the user should know about the files that went into it.
pub fn root_prefix(hub: &Hub, types: &[AgentType], power: &Power) -> (Prefix, Vec<String>) {
    let opening = format!("{ROOT}\n# Agent types\n{}", describe_types(types).trim_end());
    let (system, warnings) = system_prompt(hub, opening, power, false);
    let tools = [delegation::specs(), &hub.workspace.specs(power, true)].concat();
    (Prefix { system, tools }, warnings)
}

pub fn child_prefix(hub: &Hub, kind: &AgentType, power: &Power) -> (Prefix, Vec<String>) {
    let (system, warnings) =
        system_prompt(hub, format!("{CHILD}\n{}", kind.persona.trim()), power, kind.lean);
    (Prefix { system, tools: hub.workspace.specs(power, false) }, warnings)
}

fn system_prompt(hub: &Hub, opening: String, power: &Power, lean: bool) -> (String, Vec<String>) {
    let (places, bounds) = (&hub.settings.places, hub.workspace.describe(power));
    let (cwd, system, today) = (places.cwd.display(), std::env::consts::OS, &hub.today);
    let project = if places.project == places.cwd {
        String::new()
    } else {
        format!(", in the project {}", places.project.display())
    };
    // Siblings' worktrees differ, and their prompts must not, so a notice gives the path.
    let whose = if power.isolated { "your own worktree of " } else { "" };
    let mut sections = vec![
        opening,
        format!(
            "# Environment\nWorking directory: {whose}{cwd}{project} ({system}). Date: {today}. {bounds}"
        ),
    ];
    let (instructions, mut problems) = hub.catalog.instructions();
    sections.extend(instructions.map(|file| format!("# Project instructions\n{}", file.text)));
    if !lean {
        let ((skills, skill_problems), (memory, memory_problems)) =
            (hub.catalog.skills(), hub.catalog.memory());
        problems.extend(
            skill_problems.into_iter().filter(|problem| problem.unusable).chain(memory_problems),
        );
        if !skills.is_empty() && power.allowed.iter().any(|grant| grant.tool == "skill") {
            let skills = describe_skills(&skills);
            sections.push(format!(
                "# Skills\nWhen one fits the task, load it with `skill` first.\n{skills}"
            ));
        }
        sections.extend(
            (!memory.trim().is_empty())
                .then(|| format!("# Memory\nNotes from earlier sessions:\n{memory}")),
        );
    }
    let system = sections.iter().map(|section| section.trim()).collect::<Vec<_>>().join("\n\n");
    (hub.workspace.redact(&system).into_owned(), problems.iter().map(Problem::to_string).collect())
}
