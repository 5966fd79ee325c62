use futures_util::future::BoxFuture;
use memchr::{memchr_iter, memmem};
use octo_model::ToolSpec;
use octo_protocol::text::count;
use serde::Deserialize;

use super::change::{self, Change, Old};
use super::text::{is_binary, is_utf8, with_crlf};
use crate::{Audience, Context, Effect, Failure, Output, Tool, tool_spec};

pub struct WriteFile;

#[derive(Deserialize)]
struct Arguments {
    path: String,
    content: String,
}

impl Tool for WriteFile {
    fn name(&self) -> &str {
        "write_file"
    }

    fn spec(&self, _: Audience) -> ToolSpec {
        tool_spec(
            self.name(),
            "Create a file, with its folders, or replace all of one that you have read and that \
             has not changed since. To change part of a file, use edit_file.",
            &[("path", "string", ""), ("content", "string", "")],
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
        let lines = count(self.content.lines().count(), "line");
        let Some(old) = old else {
            if self.path.ends_with('/') {
                return Err(
                    "the path ends in `/`. Name a file; its folders are made for it.".into()
                );
            }
            return Ok((self.content.clone().into(), format!("created, {lines}.")));
        };
        if let Some(why) = &old.unseen {
            return Err(match is_binary(old.text) {
                true => "it is a binary file. Remove it first if you mean to replace it.".into(),
                false => format!("{why}. Read it, then write again, or use edit_file."),
            });
        }
        if self.content.contains('\u{fffd}') && !is_utf8(old.text) {
            return Err("\u{fffd} stands for bytes that are not UTF-8, which this would destroy. \
                        Use edit_file on the text around them."
                .into());
        }
        let crlf = memmem::find_iter(old.text, "\r\n").count();
        let mostly_crlf = crlf * 2 > memchr_iter(b'\n', old.text).count();
        let new = if mostly_crlf { with_crlf(&self.content) } else { self.content.clone() };
        Ok((new.into(), format!("replaced, {lines}.")))
    }
}
