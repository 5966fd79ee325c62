//! The real binary, run as a user runs it, against a scripted model on loopback.
#![allow(clippy::unwrap_used)]

mod agents;
mod arguments;
mod configuration;
mod confinement;
mod custom_types;
mod delegation;
mod first_run;
mod output;
mod parallel_edits;
mod pty;
mod recovery;
mod resuming;
mod sessions;
mod sigkill_soak;
mod store_faults;
mod terminal;
mod tui;
mod world;
