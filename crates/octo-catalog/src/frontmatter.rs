//! Splits an agent file or a skill into fields and body.
//!
//! Many real files are not valid YAML, mostly for a `: ` in the description. Such frontmatter is
//! read one field at a time, so that a slip in one field can't spoil another.

use crate::text::{fold, one_line};
use crate::yaml::{self, Field, Value};

const MAX_FRONTMATTER_BYTES: usize = 64 * 1024;
const MAX_KEY_BYTES: usize = 40;

pub struct Document<'a> {
    /// Their lines count from the start of the file.
    pub fields: Vec<Field>,
    /// The file up to its closing `---`.
    pub head: &'a str,
    pub body: &'a str,
}

pub fn parse(text: &str) -> Result<Document<'_>, String> {
    let mut lines = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((line.trim_end(), *end - line.len(), *end))
    });
    let opening = lines.find(|(line, ..)| !line.is_empty());
    let Some((_, _, start)) = opening.filter(|(line, ..)| line.trim_start() == "---") else {
        return Err("it has no frontmatter; start it with a line `---`, a line \
                    `description: ...` and another `---`"
            .to_owned());
    };
    let Some((_, end, body_start)) = lines.find(|(line, ..)| *line == "---") else {
        return Err("its frontmatter is never closed; add a line `---` after the fields".to_owned());
    };
    let source = &text[start..end];
    if source.len() > MAX_FRONTMATTER_BYTES {
        let limit = MAX_FRONTMATTER_BYTES / 1024;
        return Err(format!("its frontmatter is over the limit of {limit} KB; shorten it"));
    }
    // Text copied from a web page has no-break spaces, with which a denied command never matches.
    let source = source.replace('\u{a0}', " ");
    let mut fields = yaml::parse_map(&source).unwrap_or_else(|| recover(&source));
    let lines_before = text[..start].lines().count();
    fields.iter_mut().for_each(|field| field.line += lines_before);
    Ok(Document { fields, head: &text[..end], body: &text[body_start..] })
}

pub fn is_description(field: &Field) -> bool {
    fold(&field.key) == "description"
}

impl Document<'_> {
    /// The `description` field on one line, with any example dialogue that spilled out of it.
    pub fn description(&self) -> Result<String, String> {
        let Some(index) = self.fields.iter().position(is_description) else {
            return Err("`description` is missing; add a line `description: ...` that tells the \
                        model when to use it"
                .to_owned());
        };
        let mut text = prose(&self.fields[index].value);
        for spilled in self.fields[index + 1..].iter().take_while(|field| is_dialogue(field)) {
            text += &format!(" {}: {}", spilled.key, prose(&spilled.value));
        }
        match one_line(&text) {
            text if text.is_empty() => {
                Err("`description` is empty; tell the model when to use it".to_owned())
            }
            text => Ok(text),
        }
    }
}

/// Whether a field is really an unindented line of the examples in a description.
pub fn is_dialogue(field: &Field) -> bool {
    let key = field.key.trim_end_matches(|c: char| c.is_ascii_digit() || c == ' ');
    matches!(key, "Context" | "Example" | "Examples")
        || matches!(fold(key).as_str(), "user" | "assistant" | "commentary")
}

fn prose(value: &Value) -> String {
    match value {
        Value::Empty => String::new(),
        Value::Text(text) => text.clone(),
        Value::Raw(text) => text.trim_start_matches(['|', '>']).to_owned(),
        Value::List(items) => items.iter().map(prose).collect::<Vec<_>>().join(", "),
        Value::Map(fields) => {
            let pairs =
                fields.iter().map(|field| format!("{}: {}", field.key, prose(&field.value)));
            pairs.collect::<Vec<_>>().join(" ")
        }
    }
}

/// Starts a field at each unindented `key:`, and parses each field alone.
fn recover(source: &str) -> Vec<Field> {
    let mut written: Vec<(&str, usize, String)> = Vec::new();
    for (index, line) in source.lines().enumerate() {
        if let Some((key, rest)) = split_key(line) {
            written.push((key, index + 1, rest.trim().to_owned()));
        } else if let Some((.., value)) = written.last_mut() {
            value.push('\n');
            value.push_str(&line.replace('\t', "  "));
        } else if !line.trim().is_empty() && !line.trim_start().starts_with('#') {
            // Text before the first key becomes an unknown field, so that it is reported.
            written.push((line.trim(), index + 1, String::new()));
        }
    }
    let field = |(key, line, text): (&str, usize, String)| {
        let parsed = yaml::parse_map(&format!("key: {text}\n")).map(<[Field; 1]>::try_from);
        let value = match parsed {
            Some(Ok([field])) => field.value,
            _ => Value::Raw(text.trim().to_owned()),
        };
        Field { key: key.to_owned(), value, line }
    };
    written.into_iter().map(field).collect()
}

fn split_key(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_name = key.starts_with(char::is_alphabetic)
        && key.len() <= MAX_KEY_BYTES
        && key.split(' ').count() <= 2
        && key.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c))
        && !rest.starts_with("//");
    (is_name || key == "<<").then_some((key, rest))
}
