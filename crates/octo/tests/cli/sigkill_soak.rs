//! SIGKILL at seeded random moments of a fan-out, then `--continue`, until the work is done.
//!
//! `OCTO_KILLS=200` asks for more kills, and `OCTO_SEED` for other moments.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::time::Duration;

use octo_protocol::Record;
use octo_store::{Selection, Store};
use octo_testkit::{Call, Protocol, Reply, Step, steps, until};
use serde_json::json;

use crate::world::{ROOT, World, column, finish};

const CHILDREN: [&str; 6] = ["FRONT-A", "FRONT-B", "FRONT-C", "BACK-A", "BACK-B", "BACK-C"];
const COMMANDS_EACH: usize = 2;
const FLAGS: [&str; 4] = ["--max-sub-agents", "4", "--output-format", "json"];

/// Leaves a mark, and a process that only octo's clean-up ends.
fn command(mark: &str) -> Call {
    Call::shell(&format!("echo {mark} >> ran.log; setsid sleep 7010 & sleep 0.03"))
}

fn send(agent: &str, message: &str) -> Call {
    Call::new("sub_agent_send", json!({"agent_id": agent, "message": message}))
}

fn plan(world: &World) {
    let slowly = |reply: Reply| Step::from(reply.pause(Duration::from_millis(5)));
    let spawn = |name: &str| {
        let call = Call::spawn("general", &format!("{name} work")).with("description", name);
        call.with("run_in_background", name.starts_with("BACK"))
    };
    let fan_out = Reply::calls(CHILDREN.map(spawn)).call(send("agent_4", "STEERING"));
    let follow_up = Reply::calls([command("root"), send("agent_1", "FOLLOW-UP")]);
    world.model.plan(ROOT, steps![slowly(fan_out), slowly(follow_up)]);
    for name in CHILDREN {
        let work = (0..COMMANDS_EACH).map(|round| command(&format!("{name}-{round}")).into());
        let mut replies: Vec<Reply> = work.chain([format!("<{name} report>").into()]).collect();
        if name == CHILDREN[0] {
            replies.extend([command("follow-up").into(), "<follow-up report>".into()]);
        }
        world.model.plan(name, replies.into_iter().map(slowly).collect());
    }
}

/// What the store held at a kill.
struct Held {
    replies: HashMap<&'static str, usize>,
    mid_run: bool,
    /// How many requests the model had seen by then.
    requests: usize,
}

/// Reads a copy, so that the next octo finds the files as the kill left them.
fn held(world: &World) -> Option<Held> {
    let copy = world.scratch.root.join("copy");
    let _ = fs::remove_dir_all(&copy);
    fs::create_dir(&copy).unwrap();
    for file in ["sessions.sqlite3", "sessions.sqlite3-wal"] {
        let _ = fs::copy(world.octo_home().join(file), copy.join(file));
    }
    let store = Store::open(&copy).unwrap();
    let session = store.list(None, 1).unwrap().pop()?;
    let (mut replies, mut open_turns) = (HashMap::new(), 0);
    let names: Vec<_> = [ROOT].into_iter().chain(CHILDREN).collect();
    store
        .read(&session.id, Selection::default(), |entry| match entry.record {
            Record::Reply(_) => *replies.entry(names[entry.agent.0 as usize]).or_default() += 1,
            Record::TurnOpened { .. } => open_turns += 1,
            Record::TurnEnded(_) => open_turns -= 1,
            _ => {}
        })
        .unwrap();
    Some(Held { replies, mid_run: open_turns > 0, requests: world.model.requests().len() })
}

/// Runs one session to its end, and gives how many kills found a turn under way.
async fn survive(protocol: Protocol, random: &mut fastrand::Rng, most_kills: usize) -> usize {
    let world = World::speaking(protocol).await;
    plan(&world);
    let mut kills: Vec<Held> = Vec::new();
    let mid_run = |kills: &[Held]| kills.iter().filter(|held| held.mid_run).count();
    let run = loop {
        let opening = if kills.is_empty() { ROOT } else { "--continue" };
        let mut octo = world.octo(&FLAGS).arg(opening).spawn().unwrap();
        if mid_run(&kills) < most_kills {
            // Counted in requests, so that the moments spread over the run on any machine.
            let moment = world.model.requests().len() + random.usize(..9);
            until("the moment comes or octo ends", || {
                world.model.requests().len() >= moment || octo.try_wait().unwrap().is_some()
            })
            .await;
            tokio::time::sleep(Duration::from_millis(random.u64(..60))).await;
            // It may have ended already.
            let _ = octo.start_kill();
        }
        let run = finish(octo).await;
        until("no process is left", || world.scratch.processes("").is_empty()).await;
        if run.code.is_some() {
            break run.expect(0);
        }
        kills.extend(held(&world));
    };
    assert_eq!(column(&run.json()["agents"], "status"), ["completed"; CHILDREN.len()]);
    assert_each_message_arrived_once(&world);
    assert_no_command_ran_twice(&world);
    kills.iter().for_each(|held| assert_no_reply_was_bought_twice(&world, held));
    mid_run(&kills)
}

fn assert_each_message_arrived_once(world: &World) {
    let reports = CHILDREN.iter().chain(&["follow-up"]).map(|it| (ROOT, format!("<{it} report>")));
    let sent = [("BACK-A", "STEERING".into()), ("FRONT-A", "FOLLOW-UP".into())];
    for (agent, text) in reports.chain(sent) {
        let request = world.model.last(agent);
        let heard = request.said() + &request.results().concat();
        assert_eq!(heard.matches(&text).count(), 1, "{text} in:\n{heard}");
    }
}

/// A command may be missing only where its agent was told that the outcome is unknown.
fn assert_no_command_ran_twice(world: &World) {
    let log = world.scratch.read("ran.log").unwrap_or_default();
    let ran = log.lines().collect::<HashSet<_>>().len();
    assert_eq!(ran, log.lines().count(), "{log}");
    let doubts =
        |agent| world.model.last(agent).results().concat().matches("Unknown outcome").count();
    let unknown: usize = CHILDREN.into_iter().chain([ROOT]).map(doubts).sum();
    assert!(ran + unknown >= CHILDREN.len() * COMMANDS_EACH + 2, "{unknown} unknown, and:\n{log}");
}

fn assert_no_reply_was_bought_twice(world: &World, held: &Held) {
    for request in &world.model.requests()[held.requests..] {
        let opening = request.opening();
        let owner = held.replies.iter().find(|(agent, _)| opening.starts_with(**agent));
        if let Some((agent, stored)) = owner {
            assert!(request.round >= *stored, "{agent} asked again for reply {}", request.round);
        }
    }
}

#[tokio::test]
async fn kills_at_random_moments_lose_nothing_and_repeat_nothing() {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (wanted, mut seed, mut landed) = (number("OCTO_KILLS", 6), number("OCTO_SEED", 0), 0);
    while landed < wanted {
        let protocol = Protocol::ALL[seed % Protocol::ALL.len()];
        let mut random = fastrand::Rng::with_seed(seed as u64);
        landed += survive(protocol, &mut random, wanted - landed).await;
        println!("seed {seed}: {landed} kills have landed mid-run");
        seed += 1;
    }
}
