//! Searches one file, and words what it finds.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};

use super::RESULT_BYTES;
use crate::Workspace;
use crate::blocking::Stop;

/// A file up to this size is read at once and searched in place.
const BUFFER_BYTES: usize = 64 * 1024;
const LONGEST_LINE: usize = 16_000_000;
const SHOWN_BYTES: usize = 400;

pub struct Query<'a> {
    pub workspace: &'a Workspace,
    pub matcher: RegexMatcher,
    pub context: usize,
    pub files_only: bool,
    pub stop: &'a Stop,
}

pub struct Scanner<'a> {
    query: &'a Query<'a>,
    /// A thread's own copy has its own scratch space.
    matcher: RegexMatcher,
    searcher: Searcher,
    buffer: Vec<u8>,
}

impl<'a> Scanner<'a> {
    pub fn new(query: &'a Query<'a>) -> Self {
        let searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(LONGEST_LINE))
            .before_context(query.context)
            .after_context(query.context)
            .build();
        let buffer = Vec::with_capacity(BUFFER_BYTES);
        Self { query, matcher: query.matcher.clone(), searcher, buffer }
    }

    /// Appends what the file holds to `text`, or why it was not searched.
    pub fn scan(&mut self, file: io::Result<File>, path: &Path, text: &mut String) {
        let Self { query, matcher, searcher, buffer } = self;
        let mut findings = Findings { query, path, text, matches: 0 };
        let searched = file.and_then(|file| {
            buffer.clear();
            while buffer.len() < buffer.capacity() {
                if rustix::io::read(&file, rustix::buffer::spare_capacity(buffer))? == 0 {
                    return searcher.search_slice(&*matcher, buffer, &mut findings);
                }
            }
            let all = buffer.chain(query.stop.watch(file));
            searcher.search_reader(&*matcher, all, &mut findings)
        });
        let matches = findings.matches;
        if query.files_only && matches > 0 {
            *text += &format!("{}:{matches}\n", query.workspace.show(path));
        }
        if let Err(cause) = searched
            && cause.kind() != ErrorKind::NotFound
        {
            let cause = match cause.to_string() {
                cause if cause.contains("allocation limit") => "a line is over 16 MB".into(),
                cause => cause,
            };
            *text += &format!("[{} was not fully searched: {cause}]\n", query.workspace.show(path));
        }
    }
}

struct Findings<'a> {
    query: &'a Query<'a>,
    path: &'a Path,
    text: &'a mut String,
    matches: usize,
}

impl Findings<'_> {
    /// Says whether there is room for more.
    fn add(&mut self, number: Option<u64>, separator: char, line: &[u8]) -> bool {
        let Query { workspace, matcher, .. } = self.query;
        let line = workspace.secrets.redact_bytes(line.trim_ascii_end());
        let mut start = 0;
        if line.len() > SHOWN_BYTES
            && let Ok(Some(found)) = matcher.find(&line)
        {
            start = found.start().saturating_sub(SHOWN_BYTES / 4);
        }
        let end = line.len().min(start + SHOWN_BYTES);
        let dots = |cut| if cut { "[...]" } else { "" };
        *self.text += &format!(
            "{}{separator}{}{separator}{}{}{}\n",
            workspace.show(self.path),
            number.unwrap_or_default(),
            dots(start > 0),
            String::from_utf8_lossy(&line[start..end]),
            dots(end < line.len()),
        );
        self.text.len() <= RESULT_BYTES
    }
}

impl Sink for Findings<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        self.matches += 1;
        Ok(self.query.files_only || self.add(found.line_number(), ':', found.bytes()))
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        Ok(self.add(line.line_number(), '-', line.bytes()))
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        *self.text += "--\n";
        Ok(true)
    }
}
