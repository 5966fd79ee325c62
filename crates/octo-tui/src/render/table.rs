//! A table, whose cells wrap when it is too wide.

use pulldown_cmark::Alignment;

use crate::render::style::{DIM, PLAIN};
use crate::render::{Line, span, styled, wrap};

pub struct Table {
    alignments: Vec<Alignment>,
    /// Row after row. The parser gives every row the same number.
    cells: Vec<Line>,
}

impl Table {
    pub fn new(alignments: Vec<Alignment>) -> Self {
        Self { alignments, cells: Vec::new() }
    }

    pub fn add_cell(&mut self, cell: Line) {
        self.cells.push(wrap::fit(&cell, usize::MAX));
    }

    pub fn rows(&self, width: usize) -> Vec<Line> {
        let columns = self.alignments.len().max(1);
        let widest =
            |column| self.cells.iter().skip(column).step_by(columns).map(Line::width).max();
        let mut widths: Vec<usize> =
            (0..columns).map(|column| widest(column).unwrap_or(0)).collect();
        // A table with too many columns overflows, since squeezing it further would lose text.
        wrap::squeeze(&mut widths, width.saturating_sub(2 * (columns - 1)).max(4 * columns));
        let mut rows = Vec::new();
        for (place, cells) in self.cells.chunks(columns).enumerate() {
            rows.extend(self.row(cells, &widths));
            if place == 0 {
                let rules: Vec<String> = widths.iter().map(|width| "─".repeat(*width)).collect();
                rows.push(styled(rules.join("  "), DIM));
            }
        }
        rows
    }

    fn row(&self, cells: &[Line], widths: &[usize]) -> Vec<Line> {
        let wrapped: Vec<Vec<Line>> =
            cells.iter().zip(widths).map(|(cell, width)| wrap::words(cell, *width)).collect();
        let height = wrapped.iter().map(Vec::len).max().unwrap_or(0);
        let blank = Line::default();
        let row = |place: usize| {
            let columns = wrapped.iter().zip(widths).zip(&self.alignments);
            let cells = columns.map(|((parts, width), alignment)| {
                let part = parts.get(place).unwrap_or(&blank);
                wrap::cell(part, *width, *alignment == Alignment::Right)
            });
            let mut spans = cells.collect::<Vec<_>>().join(&span("  ", PLAIN));
            while spans.pop_if(|last| last.content.trim().is_empty()).is_some() {}
            spans.into()
        };
        (0..height).map(row).collect()
    }
}
