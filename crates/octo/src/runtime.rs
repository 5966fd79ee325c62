//! What the commands share that run agents, or other async work.

use std::env;

use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

use crate::exit::{Exit, usage};

pub fn refuse_inside_child() -> anyhow::Result<()> {
    if env::var_os(octo_tools::CHILD_MARKER).is_some() {
        return Err(usage(
            "a sub-agent's command can't run agents. Do the work yourself, or say in your report \
             what is left to delegate",
        ));
    }
    Ok(())
}

pub fn on_runtime(work: impl Future<Output = anyhow::Result<Exit>>) -> anyhow::Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let exit = runtime.block_on(async {
        // Turns a write past `ulimit -f` from a silent death into an error that the store explains.
        drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);
        work.await
    });
    // A search or a write to a full pipe may still hold a thread, and must not hold the exit.
    runtime.shutdown_background();
    exit
}
