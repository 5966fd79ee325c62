use futures_util::future::BoxFuture;
use memchr::{memchr_iter, memmem};
use octo_model::ToolSpec;
use octo_protocol::text::count;
use serde::Deserialize;

use super::change::{self, Change, Old};
use super::text::{is_binary, is_utf8, with_crlf, with_lf};
use super::{WHOLE_BYTES, near_miss};
use crate::{Audience, Context, Effect, Failure, Output, Tool, tool_spec};

pub struct EditFile;

#[derive(Deserialize)]
struct Arguments {
    path: String,
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

impl Tool for EditFile {
    fn name(&self) -> &str {
        "edit_file"
    }

    fn spec(&self, _: Audience) -> ToolSpec {
        tool_spec(
            self.name(),
            "Replace text in a file. old_string must match exactly, indentation included and \
             without read_file's line numbers, and only once unless replace_all is set. Line \
             endings are kept. Safe while other agents edit other parts of the file.",
            &[
                ("path", "string", ""),
                ("old_string", "string", ""),
                ("new_string", "string", ""),
                ("replace_all?", "boolean", ""),
            ],
        )
    }

    fn effect(&self) -> Effect {
        Effect::Write
    }

    fn writes_by_path(&self) -> bool {
        true
    }

    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        Box::pin(async { change::make(context, context.arguments::<Arguments>()?).await })
    }
}

impl Change for Arguments {
    fn path(&self) -> &str {
        &self.path
    }

    fn apply(&self, old: Option<&Old>) -> Result<(Vec<u8>, String), String> {
        let old =
            old.ok_or("it does not exist. Find it with glob, or create it with write_file.")?;
        let (sought, lf) = (with_lf(&self.old_string), with_lf(&self.new_string));
        if is_binary(old.text) {
            return Err("it is a binary file.".into());
        } else if sought.is_empty() {
            return Err("old_string is empty. To insert, give the line before the place, and \
                        repeat it in new_string."
                .into());
        } else if sought == lf {
            return Err("old_string and new_string are the same.".into());
        } else if !lf.is_ascii() && !is_utf8(old.text) {
            return Err(
                "it is not UTF-8, so text beyond ASCII would mix two encodings in it. Keep \
                        new_string to ASCII, or convert the file first with `iconv`."
                    .into(),
            );
        }
        let view = LfView::new(old.text);
        let starts: Vec<_> = memmem::find_iter(&view.text, &sought).collect();
        let Some(&first) = starts.first() else {
            return Err(near_miss::explain(&view.text, &sought, &lf));
        };
        // The second match may overlap the first.
        if !self.replace_all
            && let Some(gap) = memmem::find(&view.text[first + 1..], sought.as_bytes())
        {
            return Err(format!(
                "old_string matches {} times, first at lines {} and {}. Add the lines around the \
                 one you mean, or set replace_all.",
                starts.len().max(2),
                view.line(first),
                view.line(first + 1 + gap),
            ));
        }
        if starts.len().saturating_mul(lf.len()) as u64 > WHOLE_BYTES {
            return Err("it would grow to over 16 MB. Use a command instead.".into());
        }
        let crlf = with_crlf(&lf);
        let (mut new, mut done) = (Vec::with_capacity(old.text.len() + lf.len()), 0);
        for &start in &starts {
            new.extend_from_slice(&old.text[done..view.in_file(start)]);
            new.extend_from_slice(if view.is_crlf_at(start) { &crlf } else { &lf }.as_bytes());
            done = view.in_file(start + sought.len());
        }
        new.extend_from_slice(&old.text[done..]);
        let places = count(starts.len(), "place");
        Ok((new, format!("edited in {places}, from line {}.", view.line(first))))
    }
}

/// A text with LF for each CRLF, as the agent was shown it, and the way back to the file's bytes.
struct LfView {
    text: Vec<u8>,
    /// Where in `text` each LF is, and each one that lost a CR.
    newlines: Vec<usize>,
    shortened: Vec<usize>,
}

impl LfView {
    fn new(file: &[u8]) -> Self {
        let (mut text, mut shortened, mut done) = (Vec::with_capacity(file.len()), Vec::new(), 0);
        for cr in memmem::find_iter(file, "\r\n") {
            text.extend_from_slice(&file[done..cr]);
            shortened.push(text.len());
            done = cr + 1;
        }
        text.extend_from_slice(&file[done..]);
        Self { newlines: memchr_iter(b'\n', &text).collect(), text, shortened }
    }

    fn in_file(&self, at: usize) -> usize {
        at + self.shortened.partition_point(|&lf| lf < at)
    }

    fn line(&self, at: usize) -> usize {
        1 + self.newlines.partition_point(|&lf| lf < at)
    }

    /// A last line without an ending goes by the line before it.
    fn is_crlf_at(&self, at: usize) -> bool {
        let ending = self.newlines.get(self.line(at) - 1).or(self.newlines.last());
        ending.is_some_and(|lf| self.shortened.binary_search(lf).is_ok())
    }
}
