//! Markdown as styled lines. Prose is wrapped; code is not, so that it copies as it was written.

mod stream;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

pub use self::stream::Stream;
use super::style::{ACCENT, CODE, DIM, PLAIN, Style};
use super::{Line, Span, highlight, span, styled, table, wrap};

/// Deeper lists and quotes are indented no further.
const DEEPEST: usize = 8;

fn parser(source: &str) -> Parser<'_> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(source, options)
}

pub fn lines(source: &str, width: usize) -> Vec<Line> {
    let mut writer = Writer { width, ..Writer::default() };
    let mut events = parser(source).into_offset_iter();
    for (event, range) in events.by_ref() {
        writer.event(event, &source[range]);
    }
    writer.end_text();
    // A link that was printed before its definition arrived would else lose its address.
    let mut definitions: Vec<_> =
        events.reference_definitions().iter().map(|(_, d)| &d.span).collect();
    definitions.sort_by_key(|range| range.start);
    for range in definitions {
        writer.push(wrap::text(&source[range.clone()], DIM, width));
    }
    writer.lines
}

/// What a quote or a list item puts before its next row, and before those after that.
struct Margin {
    next: Span,
    later: Span,
}

#[derive(Default)]
struct Writer {
    width: usize,
    lines: Vec<Line>,
    gap: bool,
    margins: Vec<Margin>,
    /// Whether each open list is numbered.
    lists: Vec<bool>,
    styles: Vec<Style>,
    /// Each open link's address, and where its text starts.
    links: Vec<(String, usize)>,
    text: Line,
    /// The language and source of the open code block.
    code: Option<(String, String)>,
    table: Option<table::Table>,
}

impl Writer {
    fn event(&mut self, event: Event, source: &str) {
        match event {
            Event::Start(tag) => self.start(tag, source),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::InlineHtml(text) => match &mut self.code {
                Some((_, code)) => *code += &text,
                None => self.add(&text, PLAIN),
            },
            Event::Code(text) => self.add(&text, CODE),
            Event::Html(text) => {
                self.add(text.trim_end(), PLAIN);
                self.end_text();
            }
            // Models mean their line breaks.
            Event::SoftBreak | Event::HardBreak => self.end_text(),
            Event::Rule => {
                self.end_text();
                self.push(vec![styled("─".repeat(self.room().min(40)), DIM)]);
                self.end_block();
            }
            Event::TaskListMarker(done) => self.add(if done { "[x] " } else { "[ ] " }, DIM),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag, source: &str) {
        if is_block(tag.to_end()) {
            self.end_text();
        }
        let mut style = self.style();
        match tag {
            Tag::Heading { level, .. } if level <= HeadingLevel::H2 => style = ACCENT.bold(),
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => style = style.bold(),
            Tag::Emphasis => style = style.italic(),
            Tag::Strikethrough => style = style.crossed_out(),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.into_string(), self.text.spans.len()));
                style = style.underlined();
            }
            Tag::BlockQuote(_) => {
                self.indent(span("│ ", DIM), span("│ ", DIM));
            }
            Tag::List(first) => self.lists.push(first.is_some()),
            Tag::Item => self.start_item(source),
            Tag::CodeBlock(CodeBlockKind::Indented) => self.code = Some(Default::default()),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                let language = info.split([' ', ',', ':']).next().unwrap_or_default();
                self.code = Some((language.into(), String::new()));
            }
            Tag::Table(alignments) => self.table = Some(table::Table::new(alignments)),
            _ => {}
        }
        self.styles.push(style);
    }

    /// An item shows the number that it was written with, as it must when it is printed alone.
    fn start_item(&mut self, source: &str) {
        let number: String = source.trim_start().chars().take_while(char::is_ascii_digit).collect();
        let numbered = self.lists.last() == Some(&true);
        let next = span(if numbered { format!("{number}. ") } else { "• ".into() }, DIM);
        let later = span(" ".repeat(next.width()), PLAIN);
        self.indent(next, later);
    }

    fn indent(&mut self, next: Span, later: Span) {
        // The gap before a block lies outside it.
        self.push(Vec::new());
        self.margins.push(Margin { next, later });
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match (tag, &mut self.table) {
            (TagEnd::TableCell, Some(table)) => table.add_cell(std::mem::take(&mut self.text)),
            (TagEnd::Link | TagEnd::Image, _) => self.end_link(),
            _ if is_block(tag) => self.end_text(),
            _ => {}
        }
        match tag {
            TagEnd::Item | TagEnd::BlockQuote(_) => drop(self.margins.pop()),
            TagEnd::List(_) => drop(self.lists.pop()),
            _ => {}
        }
        if let Some((language, source)) = self.code.take() {
            let top = styled(format!("╭─ {language}").trim_end(), DIM);
            self.push(
                [vec![top], highlight::code(&source, &language), vec![styled("╰─", DIM)]].concat(),
            );
        }
        if let Some(table) = self.table.take_if(|_| tag == TagEnd::Table) {
            self.push(table.rows(self.room()));
        }
        if is_block(tag) {
            self.end_block();
        }
    }

    /// The address is always shown, so a link can't pass for another.
    fn end_link(&mut self) {
        let Some((address, start)) = self.links.pop() else { return };
        let label: String = self.text.spans.iter().skip(start).map(|part| &*part.content).collect();
        if label != address {
            self.add(&format!(" ({address})"), DIM);
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn add(&mut self, text: &str, style: Style) {
        self.text.push_span(span(text, self.style().patch(style)));
    }

    fn room(&self) -> usize {
        let taken: usize =
            self.margins.iter().take(DEEPEST).map(|margin| margin.later.width()).sum();
        self.width.saturating_sub(taken)
    }

    fn end_text(&mut self) {
        if !self.text.spans.is_empty() {
            let text = std::mem::take(&mut self.text);
            self.push(wrap::words(&text, self.room()));
        }
    }

    fn end_block(&mut self) {
        self.gap = self.lists.is_empty() && !self.lines.is_empty();
    }

    fn push(&mut self, rows: Vec<Line>) {
        let gap = std::mem::take(&mut self.gap).then(Line::default);
        for mut row in gap.into_iter().chain(rows) {
            let margins = self.margins.iter_mut().take(DEEPEST);
            let margins = margins.map(|m| std::mem::replace(&mut m.next, m.later.clone()));
            row.spans.splice(0..0, margins);
            self.lines.push(row);
        }
    }
}

fn is_block(tag: TagEnd) -> bool {
    use TagEnd::*;
    matches!(
        tag,
        Paragraph | Heading(_) | BlockQuote(_) | CodeBlock | HtmlBlock | List(_) | Item | Table
    )
}
