use std::sync::Arc;

use futures_util::future::BoxFuture;
use grep_regex::RegexMatcherBuilder;
use octo_model::ToolSpec;
use octo_protocol::text::one_line;
use serde::Deserialize;

use super::RESULT_BYTES;
use super::passes::Ground;
use super::scan::{Query, Scanner};
use crate::agent::Agent;
use crate::blocking::Stop;
use crate::files::open_regular;
use crate::policy::Sight;
use crate::{Audience, Context, Effect, Failure, Output, Tool, tool_spec};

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
            let arguments: Arc<Arguments> = Arc::new(context.arguments()?);
            let asked = arguments.clone();
            let (text, searched) =
                match context.blocking(move |agent, stop| begin(agent, &asked, stop)).await? {
                    Search::OfFile(text) => (text, 1),
                    Search::OfFolder(ground, query) => {
                        context.unless_cancelled(ground.search(query)).await??
                    }
                };
            Ok(Output::ok(worded(text, searched, &arguments)))
        })
    }
}

enum Search {
    /// Done, with this found.
    OfFile(String),
    OfFolder(Ground, Query),
}

fn begin(agent: &Arc<Agent>, arguments: &Arguments, stop: &Stop) -> Result<Search, Failure> {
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
    let query = Query { matcher, context, files_only };
    let root = Sight::new(agent, Grep.name()).locate(&arguments.path)?;
    if root.is_dir() {
        return Ok(Search::OfFolder(
            Ground { agent: agent.clone(), root, glob: arguments.glob.clone() },
            query,
        ));
    }
    let (file, _) =
        open_regular(&root).map_err(|cause| workspace.cannot("search", &root, &cause))?;
    let mut texts = [(0, String::new())];
    Scanner::new(workspace, &[query], stop).scan(Ok(file), &root, &mut texts);
    let [(_, text)] = texts;
    Ok(Search::OfFile(text))
}

fn worded(mut text: String, searched: usize, arguments: &Arguments) -> String {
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
    text
}
