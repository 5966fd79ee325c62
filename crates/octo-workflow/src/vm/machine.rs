//! One script's turns: give it a response, let it run until it pauses, and see how it stands.

use std::cell::RefCell;
use std::rc::Rc;

use rquickjs::context::EvalOptions;
use rquickjs::function::IntoArgs;
use rquickjs::{Ctx, Exception, FromJs, Function, Object, Promise, Value};
use serde_json::Value as Json;

use super::rejections::Rejections;
use super::{Turn, thrown};
use crate::limits::{Guard, MB, RESULT_BYTES};
use crate::outbox::{Outbox, Refusal};
use crate::source::{FILE_NAME, Source};
use crate::{Response, ScriptError};

pub struct Machine<'a, 'js> {
    ctx: Ctx<'js>,
    source: &'a Source,
    guard: Rc<Guard>,
    rejections: &'a Rejections,
    outbox: Rc<RefCell<Outbox>>,
    /// The functions that `globals.js` returns.
    hooks: Object<'js>,
    /// The promise of the script's result, once it has begun.
    main: Option<Promise<'js>>,
    open_steps: usize,
}

impl<'a, 'js> Machine<'a, 'js> {
    pub fn new(
        ctx: Ctx<'js>,
        source: &'a Source,
        args: &Json,
        guard: Rc<Guard>,
        rejections: &'a Rejections,
    ) -> Result<Self, ScriptError> {
        let outbox = Rc::<RefCell<Outbox>>::default();
        let hooks = install(&ctx, args, outbox.clone(), guard.clone())
            .map_err(|error| thrown::caught(&ctx, source, error))?;
        Ok(Self { ctx, source, guard, rejections, outbox, hooks, main: None, open_steps: 0 })
    }

    pub fn begin(&mut self) -> Turn {
        self.guard.begin_turn();
        let function = function(&self.ctx, FILE_NAME, &self.source.function());
        let begun = function.and_then(|function| function.call(()));
        let begun = begun.map(|main| self.main = Some(main));
        self.finish_turn(begun.map_err(|error| self.caught(error)))
    }

    pub fn deliver(&mut self, Response { step, agent_id, result }: Response) -> Turn {
        self.guard.begin_turn();
        self.open_steps -= 1;
        let (ok, json) = (result.is_ok(), result.unwrap_or_else(Json::String).to_string());
        self.finish_turn(self.hook("deliver", (step, agent_id, ok, json)))
    }

    fn finish_turn(&mut self, begun: Result<(), ScriptError>) -> Turn {
        let drained = begun.and_then(|()| self.drain());
        let mut steps = self.outbox.borrow_mut().take();
        self.open_steps += steps.iter().filter(|(_, request)| request.awaits_response()).count();
        let mut end = drained.and_then(|()| self.result()).transpose();
        if let Some(reason) = self.guard.reason() {
            let at = end.and_then(Result::err).unwrap_or_default();
            end = Some(Err(ScriptError { message: reason.clone(), ..at }));
        }
        if let Some(Err(_)) = end {
            // A script that has failed starts nothing more, but its last words help to mend it.
            let first = steps.iter().position(|(_, request)| request.awaits_response());
            steps.truncate(first.unwrap_or(steps.len()));
        }
        Turn { steps, end }
    }

    fn drain(&self) -> Result<(), ScriptError> {
        self.ctx.drain_jobs().map_err(|error| match error.into_value(&self.ctx) {
            Ok(thrown) => self.describe(&thrown),
            Err(error) => self.caught(error),
        })
    }

    /// None while the script, or work that it did not await, goes on.
    fn result(&self) -> Result<Option<Json>, ScriptError> {
        let settled = self.main.as_ref().and_then(Promise::result::<Value>);
        let value = settled.transpose().map_err(|error| self.caught(error))?;
        if self.open_steps > 0 {
            return Ok(None);
        }
        let Some(value) = value else {
            let stuck = "the script awaits a promise that can never settle: no agent is at work";
            return Err(match self.rejections.first(&self.ctx) {
                Some(cause) => self.explain(stuck, &cause),
                None => ScriptError::new(stuck),
            });
        };
        // Encoding reads a returned outcome, which counts as looking at it.
        let result = self.encode(value)?;
        let ignored = match self.rejections.first(&self.ctx) {
            Some(reason) => Some(("a failure was neither awaited nor caught", reason)),
            None => self.hook::<Vec<Value>>("unchecked", ())?.into_iter().next().map(|reason| {
                ("the script never checked `ok` on an outcome that had failed", reason)
            }),
        };
        match ignored {
            None => Ok(Some(result)),
            Some((how, reason)) => {
                let error = self.explain(how, &reason);
                let partial = if result.is_null() { error.partial } else { Some(result.into()) };
                Err(ScriptError { partial, ..error })
            }
        }
    }

    fn encode(&self, value: Value<'js>) -> Result<Json, ScriptError> {
        let unusable = |cause| ScriptError::new(format!("the result can't be returned: {cause}"));
        let json: String =
            self.hook("encode", (value,)).map_err(|error| unusable(error.message))?;
        if json.len() > RESULT_BYTES {
            return Err(unusable(format!("it is over {} MB; return less", RESULT_BYTES / MB)));
        }
        serde_json::from_str(&json).map_err(|error| unusable(error.to_string()))
    }

    fn hook<T: FromJs<'js>>(&self, name: &str, args: impl IntoArgs<'js>) -> Result<T, ScriptError> {
        let called = self.hooks.get::<_, Function>(name).and_then(|hook| hook.call(args));
        called.map_err(|error| thrown::caught(&self.ctx, self.source, error))
    }

    fn caught(&self, error: rquickjs::Error) -> ScriptError {
        if error.is_exception() {
            self.describe(&self.ctx.catch())
        } else {
            ScriptError::new(error)
        }
    }

    fn explain(&self, what: &str, cause: &Value<'js>) -> ScriptError {
        let error = self.describe(cause);
        ScriptError { message: format!("{what}: {}", error.message), ..error }
    }

    /// Keeps the finished items of a group that failed.
    fn describe(&self, thrown: &Value<'js>) -> ScriptError {
        let error = thrown::describe(self.source, thrown);
        let finished = self.hook::<Option<Value>>("finished", (thrown.clone(),)).ok().flatten();
        let partial = finished.and_then(|items| self.encode(items).ok()).map(Box::new);
        ScriptError { partial, ..error }
    }
}

fn install<'js>(
    ctx: &Ctx<'js>,
    args: &Json,
    outbox: Rc<RefCell<Outbox>>,
    guard: Rc<Guard>,
) -> rquickjs::Result<Object<'js>> {
    let emit = Function::new(ctx.clone(), move |ctx: Ctx<'js>, json: String| {
        let pushed = outbox.borrow_mut().push(&json);
        pushed.map_err(|refusal| match refusal {
            Refusal::Call(reason) => Exception::throw_range(&ctx, &reason),
            Refusal::Run(reason) => {
                guard.trip(reason.clone());
                Exception::throw_range(&ctx, &reason)
            }
        })
    })?;
    function(ctx, "withheld.js", include_str!("withheld.js"))?.call::<_, ()>(())?;
    function(ctx, "globals.js", include_str!("globals.js"))?.call((emit, args.to_string()))
}

fn function<'js>(ctx: &Ctx<'js>, name: &str, code: &str) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.filename = Some(name.to_owned());
    ctx.eval_with_options(code, options)
}
