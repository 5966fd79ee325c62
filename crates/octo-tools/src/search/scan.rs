//! Searches one file, and words what it finds.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};

use super::RESULT_BYTES;
use crate::Workspace;
use crate::blocking::Stop;

/// A file up to this size is read once, and searched in place by every query.
const BUFFER_BYTES: usize = 512 * 1024;
const LONGEST_LINE: usize = 16_000_000;
const SHOWN_BYTES: usize = 400;

/// A thread's own copy has its own scratch space.
#[derive(Clone)]
pub struct Query {
    pub matcher: RegexMatcher,
    pub context: usize,
    pub files_only: bool,
}

pub struct Scanner<'a> {
    workspace: &'a Workspace,
    stop: &'a Stop,
    queries: Vec<Query>,
    /// By lines of context.
    searchers: BTreeMap<usize, Searcher>,
    buffer: Vec<u8>,
}

impl<'a> Scanner<'a> {
    pub fn new(workspace: &'a Workspace, queries: &[Query], stop: &'a Stop) -> Self {
        let (queries, searchers) = (queries.to_vec(), BTreeMap::new());
        Self { workspace, stop, queries, searchers, buffer: Vec::with_capacity(BUFFER_BYTES) }
    }

    /// Appends to each query's text, while it has room, what the file holds or why it was not searched.
    pub fn scan(&mut self, file: io::Result<File>, path: &Path, texts: &mut [(usize, String)]) {
        let Self { workspace, stop, queries, searchers, buffer } = self;
        let unread = file.and_then(|file| fill(buffer, file));
        for (query, text) in texts.iter_mut().filter(|(_, text)| text.len() <= RESULT_BYTES) {
            let query = &queries[*query];
            let searcher =
                searchers.entry(query.context).or_insert_with(|| searcher(query.context));
            let mut findings = Findings { workspace, query, path, text, matches: 0 };
            let searched = match &unread {
                Ok(None) => searcher.search_slice(&query.matcher, buffer, &mut findings),
                Ok(Some(file)) => {
                    (&*file).seek(SeekFrom::Start(buffer.len() as u64)).and_then(|_| {
                        searcher.search_reader(
                            &query.matcher,
                            buffer.chain(stop.watch(file)),
                            &mut findings,
                        )
                    })
                }
                Err(cause) => Err(io::Error::new(cause.kind(), cause.to_string())),
            };
            findings.finish(searched);
        }
    }
}

/// Gives the file back if it has more than the buffer holds.
fn fill(buffer: &mut Vec<u8>, file: File) -> io::Result<Option<File>> {
    buffer.clear();
    while buffer.len() < buffer.capacity() {
        if rustix::io::read(&file, rustix::buffer::spare_capacity(buffer))? == 0 {
            return Ok(None);
        }
    }
    Ok(Some(file))
}

fn searcher(context: usize) -> Searcher {
    SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(LONGEST_LINE))
        .before_context(context)
        .after_context(context)
        .build()
}

struct Findings<'a> {
    workspace: &'a Workspace,
    query: &'a Query,
    path: &'a Path,
    text: &'a mut String,
    matches: usize,
}

impl Findings<'_> {
    fn finish(self, searched: io::Result<()>) {
        let Self { workspace, query, path, text, matches } = self;
        if query.files_only && matches > 0 {
            *text += &format!("{}:{matches}\n", workspace.show(path));
        }
        if let Err(cause) = searched
            && cause.kind() != ErrorKind::NotFound
        {
            let cause = match cause.to_string() {
                cause if cause.contains("allocation limit") => "a line is over 16 MB".into(),
                cause => cause,
            };
            *text += &format!("[{} was not fully searched: {cause}]\n", workspace.show(path));
        }
    }

    /// Says whether there is room for more.
    fn add(&mut self, number: Option<u64>, separator: char, line: &[u8]) -> bool {
        let (workspace, matcher) = (self.workspace, &self.query.matcher);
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
