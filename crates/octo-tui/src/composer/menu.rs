//! Completions for what is being typed.

use crate::render::style::{self, DIM, PLAIN};
use crate::render::{Line, line, span, styled, wrap};
use crate::terminal::Size;

#[derive(Clone)]
pub struct Choice {
    pub label: String,
    pub detail: String,
    /// What replaces the typed text.
    pub text: String,
}

#[derive(Default)]
pub struct Menu {
    /// The text before the cursor that a choice replaces.
    pub typed: String,
    pub choices: Vec<Choice>,
    pub selected: usize,
}

impl Menu {
    pub fn step(&mut self, up: bool) {
        let count = self.choices.len().max(1);
        self.selected = (self.selected + if up { count - 1 } else { 1 }) % count;
    }

    pub fn rows(&self, most: Size) -> Vec<Line> {
        let widest = |text: fn(&Choice) -> &String| {
            self.choices.iter().map(|choice| styled(text(choice), PLAIN).width()).max().unwrap_or(0)
        };
        let mut widths = [widest(|choice| &choice.label), widest(|choice| &choice.detail)];
        wrap::squeeze(&mut widths, most.width.saturating_sub(4));
        let row = |(place, choice): (usize, &Choice)| {
            let (mark, look) = style::choice(place == self.selected);
            let mut row = line([span(mark, look)]);
            row.extend(wrap::cell(&styled(&choice.label, look), widths[0], false));
            row.push_span(span(format!("  {}", choice.detail), DIM));
            row
        };
        let first = (self.selected + 1).saturating_sub(most.height);
        self.choices.iter().enumerate().skip(first).take(most.height).map(row).collect()
    }
}
