//! Turns a script into a function, and positions in that function back into the script's.

use crate::ScriptError;
use crate::limits::{MB, SCRIPT_BYTES};

pub const FILE_NAME: &str = "<workflow>";
/// It shares the script's first line, so that line numbers need no mending.
const OPENING: &str = "(async function () {";

pub struct Source(String);

impl Source {
    pub fn new(script: &str) -> Result<Self, ScriptError> {
        if script.len() > SCRIPT_BYTES {
            let limit = SCRIPT_BYTES / MB;
            return Err(ScriptError::new(format!("the script is over {limit} MB; shorten it")));
        }
        if script.trim().is_empty() {
            return Err(ScriptError::new("the script is empty"));
        }
        if script.contains('\0') {
            return Err(ScriptError::new("the script holds a NUL byte; write it as \\0"));
        }
        Ok(Self(script.strip_prefix("#!").map_or(script.to_owned(), |rest| format!("//{rest}"))))
    }

    pub fn function(&self) -> String {
        format!("{OPENING}{}\n}})", self.0)
    }

    /// Places an error at the innermost frame of `stack` that is the script's own.
    pub fn locate(&self, message: String, stack: &str) -> ScriptError {
        let Some((line, column)) = stack.lines().find_map(position) else {
            return ScriptError::new(message);
        };
        let Some(text) = self.0.lines().nth(line.saturating_sub(1)) else {
            let message = "SyntaxError: the brackets or quotes do not match up by the script's end";
            let line = Some(self.0.lines().count() as u32);
            return ScriptError { line, ..ScriptError::new(message) };
        };
        // QuickJS counts columns in bytes.
        let offset = column.saturating_sub(if line == 1 { OPENING.len() + 1 } else { 1 });
        let column = text[..text.floor_char_boundary(offset)].chars().count() + 1;
        let first_word = text.trim_start().split([' ', '{']).next();
        let hint = match first_word {
            Some("import" | "export") if message.starts_with("SyntaxError") => {
                ". A workflow is the body of an async function, not a module: drop `import` and \
                 `export`, and `return` the result"
            }
            _ => "",
        };
        let (line, column) = (Some(line as u32), Some(column as u32));
        ScriptError { line, column, ..ScriptError::new(message + hint) }
    }
}

fn position(frame: &str) -> Option<(usize, usize)> {
    let (_, place) = frame.rsplit_once(FILE_NAME)?;
    let (line, column) = place.strip_prefix(':')?.trim_end_matches(')').split_once(':')?;
    Some((line.parse().ok()?, column.parse().ok()?))
}
