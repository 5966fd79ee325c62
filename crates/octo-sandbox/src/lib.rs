//! Runs a command confined, and ends its whole tree.
//!
//! Each command gets a helper: this same program, started again. The helper confines the shell,
//! adopts whatever the shell leaves behind, and kills it all when the shell exits, when asked to,
//! or when its socket to the caller closes. `docs/sandbox.md` lists the guarantees.

#![allow(unsafe_code)]

mod arenas;
mod command;
mod error;
mod helper;
mod layout;
mod level;
mod open_files;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod platform;
mod process;
mod sandbox;
#[cfg(any(test, target_os = "macos"))]
mod seatbelt;
mod wire;

pub use arenas::share_heaps_among_threads;
pub use command::{Command, Confinement, Loopback, MAX_SCRIPT_BYTES, Network};
pub use error::Error;
pub use helper::run_helper_if_asked;
pub use level::Level;
pub use open_files::raise_open_file_limit;
pub use process::{Exit, Pipes, Process};
pub use sandbox::Sandbox;

/// Lets a test binary be its own helper, so that `Sandbox::new()` works under the standard test
/// harness. Write `octo_sandbox::helper_in_tests!();` once, at the top level of the test crate.
#[macro_export]
macro_rules! helper_in_tests {
    () => {
        #[allow(unsafe_code)]
        const _: () = {
            extern "C" fn before_main() {
                $crate::run_helper_if_asked();
            }
            #[used]
            #[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
            #[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
            static BEFORE_MAIN: extern "C" fn() = before_main;
        };
    };
}
