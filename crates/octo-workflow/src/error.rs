//! Why a script gave no result.

use std::fmt;

use serde_json::Value;

/// How much of [`ScriptError::partial`] is displayed.
const SHOWN_PARTIAL_BYTES: usize = 16 * 1024;

/// Positions count from 1, in lines and characters of the script as it was written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScriptError {
    pub message: String,
    pub line: Option<u32>,
    pub column: Option<u32>,
    /// What succeeded regardless: the other items of a group, or a result that hid a failure.
    pub partial: Option<Box<Value>>,
}

impl ScriptError {
    pub fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), ..Self::default() }
    }
}

impl fmt::Display for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.column) {
            (Some(line), Some(column)) => write!(f, "line {line}, column {column}: ")?,
            (Some(line), None) => write!(f, "line {line}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.message)?;
        match &self.partial {
            Some(partial) => {
                write!(f, "\nPartial result: {}", clip(&partial.to_string(), SHOWN_PARTIAL_BYTES))
            }
            None => Ok(()),
        }
    }
}

impl std::error::Error for ScriptError {}

/// Cuts visibly.
pub(crate) fn clip(text: &str, bytes: usize) -> String {
    match text.split_at(text.floor_char_boundary(bytes)) {
        (all, "") => all.to_owned(),
        (kept, rest) => format!("{kept}… [{} more bytes]", rest.len()),
    }
}
