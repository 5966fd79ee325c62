//! The async side of a run: one response in, the steps that it caused out, and again.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use rustix::time::ClockId;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::limits::{COMPUTE, computed_too_long, cpu_time};
use crate::source::Source;
use crate::vm::{self, Job, Turn};
use crate::{Host, Response, ScriptError};

/// Runs a script, on a thread of its own, to its result. Dropping the future stops it.
///
/// However the script ends, every step that was started has been answered when this returns.
pub async fn run(script: &str, args: Value, host: &dyn Host) -> Result<Value, ScriptError> {
    run_within(script, args, host, COMPUTE).await
}

/// As [`run`], with another limit on computing without a pause.
pub async fn run_within(
    script: &str,
    args: Value,
    host: &dyn Host,
    compute: Duration,
) -> Result<Value, ScriptError> {
    let mut script = Script::start(Source::new(script)?, args, compute)?;
    let mut open = HashSet::new();
    let end = loop {
        let turn = script.turn().await;
        for (step, request) in turn.steps {
            if request.awaits_response() {
                open.insert(step);
            }
            host.start(step, request).await;
        }
        if let Some(end) = turn.end {
            break end;
        }
        // If the thread is gone, its next turn says so.
        let _ = script.responses.send(answer(host, &mut open).await?);
    };
    drop(script);
    let mut late = Vec::new();
    while !open.is_empty() {
        late.extend(answer(host, &mut open).await?.agent_id);
    }
    end.map_err(|mut error| {
        if !late.is_empty() {
            let ids = octo_catalog::name_list(&late, "");
            error.message += &format!("\nThese agents were left to finish after that: {ids}");
        }
        error
    })
}

async fn answer(host: &dyn Host, open: &mut HashSet<u32>) -> Result<Response, ScriptError> {
    let response = host.next().await;
    if !open.remove(&response.step) {
        return Err(ScriptError::new(format!(
            "step {} was answered, but the script is not waiting for it. The record of this run \
             does not fit the script; start a new run",
            response.step
        )));
    }
    Ok(response)
}

/// The handle of a script's thread.
struct Script {
    responses: mpsc::Sender<Response>,
    turns: UnboundedReceiver<Turn>,
    cancelled: Arc<AtomicBool>,
    compute: Duration,
}

impl Script {
    fn start(source: Source, args: Value, compute: Duration) -> Result<Self, ScriptError> {
        let (responses, inbox) = mpsc::channel();
        let (reports, turns) = unbounded_channel();
        let cancelled = Arc::<AtomicBool>::default();
        let job = Job { source, args, compute, cancelled: cancelled.clone(), inbox, reports };
        vm::spawn(move || job.serve())?;
        Ok(Self { responses, turns, cancelled, compute })
    }

    /// QuickJS consults the guard only every few thousand operations, and a built-in on a huge
    /// value is one operation. So a turn is given up once it has taken three times the limit, by
    /// the wall and in the whole process's CPU time.
    async fn turn(&mut self) -> Turn {
        let patience = self.compute.saturating_mul(3);
        let began = cpu_time(ClockId::ProcessCPUTime);
        let mut next = pin!(self.turns.recv());
        let failure = loop {
            match tokio::time::timeout(patience, &mut next).await {
                Ok(Some(turn)) => return turn,
                Ok(None) => break "the script engine stopped unexpectedly".to_owned(),
                Err(_) if cpu_time(ClockId::ProcessCPUTime) - began > patience => {
                    break computed_too_long(self.compute);
                }
                Err(_) => {}
            }
        };
        Turn::failed(ScriptError::new(failure))
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }
}
