//! Some local servers put reasoning at the start of the content, between `<think>` tags.

use crate::wire::draft::Kind;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Default)]
enum Phase {
    #[default]
    Start,
    Thinking,
    /// The white space after the closing tag.
    Gap,
    Answer,
}

#[derive(Default)]
pub struct ThinkTags {
    phase: Phase,
    /// What may yet turn out to be a tag.
    held: String,
}

impl ThinkTags {
    pub fn feed(&mut self, delta: &str, emit: &mut impl FnMut(Kind, &str)) {
        match self.phase {
            Phase::Answer => emit(Kind::Text, delta),
            Phase::Gap if delta.trim_start().is_empty() => {}
            Phase::Gap => self.enter(Phase::Answer, delta.trim_start(), emit),
            Phase::Start => {
                let text = std::mem::take(&mut self.held) + delta;
                match text.trim_start().strip_prefix(OPEN) {
                    Some(rest) => self.enter(Phase::Thinking, rest, emit),
                    None if OPEN.starts_with(text.trim_start()) && text.len() < 64 => {
                        self.held = text
                    }
                    None => self.enter(Phase::Answer, &text, emit),
                }
            }
            Phase::Thinking => {
                let mut text = std::mem::take(&mut self.held) + delta;
                if let Some((thought, rest)) = text.split_once(CLOSE) {
                    emit(Kind::Reasoning, thought);
                    return self.enter(Phase::Gap, rest, emit);
                }
                if let Some(at) = text.rfind('<').filter(|at| CLOSE.starts_with(&text[*at..])) {
                    self.held = text.split_off(at);
                }
                emit(Kind::Reasoning, &text);
            }
        }
    }

    pub fn finish(&mut self, emit: &mut impl FnMut(Kind, &str)) {
        let kind = if matches!(self.phase, Phase::Thinking) { Kind::Reasoning } else { Kind::Text };
        emit(kind, &std::mem::take(&mut self.held));
    }

    fn enter(&mut self, phase: Phase, rest: &str, emit: &mut impl FnMut(Kind, &str)) {
        self.phase = phase;
        self.feed(rest, emit);
    }
}
