//! A run that is cut anywhere and resumed from its journal takes exactly the same steps.

use std::collections::HashSet;

use octo_workflow::Response;
use serde_json::{Value, json};

use crate::fake::{Entry, Fake, assert_has};

/// Its prompts, its step numbers and its result all depend on who finishes first.
const SCRIPT: &str = r#"
    const order = [];
    let tickets = 0;
    const note = (report) => (order.push(report), log(order.length), report);
    agent("loose").then(note).then(() => agent(`after ${order}`));
    const winner = await Promise.race(["x", "y", "z"].map((name) => agent(name).then(note)));
    phase(winner);
    const ends = await pipeline(
        ["a", "bad", "c", "d", "e"],
        (item) => agent(`${item} ${tickets++}`).then(note),
        async (last, _, index) => {
            for (let i = 0; i < index; i++) await null;
            return parallel([1, 2], (n) => agent(`${last} ${n} ${tickets++}`).settled());
        },
        ([one, two]) => (tickets++ % 2 ? apply(one.id) : discard(two.id)),
        () => agent(tickets++ % 3 ? `good ${order.at(-1)}` : "bad"),
    ).settled();
    if (tickets % 2 === order.indexOf("LOOSE") % 2) await Promise.all([agent("bad"), agent("late")]);
    return { order, ends };
"#;

#[tokio::test]
async fn replay_is_exact_for_any_finishing_order_and_any_cut() {
    let (mut orders, mut endings) = (HashSet::new(), HashSet::new());
    for seed in 0..40 {
        let first = Fake::shouting().shuffled(seed);
        let result = first.run(SCRIPT, Value::Null).await;
        let journal = first.journal();
        let numbers = journal.iter().filter_map(|entry| match entry {
            Entry::Step(step, _) => Some(*step as usize),
            Entry::Response(_) => None,
        });
        assert!(numbers.eq(0..first.requests().len()), "seed {seed}");

        let whole = Fake::new(|_| panic!("a finished step ran again")).replaying(&journal);
        assert_eq!(whole.run(SCRIPT, Value::Null).await, result, "seed {seed}");
        assert_eq!(whole.journal(), journal, "seed {seed}");

        let kept = &journal[..fastrand::Rng::with_seed(seed).usize(..journal.len())];
        let resumed = Fake::shouting().shuffled(!seed).replaying(kept);
        let _ = resumed.run(SCRIPT, Value::Null).await;
        assert_eq!((&resumed.journal()[..kept.len()], resumed.open_steps()), (kept, 0));

        orders.insert(first.prompts());
        endings.insert(result.is_ok());
    }
    assert!(orders.len() > 30 && endings.len() == 2, "the runs are too alike to show anything");
}

#[tokio::test]
async fn a_journal_of_another_script_is_refused() {
    let stray = Entry::Response(Response { step: 7, agent_id: None, result: Ok(json!(1)) });
    let host = Fake::shouting().replaying(&[stray]);
    assert_has(host.run("await agent('a')", Value::Null).await.unwrap_err(), "does not fit");
}
