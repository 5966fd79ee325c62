//! The part of YAML that frontmatter needs. Keys may repeat and keep their lines, and aliases
//! are never expanded, so a small file can't become a large value.

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};

const MAX_DEPTH: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Empty,
    Text(String),
    List(Vec<Value>),
    Map(Vec<Field>),
    /// What was written, where that is not YAML that this module reads.
    Raw(String),
}

#[derive(Clone, Debug)]
pub struct Field {
    pub key: String,
    pub value: Value,
    pub line: usize,
}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key && self.value == other.value
    }
}

impl Value {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text.trim()),
            _ => None,
        }
    }

    pub fn flag(&self) -> Result<bool, String> {
        match self.text().map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "yes" | "on") => Ok(true),
            Some("false" | "no" | "off") => Ok(false),
            _ => Err(self.expected("true or false")),
        }
    }

    /// Words the complaint that this value is not what was `wanted`.
    pub fn expected(&self, wanted: &str) -> String {
        let found = match self {
            Self::Empty => "nothing".to_owned(),
            Self::Text(text) | Self::Raw(text) => format!("`{text:.80}`"),
            Self::List(_) => "a list".to_owned(),
            Self::Map(_) => "a map".to_owned(),
        };
        format!("expected {wanted}, found {found}")
    }
}

/// The fields of a document that is one map, else `None`.
pub fn parse_map(source: &str) -> Option<Vec<Field>> {
    let mut events = Events(Parser::new_from_str(source));
    let (Event::StreamStart, Event::DocumentStart(_)) = (events.next()?.0, events.next()?.0) else {
        return None;
    };
    let first = events.next()?.0;
    match (events.value(first, 0)?, events.next()?.0, events.next()?.0) {
        (Value::Map(fields), Event::DocumentEnd, Event::StreamEnd) => Some(fields),
        _ => None,
    }
}

struct Events<'a>(Parser<'a, StrInput<'a>>);

impl<'a> Events<'a> {
    fn next(&mut self) -> Option<(Event<'a>, usize)> {
        let (event, span) = self.0.next_event()?.ok()?;
        Some((event, span.start.line()))
    }

    fn value(&mut self, first: Event<'a>, depth: usize) -> Option<Value> {
        match first {
            _ if depth > MAX_DEPTH => None,
            Event::Scalar(text, ScalarStyle::Plain, 0, None)
                if matches!(&*text, "" | "~" | "null") =>
            {
                Some(Value::Empty)
            }
            Event::Scalar(text, _, 0, None) => Some(Value::Text(text.into_owned())),
            Event::SequenceStart(_, None) => {
                let mut items = Vec::new();
                loop {
                    match self.next()?.0 {
                        Event::SequenceEnd => return Some(Value::List(items)),
                        event => items.push(self.value(event, depth + 1)?),
                    }
                }
            }
            Event::MappingStart(_, None) => {
                let mut fields = Vec::new();
                loop {
                    match self.next()? {
                        (Event::MappingEnd, _) => return Some(Value::Map(fields)),
                        (Event::Scalar(key, ..), line) => {
                            let event = self.next()?.0;
                            let value = self.value(event, depth + 1)?;
                            fields.push(Field { key: key.into_owned(), value, line });
                        }
                        _ => return None,
                    }
                }
            }
            _ => None,
        }
    }
}
