//! Styled lines as bytes. All text reaches the terminal through here, and is made harmless here.

use octo_protocol::text::harmless;
use ratatui_core::style::{Color, Modifier, Style};

use crate::render::Line;

const MODIFIERS: [(Modifier, u8); 6] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::REVERSED, 7),
    (Modifier::CROSSED_OUT, 9),
];

pub fn encode(line: &Line, colour: bool) -> String {
    let (mut bytes, mut current) = (String::new(), String::new());
    for span in &line.spans {
        let wanted = attributes(line.style.patch(span.style), colour);
        if wanted != current {
            bytes += &format!("\x1b[0{wanted}m");
            current = wanted;
        }
        bytes += &harmless(&span.content).replace('\n', " ");
    }
    if !current.is_empty() {
        bytes += "\x1b[0m";
    }
    bytes
}

fn attributes(style: Style, colour: bool) -> String {
    let modifiers = MODIFIERS.iter().filter(|(modifier, _)| style.add_modifier.contains(*modifier));
    let foreground = match style.fg {
        Some(Color::Indexed(index @ ..8)) if colour => Some(30 + index),
        _ => None,
    };
    modifiers.map(|(_, code)| *code).chain(foreground).map(|code| format!(";{code}")).collect()
}
