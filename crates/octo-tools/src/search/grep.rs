use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_util::future::BoxFuture;
use grep_regex::RegexMatcherBuilder;
use octo_model::ToolSpec;
use octo_protocol::text::one_line;
use parking_lot::Mutex;
use rustix::fs::OFlags;
use serde::Deserialize;

use super::RESULT_BYTES;
use super::filter::Filter;
use super::scan::{Query, Scanner};
use super::walk::{SMALL_TREE, Walk};
use crate::agent::Agent;
use crate::blocking::{CORES, Stop};
use crate::files::open_regular;
use crate::policy::Sight;
use crate::{Audience, Context, Effect, Failure, Output, Tool, paths, tool_spec};

const FILES_PER_BATCH: usize = 64;
const MOST_CONTEXT: usize = 50;

pub struct Grep;

#[derive(Deserialize, Default)]
#[serde(default)]
struct Arguments {
    pattern: String,
    path: String,
    glob: String,
    ignore_case: bool,
    context: usize,
    files_only: bool,
}

impl Tool for Grep {
    fn name(&self) -> &str {
        "grep"
    }

    fn spec(&self, _: Audience) -> ToolSpec {
        tool_spec(
            self.name(),
            "Search file contents by line with a ripgrep regex. Gives path:line:text. Honours \
             ignore files.",
            &[
                ("pattern", "string", ""),
                ("path?", "string", "File or folder (default .)"),
                ("glob?", "string", "Such as *.rs or !tests"),
                ("ignore_case?", "boolean", ""),
                ("context?", "integer", "Lines around a match"),
                ("files_only?", "boolean", "Only path:count"),
            ],
        )
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        Box::pin(async {
            let arguments = context.arguments()?;
            context.blocking(move |agent, stop| grep(agent, &arguments, stop)).await
        })
    }
}

fn grep(agent: &Arc<Agent>, arguments: &Arguments, stop: &Stop) -> Result<Output, Failure> {
    let mut builder = RegexMatcherBuilder::new();
    builder.case_insensitive(arguments.ignore_case).multi_line(true).crlf(true);
    builder.line_terminator(Some(b'\n')).size_limit(10 << 20).dfa_size_limit(10 << 20);
    let matcher = builder.build(&arguments.pattern).map_err(|cause| {
        format!(
            "Bad pattern: {}\nIt matches within one line, without look-around. Put a backslash \
             before a literal ( [ {{ or +.",
            one_line(&cause.to_string(), 500)
        )
    })?;
    let (workspace, files_only) = (&*agent.workspace, arguments.files_only);
    let context = if files_only { 0 } else { arguments.context.min(MOST_CONTEXT) };
    let query = Query { workspace, matcher, context, files_only, stop };
    let sight = Sight::new(agent, Grep.name());
    let root = sight.locate(&arguments.path)?;
    let cannot = |cause| workspace.cannot("search", &root, &cause);
    let (mut text, searched) = if root.is_dir() {
        let bases = [&*root, &workspace.places.cwd];
        let glob = Some(&arguments.glob).filter(|glob| !glob.is_empty());
        let filter = glob.map(|glob| Filter::new(glob, &bases)).transpose()?;
        let files = Walk { agent, sight, root: &root, filter, links: false }.files(stop)?;
        (scan_all(&query, &root, &files).map_err(cannot)?, files.len())
    } else {
        let (file, _) = open_regular(&root).map_err(cannot)?;
        let mut text = String::new();
        Scanner::new(&query).scan(Ok(file), &root, &mut text);
        (text, 1)
    };
    if text.is_empty() {
        let files = octo_protocol::text::count(searched, "file");
        text = format!("No matches in {files}. Binary and ignored files are not searched.");
        if searched == 0 && !arguments.glob.is_empty() {
            text += " The glob fits no file: write it like *.{ts,tsx} or src/**.";
        } else if arguments.pattern.contains(r"\|") {
            text += r" `\|` is a literal bar here: write `a|b` for a or b.";
        }
    } else if text.len() > RESULT_BYTES {
        let end = text.floor_char_boundary(RESULT_BYTES);
        text.truncate(text[..end].rfind('\n').unwrap_or(end));
        text += "\n[There is more. Narrow the pattern, path or glob, or set files_only.]";
    }
    Ok(Output::ok(text))
}

/// Batches are claimed in order and each is finished, so the result is the same however many
/// threads there are, although the search stops early.
fn scan_all(query: &Query, root: &Path, files: &[PathBuf]) -> std::io::Result<String> {
    let folder = paths::open(root, OFlags::RDONLY | OFlags::DIRECTORY)?;
    // With its slash. Cutting bytes is much quicker than `strip_prefix`.
    let root_bytes = root.join("").as_os_str().len();
    let batches = Mutex::new(files.chunks(FILES_PER_BATCH).enumerate());
    let (results, bytes) = (Mutex::new(Vec::new()), AtomicUsize::new(0));
    let work = || {
        let mut scanner = Scanner::new(query);
        while bytes.load(Relaxed) <= RESULT_BYTES && !query.stop.is_raised() {
            let Some((index, batch)) = batches.lock().next() else { break };
            let mut text = String::new();
            for path in batch {
                let within =
                    Path::new(OsStr::from_bytes(&path.as_os_str().as_bytes()[root_bytes..]));
                scanner.scan(paths::open_in(&folder, within, OFlags::RDONLY), path, &mut text);
                if text.len() > RESULT_BYTES {
                    break;
                }
            }
            bytes.fetch_add(text.len(), Relaxed);
            results.lock().push((index, text));
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..(files.len() / SMALL_TREE + 1).min(*CORES).min(8) {
            scope.spawn(work);
        }
        work();
    });
    let mut results = results.into_inner();
    results.sort_unstable();
    Ok(results.into_iter().map(|(_, text)| text).collect())
}
