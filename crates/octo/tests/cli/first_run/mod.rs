//! From nothing to a first answer: local servers, the dialogue, `doctor`, and a release archive.
//!
//! Every address that octo probes here is a port that the test opened.

mod archive;
mod dialogue;
mod doctor;
mod fake;
mod inference;
mod neighbours;
mod running;
mod starting;
