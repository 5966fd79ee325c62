//! Everything octo itself says to a model. The longer texts are in `prompts/`.

use octo_catalog::{AgentType, Problem, describe_skills, describe_types};
use octo_protocol::{AgentId, Limit, Power, Prefix, Profile, Record};

use crate::delegation;
use crate::hub::{Change, Hub};

const ROOT: &str = include_str!("../prompts/root.md");
const CHILD: &str = include_str!("../prompts/child.md");
const SUMMARISE: &str = include_str!("../prompts/summarise.md");

pub const GO_ON: &str = "Your last turn stopped before it was done. Go on from there.";
pub const TEXT_WAS_CUT: &str = "The output limit cut your reply. Continue from the exact character where it stopped, with no preamble or repetition.";
pub const CALL_WAS_CUT: &str = "The output limit cut your last tool call, so it did not run. Make it again, in smaller pieces if it is large.";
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

/// The makings of a session's root, gathered from files before the session is locked.
pub struct RootBrief {
    power: Power,
    prefix: Prefix,
    types: Vec<String>,
    warnings: Vec<String>,
}

impl RootBrief {
    pub fn gather(hub: &Hub) -> Self {
        let (power, listing) = (hub.workspace.root_power(), hub.catalog.list());
        let opening =
            format!("{ROOT}\n# Agent types\n{}", describe_types(&listing.types).trim_end());
        let (system, mut warnings) = system_prompt(hub, opening, &power, false);
        warnings.extend(
            listing.problems.iter().filter(|problem| problem.unusable).map(Problem::to_string),
        );
        let tools = [delegation::specs(), &hub.workspace.specs(&power, true)].concat();
        let types = listing.types.into_iter().map(|kind| kind.name).collect();
        Self { power, prefix: Prefix { system, tools }, types, warnings }
    }

    /// Does nothing if another message got there first.
    pub fn create(self, change: &mut Change<'_>) {
        if change.state.ledger.roster.root().is_some() {
            return;
        }
        let profile = Profile {
            agent_type: "root".into(),
            label: String::new(),
            model: change.state.first_model.clone(),
            prefix: change.store_prefix(&self.prefix),
            power: self.power,
            max_turns: None,
            token_budget: None,
        };
        change.append(AgentId::ROOT, Record::Created(profile));
        change.append(AgentId::ROOT, Record::TypesShown { names: self.types });
        change.warn(&self.warnings);
    }
}

/// With what the user should know about the files that went into it.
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
    let mut sections = vec![
        opening,
        format!(
            "# Environment\nWorking directory: {cwd}{project} ({system}). Date: {today}. {bounds}"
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
