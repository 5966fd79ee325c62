//! Syntax colours. The grammars load with the first block of code.

use std::cell::RefCell;
use std::sync::LazyLock;

use syntect::highlighting::{HighlightIterator, HighlightState, Highlighter, Theme};
use syntect::parsing::{ParseState, ScopeStack, SyntaxSet};
use two_face::theme::EmbeddedThemeName;

use super::style::{DIM, PLAIN, Style, palette};
use super::{Line, span, styled};

/// Grammars are regular expressions, which minified text can keep busy for seconds.
const LONGEST_LINE: usize = 500;
const MOST_LINES: usize = 2_000;
const BLOCKS_KEPT: usize = 16;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
static THEME: LazyLock<Theme> =
    LazyLock::new(|| two_face::theme::extra().get(EmbeddedThemeName::Ansi).clone());

thread_local! {
    /// A block that streams in is drawn again and again, and only its new lines need parsing.
    static RECENT: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) };
}

struct Block {
    language: String,
    source: String,
    lines: Vec<Line>,
    state: (ParseState, HighlightState),
}

/// One line for each line of `source`, unwrapped.
pub fn code(source: &str, language: &str) -> Vec<Line> {
    let known = Some(language).filter(|language| !language.is_empty());
    let Some(syntax) = known.and_then(|language| SYNTAXES.find_syntax_by_token(language)) else {
        return source.lines().map(|text| styled(text, PLAIN)).collect();
    };
    let colours = Highlighter::new(&THEME);
    RECENT.with_borrow_mut(|recent| {
        let begun = |block: &Block| block.language == language && source.starts_with(&block.source);
        let mut block = match recent.iter().rposition(begun) {
            Some(place) => recent.remove(place),
            None => Block {
                language: language.into(),
                source: String::new(),
                lines: Vec::new(),
                state: (ParseState::new(syntax), HighlightState::new(&colours, ScopeStack::new())),
            },
        };
        let mut unfinished = None;
        for text in source[block.source.len()..].split_inclusive('\n') {
            if block.lines.len() >= MOST_LINES || text.len() > LONGEST_LINE {
                block.lines.push(styled(text.trim_end_matches(['\r', '\n']), PLAIN));
            } else if text.ends_with('\n') {
                block.lines.push(colour(text, &mut block.state, &colours));
            } else {
                block.lines.push(colour(text, &mut block.state.clone(), &colours));
            }
            if text.ends_with('\n') {
                block.source += text;
            } else {
                unfinished = block.lines.pop();
            }
        }
        let lines = block.lines.iter().cloned().chain(unfinished).collect();
        recent.drain(..recent.len().saturating_sub(BLOCKS_KEPT));
        recent.push(block);
        lines
    })
}

fn colour(text: &str, state: &mut (ParseState, HighlightState), colours: &Highlighter) -> Line {
    let changes = state.0.parse_line(text, &SYNTAXES).unwrap_or_default();
    HighlightIterator::new(&mut state.1, &changes, text, colours)
        .map(|(look, piece)| span(piece.trim_end_matches(['\r', '\n']), style(look.foreground)))
        .collect()
}

/// The theme gives an index into the terminal's palette as red, with an alpha of zero.
fn style(colour: syntect::highlighting::Color) -> Style {
    match (colour.a, colour.r) {
        (0, index @ 1..=6) => palette(index),
        (0, 8) => DIM,
        _ => PLAIN,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_keeps_its_colour_on_a_line_that_comes_later() {
        let first = code("let s = \"one\ntw", "rust");
        let both = code("let s = \"one\ntwo\";\n", "rust");
        let string = first[0].spans.last().unwrap().style;
        assert_ne!(string, PLAIN);
        assert_eq!((both[1].spans[0].style, both[1].to_string()), (string, "two\";".into()));
    }
}
