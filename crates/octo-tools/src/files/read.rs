use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use futures_util::future::BoxFuture;
use octo_model::ToolSpec;
use octo_protocol::text::count;
use serde::Deserialize;

use super::text::{Mark, is_binary};
use super::{WHOLE_BYTES, image, numbered, open_regular, read_whole, version};
use crate::agent::Agent;
use crate::blocking::Stop;
use crate::policy::Sight;
use crate::secrets::Secrets;
use crate::{Audience, Context, Effect, Failure, Output, Tool, tool_spec};

const DEFAULT_LINES: usize = 2000;
const LINE_BYTES: usize = 4000;
const PAGE_BYTES: usize = 50_000;
const FOLDER_ENTRIES: usize = 500;

pub struct ReadFile;

#[derive(Deserialize)]
struct Arguments {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

impl Tool for ReadFile {
    fn name(&self) -> &str {
        "read_file"
    }

    fn spec(&self, _: Audience) -> ToolSpec {
        tool_spec(
            self.name(),
            "Read a text file as numbered lines, view an image, or list a folder.",
            &[
                ("path", "string", ""),
                ("offset?", "integer", "First line, from 1"),
                ("limit?", "integer", "Lines (default 2000)"),
            ],
        )
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        Box::pin(async {
            let arguments: Arguments = context.arguments()?;
            context
                .blocking(move |agent, stop| {
                    let sight = Sight::new(agent, Self.name());
                    let path = sight.locate(&arguments.path)?;
                    let read = match read(agent, &path, &arguments, stop) {
                        Err(cause) if cause.kind() == ErrorKind::IsADirectory => {
                            list(&sight, &path)
                        }
                        read => read,
                    };
                    read.map_err(|cause| agent.workspace.cannot("read", &path, &cause))
                })
                .await
        })
    }
}

fn read(agent: &Agent, path: &Path, arguments: &Arguments, stop: &Stop) -> io::Result<Output> {
    let (file, size) = open_regular(path)?;
    let show = |text: &mut dyn BufRead, total| {
        if is_binary(text.fill_buf()?) {
            let name = agent.workspace.show(path);
            return Ok(Output::error(format!(
                "{name} is a binary file of {size} bytes, and not a PNG, JPEG, GIF or WebP image \
                 that can be shown. A command such as `file`, `xxd` or `pdftotext` can look into it."
            )));
        }
        page(text, total, arguments, &agent.workspace.secrets)
    };
    if size > WHOLE_BYTES {
        return show(&mut BufReader::with_capacity(64 * 1024, stop.watch(file)), None);
    }
    let bytes = read_whole(file, size)?;
    let (_, text) = Mark::strip(&bytes);
    let picture = is_binary(&text).then(|| image::show(&agent.workspace.show(path), &bytes));
    let mut output = match picture.flatten() {
        Some(picture) => picture,
        None => {
            let unfinished = text.last().is_some_and(|&last| last != b'\n');
            let total = memchr::memchr_iter(b'\n', &text).count() + usize::from(unfinished);
            show(&mut &*text, Some(total))?
        }
    };
    output.facts.seen = (!output.is_error).then(|| version(path, &bytes));
    Ok(output)
}

fn page(
    text: &mut dyn BufRead,
    total: Option<usize>,
    arguments: &Arguments,
    secrets: &Secrets,
) -> io::Result<Output> {
    let first = arguments.offset.unwrap_or(1).max(1);
    let limit = arguments.limit.filter(|&limit| limit > 0).unwrap_or(DEFAULT_LINES);
    let mut number = 0;
    while number + 1 < first && text.skip_until(b'\n')? > 0 {
        number += 1;
    }
    if text.fill_buf()?.is_empty() {
        let lines = count(number, "line");
        return Ok(match number {
            0 => Output::ok("[The file is empty.]"),
            _ => Output::error(format!("Offset {first} is past the end: the file has {lines}.")),
        });
    }
    let (mut page, mut line, mut invalid) = (String::new(), Vec::new(), false);
    while number + 1 - first < limit && page.len() < PAGE_BYTES {
        line.clear();
        if (&mut *text).take(LINE_BYTES as u64).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        number += 1;
        let rest = if line.ends_with(b"\n") { 0 } else { text.skip_until(b'\n')? };
        if rest > 0 {
            let (start, doubtful) = secrets.redact_open_ended(&line);
            let start = String::from_utf8_lossy(&start[..start.len() - doubtful]);
            page += &numbered(number, &format!("{start}[... line cut, {rest} more bytes]"));
        } else {
            let shown = String::from_utf8_lossy(&line);
            invalid |= matches!(shown, std::borrow::Cow::Owned(_));
            page += &numbered(number, shown.lines().next().unwrap_or_default());
        }
    }
    if invalid {
        page += "[Bytes that are not valid UTF-8 are shown as \u{fffd}.]\n";
    }
    if !text.fill_buf()?.is_empty() {
        let of = total.map(|total| format!(" of {total}")).unwrap_or_default();
        page += &format!("[Lines {first}-{number}{of}. Go on with offset {}.]\n", number + 1);
    }
    Ok(Output::ok(page))
}

fn list(sight: &Sight, folder: &Path) -> io::Result<Output> {
    let mut names = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let is_folder = entry.file_type()?.is_dir();
        if sight.shows(&entry.path(), is_folder) {
            names.push(format!(
                "{}{}",
                entry.file_name().display(),
                if is_folder { "/" } else { "" }
            ));
        }
    }
    names.sort_unstable();
    let total = names.len();
    names.truncate(FOLDER_ENTRIES);
    let cut = if total > FOLDER_ENTRIES { "; use glob to see the rest" } else { "" };
    Ok(Output::ok(format!("[A folder of {}{cut}.]\n{}", count(total, "item"), names.join("\n"))))
}
