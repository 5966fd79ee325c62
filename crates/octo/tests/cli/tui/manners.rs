//! How the UI treats the terminal.

use octo_testkit::{Call, Gate, Reply, Step, steps};
use rustix::process::Signal;

use super::Ui;
use crate::world::{ROOT, World, assert_has, assert_lacks, signal};

#[tokio::test]
async fn a_signal_restores_the_terminal_and_says_how_to_resume() {
    for kind in [Signal::TERM, Signal::INT, Signal::HUP] {
        let world = World::new().await;
        world.model.plan(ROOT, steps![Step::hang()]);
        let ui = Ui::start(&world, &[]).await;
        ui.say(ROOT);
        world.model.has_sent(ROOT, 1).await;
        ui.press("\x0f");
        ui.shows(&["The whole transcript"]).await;
        signal(&ui.octo, kind);
        assert_has(&ui.ends(130).await.0, &["the main agent", "octo --resume"]);
    }
}

#[tokio::test]
async fn no_escape_from_a_model_or_a_tool_and_no_query_reaches_the_terminal() {
    let world = World::new().await;
    let evil = "\x1b]0;title\x07\u{9b}31m &#27;]2;entity";
    world.scratch.write("evil.txt", evil);
    let spawn = Call::spawn("explore", evil).with("description", evil);
    let reply = Reply::text(format!("{evil}\n```sh\n{evil}\n```"))
        .call(spawn)
        .call(Call::shell("cat evil.txt"));
    world.model.plan(ROOT, steps![reply, "OVER"]);
    let ui = Ui::running(world.octo(&[]).env("NO_COLOR", "1")).await;
    ui.say(ROOT);
    ui.shows(&["␛]0;title", "OVER"]).await;
    let (_, bytes) = ui.quit().await;
    assert_lacks(&bytes, &["\x1b]", "\x07", "\u{9b}", "\x1b[6n", "\x1b[c", "\x1b[?1000h"]);
    assert!((30..38).all(|colour| !bytes.contains(&format!(";{colour}m"))));
}

#[tokio::test]
#[expect(clippy::await_holding_lock, reason = "the lock is what stalls the terminal")]
async fn agents_work_on_while_the_terminal_takes_no_output() {
    let (world, gate) = (World::new().await, Gate::new());
    let flood = Reply::text("Many words to fill the terminal's buffer.\n\n".repeat(5_000));
    let later = Step::after(std::time::Duration::from_millis(500), Call::read("notes.txt"));
    world.model.plan(ROOT, steps![Step::behind(&gate, flood.call(Call::read("."))), later, "OVER"]);
    let ui = Ui::start(&world, &[]).await;
    ui.say(ROOT);
    let stall = ui.seen.lock().unwrap();
    gate.open();
    world.model.has_sent(ROOT, 3).await;
    drop(stall);
    ui.shows(&["OVER"]).await;
}
