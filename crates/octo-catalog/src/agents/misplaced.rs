//! Spots a restriction that was written but not read as a field: one that is indented into the
//! description, joined to another line, or left below the closing `---`.

use super::keys::{self, Key};
use crate::frontmatter::Document;
use crate::parse_grant;
use crate::yaml::Value;

const MAX_NAME_BYTES: usize = 40;

pub fn check(document: &Document<'_>) -> Result<(), String> {
    let set: Vec<Key> = document.fields.iter().filter_map(|field| Key::of(&field.key)).collect();
    // Where the field is properly set as well, a second mention of it is prose.
    let is_lost = |name: &&str| keys::restriction(name).is_some_and(|key| !set.contains(&key));
    let complaint = |name: &str, line: usize| {
        Err(format!(
            "`{name}` on line {line} looks like a restriction but is not read as one; write it \
             as `{name}: ...`, unindented, on a line of its own between the `---` lines, or \
             reword it if it is prose"
        ))
    };
    let head_lines = document.head.lines().count();
    let head = (1..).zip(document.head.lines());
    let body = (head_lines + 2..).zip(document.body.lines().take(spilled_lines(document.body)));
    for (number, line) in head.chain(body) {
        if let Some(name) = leading_name(line).filter(is_lost) {
            return complaint(name, number);
        }
    }
    for field in &document.fields {
        if let Some(name) = buried_names(&field.value).into_iter().find(is_lost) {
            return complaint(name, field.line);
        }
    }
    Ok(())
}

/// How many lines of the body may be frontmatter that an early `---` cut off: all up to another
/// `---` if no heading or code block comes first, else the first paragraph's opening line.
fn spilled_lines(body: &str) -> usize {
    let mut plain = body.lines().take_while(|line| !line.starts_with(['#', '`', '~']));
    let opening = || body.lines().take_while(|line| line.trim().is_empty()).count() + 1;
    plain.position(|line| line.trim_end() == "---").map_or_else(opening, |end| end.max(opening()))
}

/// The name of a line such as `  tools: Read`, `read_only = true` or `read_only true`.
fn leading_name(line: &str) -> Option<&str> {
    let line =
        line.trim_start_matches(|c: char| c.is_whitespace() || "-\"'\u{feff}\u{200b}".contains(c));
    let (name, rest) = line.split_at(line.find(|c| !is_name_char(c)).unwrap_or(line.len()));
    let rest = rest.trim_start_matches(|c: char| c.is_whitespace() || "\"'".contains(c));
    let value = rest.strip_prefix([':', '=', '：']);
    // A sentence may open with `Tools:` or `allow:`, so only a field's own spelling is enough
    // without a value that fits it.
    let is_exact = is_field_name(name);
    let is_field = match value {
        Some(value) => is_exact || is_setting(value),
        None => is_exact && (rest.is_empty() && name.contains('_') || is_setting(rest)),
    };
    (is_field && name.len() <= MAX_NAME_BYTES).then_some(name)
}

/// The names inside a value that could be fields: in text that is not YAML, or in a nested map.
fn buried_names(value: &Value) -> Vec<&str> {
    match value {
        Value::Raw(text) => inline_names(text).collect(),
        Value::List(items) => items.iter().flat_map(buried_names).collect(),
        Value::Map(fields) => {
            let own = fields.iter().map(|field| &*field.key).filter(|name| is_field_name(name));
            own.chain(fields.iter().flat_map(|field| buried_names(&field.value))).collect()
        }
        Value::Empty | Value::Text(_) => Vec::new(),
    }
}

fn is_field_name(name: &str) -> bool {
    Key::of(name).is_some() && name.starts_with(char::is_lowercase)
}

/// Each name in running text that is followed by a colon and a value such as `true` or `Read`.
fn inline_names(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(':').filter_map(|(colon, _)| {
        let name = text[..colon].rsplit(|c| !is_name_char(c)).next()?;
        (name.len() <= MAX_NAME_BYTES && is_setting(&text[colon + 1..])).then_some(name)
    })
}

fn is_setting(value: &str) -> bool {
    let value = value.trim_start_matches([' ', '"', '\'']);
    let word = value.split(|c| !is_name_char(c)).next().unwrap_or_default();
    // `search the web` is prose; `Read, Grep` and `read_file` are tools.
    let is_tool =
        parse_grant(word).is_ok_and(|g| g.tool == word || word.starts_with(char::is_uppercase));
    value.starts_with('[')
        || is_tool
        || matches!(word, "true" | "True" | "yes" | "plan" | "worktree")
        || word.parse::<u64>().is_ok()
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}
