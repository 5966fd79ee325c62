//! `grep` and `glob`.

mod filter;
mod glob;
mod grep;
mod passes;
mod scan;
mod walk;

pub use glob::Glob;
pub use grep::Grep;
pub use passes::Passes;

/// A search stops once it has this much to show.
const RESULT_BYTES: usize = 30_000;
