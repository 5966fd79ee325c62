#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod files;
mod isolation;
mod levels;
mod lifetime;
mod protected;
mod running;
mod scene;
mod sockets;

octo_sandbox::helper_in_tests!();
