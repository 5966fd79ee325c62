//! A seeded model and a seeded user do random things to the engine, which must hold its invariants.
//!
//! `OCTO_SEEDS=0..10000` picks the seeds. The clock is simulated, but the store and the file tools
//! use real threads, so a seed fixes the choices and not quite their interleaving.

mod invariants;
mod model;

use std::time::Duration;

use fastrand::Rng;
use octo_engine::{Feed, Session};
use octo_protocol::{AgentId, Answer, Command, Status};

use crate::world::*;
use model::Model;

const USER_ACTIONS: usize = 24;

#[test]
fn invariants_hold_under_random_work_faults_and_restarts() {
    let seeds = std::env::var("OCTO_SEEDS").unwrap_or("0..60".into());
    let (first, end) = seeds.split_once("..").expect("OCTO_SEEDS is a range such as 0..100");
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        assert!(std::panic::catch_unwind(|| simulate(seed)).is_ok(), "seed {seed} failed");
    }
}

fn simulate(seed: u64) {
    // The jitter of retries comes from the thread-local generator.
    fastrand::seed(seed);
    let mut rng = Rng::with_seed(seed);
    let mut world = World::new();
    world.root_model = "small";
    world.settings.max_sub_agents = rng.usize(1..5);
    world.agent_type("brief", "max_turns: 2");
    let model = Model::install(&world, rng.fork());
    let mut user = User { rng, actions: 0, accepted: Vec::new() };
    life(async { user.act_until_exit(world.start().await).await });
    while user.actions < USER_ACTIONS {
        life(async { user.act_until_exit(world.reopen().await).await });
    }
    life(async {
        model.calm_down();
        let session = world.reopen().await;
        finish(&world, &session).await;
        // Only if every slot is free can this many children be at work together.
        model.fill_slots(world.settings.max_sub_agents);
        say(&session, 0, "one more thing").await;
        finish(&world, &session).await;
        assert!(model.slots_were_filled(), "a slot has leaked");
        session.close().await.unwrap();
        wait(3_600).await;
        assert_eq!(
            tokio::runtime::Handle::current().metrics().num_alive_tasks(),
            0,
            "a task has leaked"
        );
    });
    invariants::check(&world, &model, &user.accepted);
}

async fn finish(world: &World, session: &Session) {
    session.send(Command::Resume).await.unwrap();
    for _ in 0..1_000 {
        for open in roster(session).questions {
            session
                .send(Command::Answer { question: open.id, answer: Answer::Once })
                .await
                .unwrap();
        }
        if tokio::time::timeout(secs(30), session.idle()).await.is_ok() {
            break;
        }
    }
    world.settle(session).await;
    assert_eq!(statuses(session)[0], Status::Completed);
}

struct User {
    rng: Rng,
    actions: usize,
    /// The messages that the engine said it had stored, and for whom.
    accepted: Vec<(AgentId, String)>,
}

impl User {
    /// Returning without a close is a crash.
    async fn act_until_exit(&mut self, session: Session) {
        let (_, mut feed) = session.watch();
        while self.actions < USER_ACTIONS {
            self.actions += 1;
            self.dawdle(&mut feed).await;
            match self.rng.u8(..20) {
                0..3 => return,
                3 => return session.close().await.unwrap(),
                _ => self.command(&session).await,
            }
        }
    }

    /// Counting events, unlike waiting, can stop the user between any two steps of the engine.
    async fn dawdle(&mut self, feed: &mut Feed) {
        let events = self.rng.usize(..40);
        let watch = async {
            for _ in 0..events {
                feed.next().await;
            }
        };
        let _ = tokio::time::timeout(Duration::from_millis(self.rng.u64(..8_000)), watch).await;
    }

    async fn command(&mut self, session: &Session) {
        let roster = roster(session);
        let child = AgentId(self.rng.u32(1..=roster.children().len() as u32 + 1));
        let text = format!("USER-{}.", self.actions);
        let answer = [Answer::Once, Answer::Always, Answer::Refuse(String::new())]
            [self.rng.usize(..3)]
        .clone();
        let command = match (self.rng.u8(..16), roster.questions.first()) {
            (0..8, Some(open)) => Command::Answer { question: open.id, answer },
            (0..3, _) => Command::Send { agent: AgentId::ROOT, text },
            (3..9, _) => Command::Resume,
            (9..11, _) => Command::Send { agent: child, text },
            (11, _) => Command::Kill { agent: child },
            (12, _) => Command::Promote { agent: self.rng.bool().then_some(child) },
            (13, _) => Command::Compact,
            _ => Command::Interrupt,
        };
        let began = tokio::time::Instant::now();
        let accepted = session.send(command.clone()).await.is_ok();
        assert!(began.elapsed() < secs(1), "{command:?} was slow to take effect");
        if let (Command::Send { agent, text }, true) = (command, accepted) {
            self.accepted.push((agent, text));
        }
    }
}
