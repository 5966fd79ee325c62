//! The HTTP API, on the real engine and a scripted model. The page is tested in `browser/`.

#![allow(clippy::unwrap_used)]

mod access;
mod branches;
mod changes;
mod events;
mod sessions;
mod world;

octo_sandbox::helper_in_tests!();
