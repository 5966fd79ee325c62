//! The composer, the commands, and what reaches the scrollback.

use octo_testkit::{Call, Gate, Reply, ScriptedModel, Stall, Step, steps};

use super::{ESC, UP, Ui};
use crate::world::{ROOT, World, assert_has, assert_lacks};

#[tokio::test]
async fn the_composer_sends_lines_pastes_and_paths_as_they_were_given() {
    let world = World::new().await;
    world.scratch.write("src/deep/cart.rs", "");
    let ui = Ui::start(&world, &[]).await;
    let pasted = "\tline\n".repeat(40);
    ui.press(&format!(
        "{ROOT} 日本\\\rtwo\n\x1b[200~{}\x1b[201~ @cart",
        pasted.replace('\n', "\r")
    ));
    ui.shows(&["[paste 1: 40 lines]", "❯ src/deep/cart.rs"]).await;
    ui.say("\t");
    ui.shows(&["finished"]).await;
    assert_has(
        &world.model.last(ROOT).said(),
        &[&format!("{ROOT} 日本\ntwo\n{pasted} @src/deep/cart.rs")],
    );
}

#[tokio::test]
async fn a_message_during_a_turn_steers_it() {
    let (world, gate) = (World::new().await, Gate::new());
    world.model.plan(ROOT, steps![Step::behind(&gate, Call::read("notes.txt")), "ANSWER"]);
    let ui = Ui::start(&world, &[]).await;
    ui.say(ROOT);
    world.model.has_sent(ROOT, 1).await;
    ui.say("and be brief");
    ui.shows(&["queued: and be brief"]).await;
    gate.open();
    assert_lacks(&ui.shows(&["ANSWER", "❯ and be brief"]).await, &["queued"]);
    assert_has(&world.model.last(ROOT).news(), &["and be brief"]);
}

#[tokio::test]
async fn a_reply_taller_than_the_screen_is_printed_once_and_while_it_streams() {
    let world = World::new().await;
    let rows: String = (0..200).map(|row| format!("- row {row};\n")).collect();
    let endless = Reply::text("- early\n".repeat(50)).stall_after(1, Stall::Silent);
    world.model.plan(ROOT, steps![rows, endless]);
    let ui = Ui::start(&world, &[]).await;
    ui.say(ROOT);
    let text = ui.shows(&["row 199;"]).await;
    assert!((0..200).all(|row| text.matches(&format!("row {row};")).count() == 1), "{text}");
    ui.say("more");
    ui.until("all of it shows", |text| text.matches("early").count() == 50).await;
    ui.press(ESC);
    ui.shows(&["the unfinished reply above was dropped"]).await;
}

#[tokio::test]
async fn an_open_call_holds_up_no_later_one_and_calls_expand() {
    let world = World::new().await;
    world.model.plan(ROOT, steps![[Call::spawn("explore", "CHILD"), Call::read("notes.txt")]]);
    world.model.plan("CHILD", steps![Step::hang()]);
    let ui = Ui::start(&world, &[]).await;
    ui.say(ROOT);
    assert_lacks(&ui.shows(&["● read_file notes.txt"]).await, &["SWORDFISH"]);
    ui.press("\x0f");
    ui.shows(&["SWORDFISH"]).await;
    ui.press(ESC);
    assert_has(&ui.drops("SWORDFISH").await, &["● read_file notes.txt"]);
}

#[tokio::test]
async fn commands_report_and_move_between_sessions_without_a_request() {
    let world = World::new().await;
    world.agent_file(".octo/agents/broken.md", "description: x\nread_only: perhaps");
    world.model.plan("EARLIER", steps!["OLD-ANSWER"]);
    world.ok(&["EARLIER"]).await;
    let ui = Ui::start(&world, &[]).await;
    ui.press(UP);
    ui.shows(&["❯ EARLIER"]).await;
    ui.press("\x03/he\r/agents\r/nope\r");
    ui.shows(&["Earlier messages", "code-review", "unusable", "no such command", "❯ /nope"]).await;
    ui.press("\x03/resume\r");
    ui.shows(&[" · 0 agents · completed"]).await;
    ui.press("\r/cost\r");
    ui.shows(&["OLD-ANSWER", "main agent"]).await;
    ui.press("/model other-model\r");
    ui.shows(&["the model is now other-model"]).await;
    assert_eq!(world.model.requests().len(), 1);

    ui.say(&format!("/new\r{ROOT}"));
    ui.shows(&["finished"]).await;
    let request = world.model.last(ROOT);
    assert_eq!((request.model.as_str(), request.mentions("EARLIER")), ("other-model", false));
}

#[tokio::test]
async fn compact_summarises_the_history_or_says_why_not() {
    let world = World::new().await;
    world.model.plan(ROOT, steps![Call::read("notes.txt"), "ANSWER", "THE-SUMMARY"]);
    let ui = Ui::start(&world, &[]).await;
    ui.say("/compact");
    ui.shows(&["no history to summarise"]).await;
    ui.say(ROOT);
    ui.shows(&["ANSWER"]).await;
    ui.drops("esc interrupt").await;
    ui.say("/compact");
    ui.shows(&["older history was summarised"]).await;
    ui.say("more");
    world.model.has_sent(ROOT, 4).await;
    let request = world.model.last(ROOT);
    assert!(request.mentions("THE-SUMMARY") && !request.mentions("SWORDFISH"));
}

#[tokio::test]
async fn a_session_moved_to_another_provider_stays_at_the_address_given_for_it() {
    let (world, own) = (World::new().await, ScriptedModel::new());
    let server = own.serve().await;
    world.ok(&[ROOT]).await;
    let moved = ["--continue", "--provider", "openai", "--base-url", server.url()];
    Ui::start(&world, &moved).await.quit().await;
    world.ok(&["--continue", "again"]).await;
    assert_eq!((own.requests().len(), world.model.requests().len()), (1, 1));
}
