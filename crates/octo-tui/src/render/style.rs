//! The palette. It names only the terminal's own colours, and no background, so it suits any theme.

use ratatui_core::style::Color;
pub use ratatui_core::style::Style;

pub const PLAIN: Style = Style::new();
pub const DIM: Style = PLAIN.dim();
pub const BOLD: Style = PLAIN.bold();
pub const BAD: Style = palette(1);
pub const GOOD: Style = palette(2);
pub const WARN: Style = palette(3);
pub const ACCENT: Style = palette(5);
pub const CODE: Style = palette(6);

pub const fn palette(index: u8) -> Style {
    PLAIN.fg(Color::Indexed(index))
}

/// How long each frame of the spinner shows.
pub const TICK_MS: u64 = 125;

pub fn spinner(now_ms: u64) -> &'static str {
    const FRAMES: [&str; 8] = ["⠋", "⠙", "⠹", "⠸", "⠴", "⠦", "⠧", "⠏"];
    FRAMES[(now_ms / TICK_MS % 8) as usize]
}

/// The mark and style of a row in a list that the arrow keys move through.
pub fn choice(selected: bool) -> (&'static str, Style) {
    if selected { ("❯ ", ACCENT.bold()) } else { ("  ", PLAIN) }
}
