//! The script's thread: a QuickJS runtime with the globals of `globals.js`, run a turn at a time.

mod machine;
mod rejections;
mod thrown;

use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rquickjs::{Context, Module, Runtime};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use self::machine::Machine;
use self::rejections::Rejections;
use crate::limits::{Guard, MEMORY_BYTES, STACK_BYTES};
use crate::source::{FILE_NAME, Source};
use crate::{Request, Response, ScriptError};

/// What a script did between two pauses.
pub struct Turn {
    pub steps: Vec<(u32, Request)>,
    pub end: Option<Result<Value, ScriptError>>,
}

impl Turn {
    pub fn failed(error: ScriptError) -> Self {
        Self { steps: Vec::new(), end: Some(Err(error)) }
    }
}

pub struct Job {
    pub source: Source,
    pub args: Value,
    pub compute: Duration,
    pub cancelled: Arc<AtomicBool>,
    pub inbox: mpsc::Receiver<Response>,
    pub reports: UnboundedSender<Turn>,
}

impl Job {
    /// Reports a first turn, and one for each response, until the script or the run ends.
    pub fn serve(self) {
        if let Err(error) = self.take_turns() {
            let _ = self.reports.send(Turn::failed(error));
        }
    }

    fn take_turns(&self) -> Result<(), ScriptError> {
        let context = context()?;
        let guard = Rc::new(Guard::new(self.compute, self.cancelled.clone()));
        let interrupt = interrupt(guard.clone(), self.reports.clone());
        context.runtime().set_interrupt_handler(Some(Box::new(interrupt)));
        let rejections = Rejections::track(context.runtime());
        context.with(|ctx| {
            let mut machine = Machine::new(ctx, &self.source, &self.args, guard, &rejections)?;
            let mut turn = machine.begin();
            loop {
                let ended = turn.end.is_some();
                if self.reports.send(turn).is_err() || ended {
                    return Ok(());
                }
                let Ok(response) = self.inbox.recv() else { return Ok(()) };
                turn = machine.deliver(response);
            }
        })
    }
}

/// No `catch` sees an interrupt, but a few built-ins, such as `new Promise`, turn it into a
/// rejection. A script that keeps dodging this way is reported and never run again: its thread
/// can't be ended safely, so it is parked.
fn interrupt(guard: Rc<Guard>, reports: UnboundedSender<Turn>) -> impl FnMut() -> bool {
    const MOST_DODGES: u32 = 100;
    let mut interrupts = 0;
    move || {
        let Some(reason) = guard.poll() else { return false };
        interrupts += 1;
        if interrupts > MOST_DODGES {
            let _ = reports.send(Turn::failed(ScriptError::new(reason)));
            loop {
                thread::park();
            }
        }
        true
    }
}

/// Checks a script's syntax, and runs none of it.
pub fn check(script: &str) -> Result<(), ScriptError> {
    let source = Source::new(script)?;
    let compile = move || {
        context()?.with(|ctx| {
            let compiled = Module::declare(ctx.clone(), FILE_NAME, source.function());
            compiled.map(drop).map_err(|error| thrown::caught(&ctx, &source, error))
        })
    };
    spawn(compile)?.join().unwrap_or_else(|_| Err(cannot_start("it panicked")))
}

/// The thread's stack is well over the script's limit, so that the limit is met first.
pub fn spawn<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>, ScriptError> {
    let builder = thread::Builder::new().name("workflow".to_owned()).stack_size(2 * STACK_BYTES);
    builder.spawn(work).map_err(cannot_start)
}

fn context() -> Result<Context, ScriptError> {
    let runtime = Runtime::new().map_err(cannot_start)?;
    runtime.set_memory_limit(MEMORY_BYTES);
    runtime.set_max_stack_size(STACK_BYTES);
    Context::full(&runtime).map_err(cannot_start)
}

fn cannot_start(cause: impl std::fmt::Display) -> ScriptError {
    ScriptError::new(format!("the script engine can't start: {cause}"))
}
