//! Questions to the user.

use octo_protocol::{AgentId, Answer, Command};
use octo_testkit::{Step, steps};

use crate::act::act;
use crate::world::*;

fn asking_children(count: usize) -> World {
    let world = World::new();
    world.model.plan(ROOT, steps![vec![spawn("CHILD").in_background(); count]]);
    world.model.plan(
        "CHILD",
        steps![act("RISKY").with("ask", true), Step::after(secs(1), "All went well!")],
    );
    world
}

#[tokio::test(start_paused = true)]
async fn a_background_childs_question_names_it_and_the_parent_hears_of_a_refusal() {
    let world = asking_children(1);
    let session = world.start().await;
    wait(5).await;
    let open = roster(&session).questions.remove(0);
    assert_eq!(open.agent, AgentId(1));
    session
        .send(Command::Answer { question: open.id, answer: Answer::Refuse("NOT-TODAY".into()) })
        .await
        .unwrap();
    world.settle(&session).await;
    assert_holds(world.model.last("CHILD").last_result(), &["NOT-TODAY"]);
    assert_holds(&world.model.last(ROOT).news(), &["refused: do RISKY"]);
    assert_eq!(world.act.deeds().len(), 0);
}

#[tokio::test(start_paused = true)]
async fn with_nobody_there_a_question_is_a_refusal_that_names_the_flag() {
    let mut world = asking_children(1);
    world.settings.attended = false;
    world.run().await;
    assert_holds(world.model.last("CHILD").last_result(), &["--allow-deeds"]);
}

#[tokio::test(start_paused = true)]
async fn always_answers_the_siblings_too_and_once_does_not() {
    let world = asking_children(4);
    let session = world.start().await;
    for (answer, left) in [(Answer::Once, 3), (Answer::Always, 0)] {
        wait(5).await;
        session
            .send(Command::Answer { question: roster(&session).questions[0].id, answer })
            .await
            .unwrap();
        assert_eq!(roster(&session).questions.len(), left);
    }
    world.settle(&session).await;
    assert_eq!(world.act.deeds().len(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_killed_childs_question_is_withdrawn() {
    let world = asking_children(1);
    let session = world.start().await;
    wait(5).await;
    let question = roster(&session).questions[0].id;
    session.send(Command::Kill { agent: AgentId(1) }).await.unwrap();
    assert_eq!(roster(&session).questions, []);
    assert!(session.send(Command::Answer { question, answer: Answer::Once }).await.is_err());
    assert_eq!(world.act.deeds().len(), 0);
}

#[test]
fn a_question_that_a_crash_cut_off_is_asked_again() {
    let world = asking_children(1);
    life(async {
        let _session = world.start().await;
        wait(5).await;
    });
    life(async {
        let session = world.reopen().await;
        assert_eq!(roster(&session).questions, []);
        session.send(Command::Resume).await.unwrap();
        wait(5).await;
        session
            .send(Command::Answer {
                question: roster(&session).questions[0].id,
                answer: Answer::Once,
            })
            .await
            .unwrap();
        world.settle(&session).await;
    });
    assert_eq!(world.act.deeds(), ["RISKY"]);
}
