#![allow(clippy::unwrap_used)]

mod concessions;
mod errors;
mod fake;
mod gate;
mod http;
mod providers;
mod quirks;
mod requests;
mod retries;
mod streams;
mod transcripts;
mod warmup;
