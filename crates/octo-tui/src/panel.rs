//! The agent panel: a live row for each child.

use octo_protocol::{AgentId, AgentRow, Roster, Status, Usage, text};

use crate::family;
use crate::render::style::{self, ACCENT, BAD, BOLD, CODE, DIM, GOOD, PLAIN, Style, WARN};
use crate::render::{Line, Span, line, rule, span, styled, wrap};
use crate::terminal::Size;

/// From this width on, one line holds all there is to say of a child.
const WIDE: usize = 130;
/// A shorter silence is no news.
const IDLE_MS: u64 = 5_000;

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Id,
    Type,
    Label,
    Status,
    Background,
    /// The one in which a workflow started the child.
    Phase,
    Model,
    Activity,
    /// The activity of a running child, and else its status.
    Brief,
    Time,
    Tokens,
    Cost,
}

use Column::{Activity, Background, Brief, Cost, Id, Label, Model, Phase, Time, Tokens, Type};

const ALL: &[Column] =
    &[Id, Type, Label, Column::Status, Background, Phase, Model, Time, Tokens, Cost, Activity];
const FIRST_OF_TWO: &[Column] = &[Id, Type, Label, Column::Status, Background, Time, Tokens, Cost];
const DENSE: &[Column] = &[Id, Type, Label, Background, Brief, Time, Tokens, Cost];

pub struct Panel<'a> {
    pub roster: &'a Roster,
    pub now_ms: u64,
}

impl Panel<'_> {
    /// With a selection, a window on all children. Without, those at work and those that ended
    /// beside them, since `since_ms`.
    pub fn rows(&self, selected: Option<AgentId>, since_ms: u64, size: Size) -> Vec<Line> {
        let all = family::in_order(self.roster);
        if selected.is_none() && !all.iter().any(|child| child.status.is_active()) {
            return Vec::new();
        }
        let recent = |child: &&AgentRow| child.status.is_active() || child.active_at_ms >= since_ms;
        let mut shown: Vec<_> =
            all.into_iter().filter(|child| selected.is_some() || recent(child)).collect();
        let mut rows = vec![rule(self.title(&shown), DIM, size.width)];
        let (count, room) = (shown.len(), size.height.saturating_sub(1).max(1));
        let columns = match size.width {
            WIDE.. => ALL,
            _ if 2 * count <= room => FIRST_OF_TWO,
            _ => DENSE,
        };
        let place = shown.iter().position(|child| Some(child.id) == selected);
        let room = room.saturating_sub(usize::from(columns == DENSE && place.is_some()));
        let most = if count > room { room.saturating_sub(1).max(1) } else { count };
        if let Some(place) = place {
            shown.drain(..place.saturating_sub(most / 2).min(count - most));
        } else if count > most {
            shown.sort_by_key(|child| {
                (
                    !self.asks(child),
                    child.status != Status::Running,
                    !child.is_workflow,
                    !child.status.is_active(),
                )
            });
        }
        shown.truncate(most);
        shown.sort_by_key(|child| family::rank(child));

        for (child, row) in shown.iter().zip(self.table(&shown, columns, selected, size.width)) {
            rows.push(row);
            let has_news = !self.activity(child).content.is_empty();
            if (columns == FIRST_OF_TWO && has_news)
                || (columns != ALL && selected == Some(child.id))
            {
                let mark = if child.workflow.is_some() { "       └ " } else { "    └ " };
                rows.push(line([span(mark, DIM)].into_iter().chain(self.second_line(child))));
            }
        }
        rows.extend((count > most).then(|| styled(format!("    … {} more", count - most), DIM)));
        rows
    }

    /// One agent on two lines, to head its transcript.
    pub fn heading(&self, agent: &AgentRow, width: usize) -> Vec<Line> {
        let mut rows = self.table(&[agent], FIRST_OF_TWO, None, width);
        rows.push(rule(self.second_line(agent), DIM, width));
        rows
    }

    fn second_line(&self, child: &AgentRow) -> Vec<Span> {
        let parts = [self.cell(child, Phase), self.cell(child, Model), self.activity(child)];
        let parts = parts.into_iter().filter(|part| !part.content.is_empty());
        parts.flat_map(|part| [span(" · ", DIM), part]).skip(1).collect()
    }

    fn title(&self, children: &[&AgentRow]) -> Vec<Span> {
        use Status::*;
        let mut title = vec![span("Agents", BOLD)];
        let workflows = children.iter().filter(|child| child.is_workflow).count();
        if workflows > 0 {
            title.extend([span(" · ", DIM), span(text::count(workflows, "workflow"), PLAIN)]);
        }
        for status in [Running, Queued, Failed, Incomplete, Interrupted, Killed, Completed] {
            let count = children
                .iter()
                .filter(|child| !child.is_workflow && child.status == status)
                .count();
            if count > 0 {
                title.extend([
                    span(" · ", DIM),
                    span(format!("{count} {status}"), self.look(status).1),
                ]);
            }
        }
        title
    }

    fn table(
        &self,
        children: &[&AgentRow],
        columns: &[Column],
        selected: Option<AgentId>,
        width: usize,
    ) -> Vec<Line> {
        let cells = |column| children.iter().map(move |child| Line::from(self.cell(child, column)));
        let widest = |column| cells(column).map(|cell| cell.width()).max().unwrap_or(0);
        let gap = if columns != DENSE { 2 } else { 1 };
        let gives_way = |column| matches!(column, Type | Label | Phase | Model | Activity | Brief);
        // Columns whose text keeps changing get a steady width, so that the others stay put.
        let wanted = |&column: &Column| match column {
            Activity | Brief => (column, width),
            Time | Tokens | Cost => (column, widest(column).max(6)),
            Column::Status => (column, widest(column).max(9)),
            _ => (column, widest(column)),
        };
        let mut sized: Vec<_> =
            columns.iter().map(wanted).filter(|(_, width)| *width > 0).collect();
        let fixed =
            sized.iter().map(|&(column, width)| gap + if gives_way(column) { 0 } else { width });
        let room = width.saturating_sub(3 + fixed.sum::<usize>());
        let mut soft: Vec<_> = sized.iter_mut().filter(|(column, _)| gives_way(*column)).collect();
        let mut widths: Vec<usize> = soft.iter().map(|(_, width)| *width).collect();
        wrap::squeeze(&mut widths, room);
        soft.iter_mut().zip(widths).for_each(|(column, width)| column.1 = width);

        let row = |child: &&AgentRow| {
            let (mark, emphasis) = style::choice(selected == Some(child.id));
            let (glyph, look) =
                if self.asks(child) { ("?", WARN.bold()) } else { self.look(child.status) };
            let mut row = line([span(mark, emphasis), span(glyph, look)]);
            for &(column, width) in &sized {
                let cell = self.cell(child, column).patch_style(if matches!(column, Id | Label) {
                    emphasis
                } else {
                    PLAIN
                });
                row.push_span(" ".repeat(gap));
                row.extend(wrap::cell(&cell.into(), width, matches!(column, Time | Tokens | Cost)));
            }
            row
        };
        children.iter().map(row).collect()
    }

    fn cell(&self, child: &AgentRow, column: Column) -> Span {
        match column {
            Id if child.workflow.is_some() => span(format!("  {}", child.id), PLAIN),
            Id => span(child.id.to_string(), PLAIN),
            Type => span(&*child.agent_type, CODE),
            Label => span(&child.label, PLAIN),
            Brief if child.status == Status::Running => self.activity(child),
            Brief => span(child.status_with_cause(), self.look(child.status).1),
            Column::Status => span(child.status.to_string(), self.look(child.status).1),
            Background if family::leader(self.roster, child).background => span("bg", DIM),
            Background => span("", DIM),
            Phase | Model if child.is_workflow => span("", DIM),
            Phase => span(child.phase.clone().unwrap_or_default(), DIM),
            Model => span(&child.model.model, DIM),
            Activity => self.activity(child),
            Time => span(text::duration(child.elapsed_ms(self.now_ms)), DIM),
            Tokens => span(text::tokens(self.usage(child).total()), DIM),
            Cost => span(text::cost(&self.usage(child)), DIM),
        }
    }

    /// A workflow's is that of its agents.
    fn usage(&self, child: &AgentRow) -> Usage {
        let mut usage = child.usage;
        if child.is_workflow {
            let agents = self.roster.children().iter().filter(|it| it.workflow == Some(child.id));
            agents.for_each(|agent| usage += agent.usage);
        }
        usage
    }

    fn activity(&self, child: &AgentRow) -> Span {
        let idle = self.now_ms.saturating_sub(child.active_at_ms);
        if self.asks(child) {
            span("waits for your answer", WARN)
        } else if child.is_workflow && child.status == Status::Running {
            span(child.activity(), ACCENT)
        } else if let (Status::Completed, Some(totals)) = (child.status, text::unapplied(child)) {
            span(format!("not applied: {totals}"), WARN)
        } else if child.status == Status::Running && idle >= IDLE_MS {
            span(format!("idle {} · {}", seconds(idle), child.activity()), DIM)
        } else {
            span(child.activity(), DIM)
        }
    }

    fn asks(&self, child: &AgentRow) -> bool {
        self.roster.questions.iter().any(|question| question.agent == child.id)
    }

    fn look(&self, status: Status) -> (&'static str, Style) {
        match status {
            Status::Queued => ("○", DIM),
            Status::Running => (style::spinner(self.now_ms), ACCENT),
            Status::Completed => ("✓", GOOD),
            Status::Incomplete | Status::Interrupted => ("!", WARN),
            Status::Failed | Status::Killed => ("✗", BAD),
        }
    }
}

/// A duration with no tenths.
pub fn seconds(ms: u64) -> String {
    if ms < 10_000 { format!("{}s", ms / 1000) } else { text::duration(ms) }
}
