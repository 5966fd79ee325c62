use std::path::Path;

use futures_util::future::BoxFuture;
use octo_model::ToolSpec;
use serde::Deserialize;

use super::RESULT_BYTES;
use super::filter::{Filter, as_list};
use super::walk::Walk;
use crate::policy::{Sight, split_glob};
use crate::{Audience, Context, Effect, Failure, Output, Tool, tool_spec};

const MOST_PATHS: usize = 500;

pub struct Glob;

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    #[serde(default)]
    path: String,
}

impl Tool for Glob {
    fn name(&self) -> &str {
        "glob"
    }

    fn spec(&self, _: Audience) -> ToolSpec {
        tool_spec(
            self.name(),
            "List files by pattern, such as src/**/*.{ts,tsx}. Without a slash it matches names at \
             any depth. Honours ignore files.",
            &[("pattern", "string", ""), ("path?", "string", "Folder (default .)")],
        )
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        Box::pin(async {
            let Arguments { pattern, path } = context.arguments()?;
            let search = context.blocking(move |agent, stop| {
                let (workspace, sight) = (&agent.workspace, Sight::new(agent, Self.name()));
                // Starting at the pattern's fixed part is quicker, and lets it name any folder.
                let is_list = as_list(&pattern).is_some();
let (fixed, rest) = if is_list { ("", &*pattern) } else { split_glob(&pattern) };
                let start = if fixed.starts_with(['~', '$']) { "" } else { &path };
                let root = sight.locate(&Path::new(start).join(fixed).to_string_lossy())?;
                root.read_dir().map_err(|cause| workspace.cannot("list", &root, &cause))?;
                let anchor = if fixed.is_empty() { "" } else { "./" };
                let rest = if rest.is_empty() { "**" } else { rest };
                let filter = Some(Filter::new(&format!("{anchor}{rest}"), &[&root])?);
                let files = Walk { agent, sight, root: &root, filter, links: true }.files(stop)?;
                let (mut text, mut shown) = (String::new(), 0);
                while shown < files.len().min(MOST_PATHS) && text.len() < RESULT_BYTES {
                    text += &(workspace.show(&files[shown]) + "\n");
                    shown += 1;
                }
                if files.is_empty() {
                    text += "No files match. Folders are not listed, and an ignored one is searched \
                             only if it is the path.";
                } else if shown < files.len() {
                    text += &format!("[{shown} of {} files. Narrow the pattern.]", files.len());
                }
                Ok(Output::ok(text))
            });
            search.await
        })
    }
}
