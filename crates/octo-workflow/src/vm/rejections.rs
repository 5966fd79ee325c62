//! The rejected promises that nothing has handled so far.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use rquickjs::{Ctx, Persistent, Runtime, Value};

type Held = Persistent<Value<'static>>;

/// Must be dropped before its runtime, whose values it holds.
#[derive(Default)]
pub struct Rejections {
    /// By promise: its place in the order of rejections, and the reason.
    unhandled: RefCell<HashMap<Held, (u64, Held)>>,
    seen: Cell<u64>,
}

impl Rejections {
    pub fn track(runtime: &Runtime) -> Rc<Self> {
        let rejections = Rc::<Self>::default();
        let weak = Rc::downgrade(&rejections);
        runtime.set_host_promise_rejection_tracker(Some(Box::new(
            move |ctx, promise, reason, handled| {
                let Some(this) = weak.upgrade() else { return };
                let promise = Persistent::save(&ctx, promise);
                if handled {
                    this.unhandled.borrow_mut().remove(&promise);
                } else {
                    let place = this.seen.replace(this.seen.get() + 1);
                    let reason = Persistent::save(&ctx, reason);
                    this.unhandled.borrow_mut().insert(promise, (place, reason));
                }
            },
        )));
        rejections
    }

    pub fn first<'js>(&self, ctx: &Ctx<'js>) -> Option<Value<'js>> {
        let unhandled = self.unhandled.borrow();
        let (_, reason) = unhandled.values().min_by_key(|(place, _)| *place)?;
        reason.clone().restore(ctx).ok()
    }
}
