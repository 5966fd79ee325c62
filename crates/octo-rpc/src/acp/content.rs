//! Text and diffs in the shapes that editors draw. They read all text as Markdown.

use std::path::Path;

use agent_client_protocol::v1::schema::{Diff, ToolCallContent, ToolCallLocation};
use octo_protocol::text::{fenced, harmless};

/// Text that is shown as it is.
pub fn verbatim(text: &str) -> ToolCallContent {
    fenced("", &harmless(text)).into()
}

#[derive(Default)]
struct Hunk {
    is_new_file: bool,
    line: u32,
    old: String,
    new: String,
}

/// One diff for each of the unified `hunks`, and where the first begins. The log has no whole
/// files, and editors draw an excerpt just as well.
pub fn change(path: &Path, hunks: &str) -> (Vec<ToolCallContent>, ToolCallLocation) {
    let (mut parsed, mut remark) = (Vec::<Hunk>::new(), None);
    let mut lines = hunks.split_inclusive('\n').peekable();
    while let Some(mut line) = lines.next() {
        // "\ No newline at end of file"
        if lines.next_if(|next| next.starts_with('\\')).is_some() {
            line = line.trim_end_matches('\n');
        }
        match (line.split_at_checked(1), parsed.last_mut()) {
            (Some(("@", header)), _) => {
                let start = header.split(['+', ',', ' ']).skip_while(|it| !it.is_empty()).nth(1);
                parsed.push(Hunk {
                    is_new_file: header.starts_with("@ -0,0 "),
                    line: start.and_then(|start| start.parse().ok()).unwrap_or(1),
                    ..Hunk::default()
                });
            }
            (Some((sign @ (" " | "-" | "+"), text)), Some(hunk)) => {
                hunk.old += if sign == "+" { "" } else { text };
                hunk.new += if sign == "-" { "" } else { text };
            }
            _ if line.trim().is_empty() => {}
            // That the diff was cut.
            _ => remark = Some(verbatim(line)),
        }
    }
    let location = ToolCallLocation::new(path).line(parsed.first().map(|hunk| hunk.line));
    let diffs = parsed.into_iter().map(|hunk| {
        Diff::new(path, hunk.new).old_text((!hunk.is_new_file).then_some(hunk.old)).into()
    });
    (diffs.chain(remark).collect(), location)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn shown(hunks: &str) -> (Value, Option<u32>) {
        let (content, location) = change(Path::new("/a"), hunks);
        let pair = |part: &ToolCallContent| match part {
            ToolCallContent::Diff(diff) => json!([diff.old_text, diff.new_text]),
            other => json!(other)["content"]["text"].clone(),
        };
        (content.iter().map(pair).collect(), location.line)
    }

    #[test]
    fn each_hunk_is_a_diff() {
        let hunks = "@@ -7,2 +9,2 @@\n same\n--- old\n+@@ new\n@@ -40 +42 @@\n-a\n\
                     \\ No newline at end of file\n+a\n";
        let expected = json!([["same\n-- old\n", "same\n@@ new\n"], ["a", "a\n"]]);
        assert_eq!(shown(hunks), (expected, Some(9)));
    }

    #[test]
    fn a_new_file_has_no_old_text_and_a_cut_is_shown() {
        let expected = json!([[null, "é\n"], "```\n[... diff cut, 1 more lines]\n```"]);
        assert_eq!(shown("@@ -0,0 +1,2 @@\n+é\n\n[... diff cut, 1 more lines]\n").0, expected);
    }
}
