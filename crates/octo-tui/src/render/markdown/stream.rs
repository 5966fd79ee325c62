//! A reply that is still arriving. What no later text can change is printed, and only the rest is
//! drawn again, so a reply may be far taller than the screen.

use pulldown_cmark::{Event, Tag};

use super::{lines, parser};
use crate::render::Line;

#[derive(Default)]
pub struct Stream {
    /// The source that has been printed, whole or as far as `code_rows`.
    printed: String,
    /// Where the open block or list item starts.
    start: usize,
    /// How many rows of the open block are printed, if it is code.
    code_rows: usize,
    /// Whether the open block goes on from the row above, with no gap.
    joined: bool,
}

/// The last block, or the last item of a list, in some source.
#[derive(Default)]
struct Last {
    start: usize,
    is_later_item: bool,
    is_code: bool,
}

impl Stream {
    /// Whether `source` agrees with what has been printed.
    pub fn leads_to(&self, source: &str) -> bool {
        source.starts_with(&self.printed)
    }

    /// Takes `source` off the front, if it was printed whole with more text after it.
    pub fn skip(&mut self, source: &str) -> bool {
        let passed = source.len() <= self.start && self.printed.starts_with(source);
        if passed {
            self.printed.drain(..source.len());
            self.start -= source.len();
        }
        passed
    }

    /// The lines that have become final. Each block comes with the blank line before it.
    pub fn advance(&mut self, source: &str, width: usize) -> Vec<Line> {
        let whole_lines = &source[..source.rfind('\n').map_or(0, |end| end + 1).max(self.start)];
        let last = last_block(&whole_lines[self.start..]);
        let mut done = Vec::new();
        if last.start > 0 {
            done = self.rest(&source[..self.start + last.start], width);
            (self.start, self.code_rows, self.joined) =
                (self.start + last.start, 0, last.is_later_item);
            self.printed += &source[self.printed.len().min(self.start)..self.start];
        }
        if last.is_code {
            let mut rows = self.rest(whole_lines, width);
            // The closing row.
            rows.pop();
            self.code_rows += rows.len();
            self.printed += &whole_lines[self.printed.len()..];
            done.extend(rows);
        }
        done
    }

    /// The lines of `source` that are not yet printed.
    pub fn rest(&self, source: &str, width: usize) -> Vec<Line> {
        let lines = lines(&source[self.start..], width);
        let gap = (!self.joined && !lines.is_empty()).then(Line::default);
        gap.into_iter().chain(lines).skip(self.code_rows).collect()
    }
}

fn last_block(source: &str) -> Last {
    let (mut last, mut depth, mut items) = (Last::default(), 0, 0);
    for (event, range) in parser(source).into_offset_iter() {
        let start = || source[..range.start].rfind('\n').map_or(0, |end| end + 1);
        match (&event, depth) {
            (Event::Start(_) | Event::Rule, 0) => {
                let is_code = matches!(event, Event::Start(Tag::CodeBlock(_)));
                (last, items) = (Last { start: start(), is_later_item: false, is_code }, 0);
            }
            (Event::Start(Tag::Item), 1) => {
                last = Last { start: start(), is_later_item: items > 0, is_code: false };
                items += 1;
            }
            _ => {}
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::plain;

    const REPLY: &str = "# Findings\n\nThe **cart** rounds `price` too early, see [the spec](https://example.com/a).\n\n\
        1. First, with words enough to need a second row here\n   - nested 日本語\n2. Second\n\n   More of it.\n3. Third\n\n\
        ```rust\nfn main() {\n\n    println!(\"a line of code that is longer than the screen\");\n}\n```\n\
        > Quoted\n>\n> twice\n\n| File | Lines |\n|---|--:|\n| src/cart.rs, which holds all of the sums there are | 120 |\n| b | 7 |\n\n\
        ---\n- [x] done\n- [ ] Vec<T> open\n\nThe end.";

    #[test]
    fn markdown_is_laid_out() {
        insta::assert_snapshot!(plain(&lines(REPLY, 44)));
    }

    #[test]
    fn a_reply_prints_the_same_however_it_is_cut() {
        let whole = Stream::default().rest(REPLY, 44);
        for step in 1..60 {
            let (mut stream, mut printed) = (Stream::default(), Vec::new());
            for (end, _) in REPLY.char_indices().step_by(step) {
                printed.extend(stream.advance(&REPLY[..end], 44));
            }
            assert!(stream.leads_to(REPLY));
            printed.extend(stream.rest(REPLY, 44));
            assert_eq!(plain(&printed), plain(&whole), "in pieces of {step}");
        }
    }

    #[test]
    fn long_code_and_lists_are_printed_before_they_end() {
        for (opening, row) in [("```\n", "code\n"), ("", "- item\n")] {
            let (mut stream, source) = (Stream::default(), opening.to_owned() + &row.repeat(500));
            assert!(stream.advance(&source, 40).len() >= 500);
            assert_eq!(stream.rest(&source, 40).len(), 1);
        }
    }
}
