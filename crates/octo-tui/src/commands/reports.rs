//! What `/help`, `/agents`, `/worktrees` and `/cost` print.

use octo_catalog::Catalog;
use octo_protocol::{Roster, Usage, text};
use pulldown_cmark::Alignment::{Left, Right};

use super::COMMANDS;
use crate::family;
use crate::render::style::{BOLD, CODE, DIM, PLAIN, Style};
use crate::render::table::Table;
use crate::render::{Line, item, styled};

const KEYS: &[(&str, &str)] = &[
    ("enter", "Send. During a turn, the message steers it"),
    ("ctrl+j, \\ enter", "New line; shift+enter too, where the terminal tells it apart"),
    ("↑ ↓", "Earlier messages"),
    ("@", "Complete a path"),
    ("↓, ctrl+t", "Select a sub-agent; enter then watches it"),
    ("ctrl+b, alt+b", "Move the watched sub-agent to the background, or else all"),
    ("ctrl+x twice", "Kill the watched or selected sub-agent or workflow"),
    ("esc", "Leave a view; else interrupt the foreground work"),
    ("ctrl+o", "The whole transcript, with each call in full"),
    ("ctrl+c", "Clear the draft; else interrupt; twice, quit"),
];

fn table<const N: usize>(
    heads: [&str; N],
    figures: usize,
    rows: impl IntoIterator<Item = [(String, Style); N]>,
    width: usize,
) -> Vec<Line> {
    let mut table =
        Table::new((0..N).map(|column| if column + figures < N { Left } else { Right }).collect());
    let cells =
        heads.map(|head| (head.to_owned(), BOLD)).into_iter().chain(rows.into_iter().flatten());
    cells.for_each(|(text, style)| table.add_cell(styled(text, style)));
    table.rows(width)
}

pub fn help(width: usize) -> Vec<Line> {
    let row = |name: String, does: &str| [(name, CODE), (does.into(), PLAIN)];
    let keys = KEYS.iter().map(|(key, does)| row(key.to_string(), does));
    let commands =
        COMMANDS.iter().map(|(name, arguments, does)| row(format!("{name} {arguments}"), does));
    [table(["Key", "Does"], 0, keys, width), table(["Command", "Does"], 0, commands, width)]
        .join(&Line::default())
}

pub fn agent_types(catalog: &Catalog, width: usize) -> Vec<Line> {
    let listing = catalog.list();
    let rows = listing.types.iter().map(|kind| {
        let origin = match &kind.source {
            None => "built in",
            Some(path) if path.starts_with(&catalog.places().project) => "project",
            Some(_) => "user",
        };
        let traits = [Some(origin), kind.read_only.then_some("read-only"), kind.model.as_deref()];
        let traits = traits.into_iter().flatten().collect::<Vec<_>>().join(", ");
        [(kind.name.clone(), CODE), (traits, DIM), (text::one_line(&kind.description, 160), PLAIN)]
    });
    let warnings = listing
        .types
        .iter()
        .flat_map(|kind| kind.warnings.iter().map(|warning| format!("{}: {warning}", kind.name)));
    let problems = listing
        .problems
        .iter()
        .map(|problem| format!("{}{problem}", if problem.unusable { "unusable: " } else { "" }));
    let mut lines = table(["Type", "Kind", "For"], 0, rows, width);
    lines.extend(warnings.chain(problems).flat_map(|text| item::problem(&text, width)));
    lines
}

pub fn worktrees(roster: &Roster, width: usize) -> Vec<Line> {
    let rows = family::unapplied(roster).map(|(child, totals)| {
        [
            (child.id.to_string(), CODE),
            (child.label.clone(), PLAIN),
            (child.status.to_string(), DIM),
            (totals.into(), PLAIN),
        ]
    });
    table(["Agent", "Task", "Status", "Not applied"], 0, rows, width)
}

pub fn cost(roster: &Roster, width: usize) -> Vec<Line> {
    let row = |who: String, model: &str, usage: &Usage, style| {
        [
            who,
            model.into(),
            text::tokens(usage.sent()),
            text::cache_share(usage),
            text::tokens(usage.output_tokens),
            text::cost(usage),
        ]
        .map(|text| (text, style))
    };
    let agents = roster.everyone().iter();
    let agents = agents.filter(|agent| !agent.is_workflow).map(|agent| {
        let who = if agent.id.is_root() {
            "main agent".into()
        } else {
            format!("{} {}", agent.id, agent.agent_type)
        };
        row(who, &agent.model.model, &agent.usage, PLAIN)
    });
    let total = row("total".into(), "", &roster.usage, BOLD);
    table(["Agent", "Model", "In", "Cached", "Out", "Cost"], 4, agents.chain([total]), width)
}
