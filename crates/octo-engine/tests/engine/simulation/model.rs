//! The simulation's model. Every task, message, deed and report that it writes is unique.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use octo_testkit::{Call, Reply, Request, Stall, Step};
use parking_lot::Mutex;
use serde_json::json;

use crate::act::act;
use crate::compaction::asks_for_summary;
use crate::world::*;

const WILD_REPLIES: u32 = 90;

#[derive(Clone)]
pub struct Model(Arc<Mutex<State>>);

struct State {
    rng: Rng,
    serial: u32,
    spawned: u32,
    wild_replies: u32,
    to_fill: usize,
    filled: bool,
    children_asking: usize,
    most_children_asking: usize,
}

struct Asking(Model);

impl Drop for Asking {
    fn drop(&mut self) {
        self.0.0.lock().children_asking -= 1;
    }
}

impl Model {
    pub fn install(world: &World, rng: Rng) -> Self {
        let (serial, spawned, to_fill, filled, children_asking, most_children_asking) =
            Default::default();
        let state = State {
            rng,
            serial,
            spawned,
            wild_replies: WILD_REPLIES,
            to_fill,
            filled,
            children_asking,
            most_children_asking,
        };
        let model = Self(Arc::new(Mutex::new(state)));
        let answering = model.clone();
        world.model.otherwise(Step::run(move |request| answering.clone().answer(request)));
        model
    }

    /// From now on there are no faults and no new work.
    pub fn calm_down(&self) {
        self.0.lock().wild_replies = 0;
    }

    pub fn fill_slots(&self, slots: usize) {
        self.0.lock().to_fill = slots;
    }

    pub fn slots_were_filled(&self) -> bool {
        self.0.lock().filled
    }

    pub fn most_children_asking(&self) -> usize {
        self.0.lock().most_children_asking
    }

    async fn answer(self, request: Arc<Request>) -> Reply {
        let is_child = request.opening().starts_with("TASK-");
        let (reply, delay) = {
            let mut state = self.0.lock();
            state.children_asking += usize::from(is_child);
            state.most_children_asking = state.most_children_asking.max(state.children_asking);
            state.filled |=
                request.opening().contains("FILLER") && state.children_asking == state.to_fill;
            let delay = if request.opening().contains("FILLER") {
                60_000
            } else {
                state.rng.u64(..3) * 1_000
            };
            (state.reply(&request, is_child), Duration::from_millis(delay))
        };
        let _asking = is_child.then(|| Asking(self.clone()));
        tokio::time::sleep(delay).await;
        reply
    }
}

impl State {
    fn unique(&mut self, kind: &str) -> String {
        self.serial += 1;
        format!("{kind}-{}.", self.serial)
    }

    fn reply(&mut self, request: &Request, is_child: bool) -> Reply {
        let wild = self.wild_replies > 0;
        self.wild_replies -= u32::from(wild);
        let filling = self.to_fill > 0
            && !is_child
            && !self.filled
            && request.news().contains("one more thing");
        let reply = if asks_for_summary(request) {
            Reply::text("a summary")
        } else if filling {
            Reply::calls((0..self.to_fill).map(|_| spawn(&(self.unique("TASK") + " FILLER"))))
        } else if wild && self.rng.u8(..10) < if is_child { 5 } else { 7 } {
            Reply::calls((0..self.rng.usize(1..5)).map(|_| match is_child {
                true if request.offers("act") => self.deed(),
                true => Call::read(&self.unique("FILE")),
                false => self.root_call(),
            }))
        } else {
            Reply::text(if is_child { self.unique("REPORT") } else { "an answer".into() })
        };
        if wild { self.maybe_spoil(reply) } else { reply }
    }

    fn deed(&mut self) -> Call {
        act(&self.unique("DEED"))
            .with("ms", self.rng.u64(..3) * 1_000)
            .with("ask", self.rng.u8(..12) == 0)
    }

    fn root_call(&mut self) -> Call {
        let child = self.rng.u32(1..=self.spawned + 1);
        match self.rng.u8(..12) {
            0..6 => {
                self.spawned += 1;
                let kind =
                    ["brief", "general", "general", "explore", "explore"][self.rng.usize(..5)];
                spawn(&self.unique("TASK"))
                    .with("subagent_type", kind)
                    .with("run_in_background", self.rng.bool())
            }
            6..9 => send(child, &self.unique("MAIL")),
            9 => kill(child),
            10 => Call::new("sub_agent_status", json!({})),
            _ => self.deed(),
        }
    }

    fn maybe_spoil(&mut self, reply: Reply) -> Reply {
        match self.rng.u8(..40) {
            0 => Reply::error(429, "slow down").header("retry-after", "2"),
            1 => Reply::error(529, "overloaded"),
            2 => Reply::error(400, "a bad request"),
            3 => Reply::error(400, "prompt is too long"),
            4 => reply.cut_after(1),
            5 | 16 | 17 => reply.pause(secs(2)).cut_after(2),
            6 => reply.stall_after(1, Stall::Silent),
            7 => reply.truncated(),
            8 => reply.usage(SMALL_WINDOW, 10),
            9..16 | 18..24 => reply.pause(secs(1)),
            _ => reply,
        }
    }
}
