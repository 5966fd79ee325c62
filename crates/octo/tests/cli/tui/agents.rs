//! Watching, steering, moving and stopping children.

use octo_testkit::{Call, Gate, Step, steps};

use super::{DOWN, ESC, Ui};
use crate::world::{ROOT, World, assert_has, assert_lacks};

#[tokio::test]
async fn either_key_moves_a_child_to_the_background_without_restarting_it() {
    for (key, tmux, hint) in
        [("\x02", None, "ctrl+b background"), ("\x1bb", Some(("TMUX", "1")), "alt+b background")]
    {
        let (world, gate) = (World::new().await, Gate::new());
        world.model.plan(ROOT, steps![Call::spawn("explore", "CHILD"), "FREE", "GOT-IT"]);
        world.model.plan("CHILD", steps![Step::behind(&gate, "REPORT")]);
        let ui = Ui::running(world.octo(&[]).envs(tmux)).await;
        ui.say(ROOT);
        ui.shows(&["agent_1", hint]).await;
        ui.press(key);
        let shown = ui.shows(&["FREE", " bg ", "agent_1 was moved to the background"]).await;
        assert_lacks(&shown, &["Its report", "poll"]);
        gate.open();
        ui.shows(&["agent_1 reports", "GOT-IT"]).await;
        assert_has(&world.model.last(ROOT).said(), &["REPORT"]);
        assert_eq!(world.model.sent("CHILD").len(), 1);
    }
}

#[tokio::test]
async fn a_watched_child_is_steered_and_killed_and_esc_only_leaves_it() {
    let (world, gate) = (World::new().await, Gate::new());
    world.model.plan(ROOT, steps![Call::spawn("explore", "CHILD"), "OVER"]);
    world.model.plan("CHILD", steps![Step::behind(&gate, Call::read("notes.txt")), Step::hang()]);
    let ui = Ui::start(&world, &[]).await;
    ui.say(ROOT);
    world.model.has_sent("CHILD", 1).await;
    ui.shows(&["agent_1"]).await;
    ui.press(&format!("{DOWN}\r"));
    ui.shows(&["root ❯ CHILD", "Message agent_1"]).await;
    ui.say("look left");
    ui.shows(&["queued: look left"]).await;
    gate.open();
    world.model.has_sent("CHILD", 2).await;
    assert_has(&world.model.last("CHILD").news(), &["look left"]);
    ui.shows(&["read_file notes.txt"]).await;

    ui.press(ESC);
    assert_lacks(&ui.shows(&["esc interrupt", "1 running"]).await, &["interrupted"]);
    ui.press(&format!("{DOWN}\x18"));
    ui.shows(&["ctrl+x again kills agent_1"]).await;
    ui.press("\x18");
    ui.shows(&["OVER"]).await;
    assert_has(world.model.last(ROOT).last_result(), &["killed"]);
}

#[tokio::test]
async fn esc_spares_the_background_and_a_later_run_goes_on() {
    let (world, gate) = (World::new().await, Gate::new());
    let spawns = [
        Call::spawn("explore", "QUICK"),
        Call::spawn("explore", "SLOW"),
        Call::spawn("explore", "BEHIND").in_background(),
    ];
    world.model.plan(ROOT, steps![spawns, "ALL-DONE"]);
    world.model.plan("QUICK", steps!["KEPT"]);
    world.model.plan("SLOW", steps![Step::behind(&gate, "late")]);
    world.model.plan("BEHIND", steps![Step::behind(&gate, "later")]);
    let ui = Ui::start(&world, &[]).await;
    ui.say(ROOT);
    ui.shows(&["2 running · 1 completed"]).await;
    ui.press(ESC);
    ui.shows(&["interrupted", "still running in the background: agent_3"]).await;
    let (left, _) = ui.quit().await;
    let id = world.latest_session().await;
    assert_has(&left, &["agent_2, agent_3", &format!("octo --resume {id}")]);

    gate.open();
    let ui = Ui::start(&world, &["--continue"]).await;
    ui.shows(&["Unfinished: the main agent, agent_2, agent_3"]).await;
    assert_eq!(world.model.sent(ROOT).len(), 1);
    ui.say("/continue");
    ui.shows(&["ALL-DONE"]).await;
    assert!(world.model.last(ROOT).mentions("KEPT"));
    assert_eq!(world.model.sent("QUICK").len(), 1);
}

#[tokio::test]
async fn a_workflow_shows_its_phase_and_agents_and_is_moved_and_stopped_as_one() {
    let (world, gate) = (World::new().await, Gate::new());
    let script = "phase('READING'); await agent('ONE'); phase('CHECKING'); await agent('TWO');";
    let workflow = Call::new("workflow", serde_json::json!({"script": script}));
    let other = Call::spawn("explore", "OTHER").in_background();
    world.model.plan(ROOT, steps![workflow, other, "FREE", "OVER"]);
    world.model.plan("ONE", steps![Step::behind(&gate, "one")]);
    ["TWO", "OTHER"].iter().for_each(|task| world.model.plan(task, steps![Step::hang()]));
    let ui = Ui::start(&world, &[]).await;
    ui.say(ROOT);
    ui.shows(&["1 workflow · 1 running", "READING", "    agent_2"]).await;
    ui.press(&format!("{DOWN}{DOWN}\x02{ESC}"));
    let free = ui.shows(&["FREE", "agent_3"]).await;
    assert_lacks(&free, &["ctrl+b background"]);

    gate.open();
    let shown = ui.shows(&["CHECKING", "    agent_4"]).await;
    assert!(shown.rfind("agent_4") < shown.rfind("agent_3"), "{shown}");
    ui.press(&format!("{DOWN}\r"));
    ui.shows(&["phase: CHECKING", "takes no steering"]).await;
    ui.press("\x18");
    ui.shows(&["kills agent_1 and its agents"]).await;
    ui.press(&format!("\x18{ESC}"));
    ui.shows(&["script  killed", "1 running · 1 interrupted · 1 completed"]).await;
    ui.shows(&["OVER"]).await;
    ui.drops("esc interrupt").await;
    // Nothing continues the agents of a killed run.
    assert_has(&ui.quit().await.0, &["work so far kept: agent_3\n"]);
}
