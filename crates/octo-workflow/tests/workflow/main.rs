#![allow(clippy::unwrap_used)]

mod built_ins;
mod errors;
mod fake;
mod limits;
mod replay;
mod saved;
mod script;
