//! What scripts can do.

use octo_workflow::{GUIDE, Request};
use serde_json::{Value, json};

use crate::fake::{Entry, Fake, assert_has, error_of, log, result_of};

#[tokio::test]
async fn calls_reach_the_host_numbered_and_in_order() {
    let host = Fake::shouting();
    let script = r#"phase("One\n two"); console.log("n", 1, {a: new Set([2])}, "\x1b[2J");
        const child = await agent(args.task, {type: "explore", description: "d", model: "m",
            tools: ["grep"], isolation: "worktree", schema: {type: "string"}}).settled();
        await apply(child.id); await discard(child.id);
        return [child, await agent("b", {model: undefined, type: null})];"#;
    // The future can be sent to another thread.
    let run: Box<dyn Future<Output = _> + Send> = Box::new(host.run(script, json!({"task": "a"})));
    let result = Box::into_pin(run).await.unwrap();
    assert_eq!(result, json!([{"ok": true, "id": "agent_2", "value": "A"}, "B"]));
    let expected = json!([
        {"op": "phase", "title": "One two"},
        {"op": "log", "text": "n 1 {\"a\":[2]}  [2J"},
        {"op": "agent", "prompt": "a", "agent_type": "explore", "description": "d", "model": "m",
            "tools": ["grep"], "isolation": "worktree", "schema": {"type": "string"}},
        {"op": "apply", "agent_id": "agent_2"},
        {"op": "discard", "agent_id": "agent_2"},
        {"op": "agent", "prompt": "b", "agent_type": "general"},
    ]);
    assert_eq!(host.requests(), serde_json::from_value::<Vec<Request>>(expected).unwrap());
}

#[tokio::test]
async fn groups_keep_the_items_order_whoever_finishes_first() {
    let script = r#"return [
        await parallel(new Set("abc"), (item, index) => agent(item + index)),
        await parallel([() => agent("x"), agent("y")]),
        await pipeline(["p", "q"], (item) => agent(item), (last, item, i) => agent(last + item + i)),
        await parallel([], agent)];"#;
    for seed in 0..5 {
        let result = Fake::shouting().shuffled(seed).run(script, Value::Null).await.unwrap();
        assert_eq!(result, json!([["A0", "B1", "C2"], ["X", "Y"], ["PP0", "QQ1"], []]));
    }
}

#[tokio::test]
async fn an_item_of_a_pipeline_does_not_wait_for_the_others() {
    let host = Fake::shouting();
    let script = "await pipeline(['a', 'b'], (item) => agent(item), (last) => agent(last))";
    host.run(script, Value::Null).await.unwrap();
    let is_step: Vec<_> = host.journal().iter().map(|e| matches!(e, Entry::Step(..))).collect();
    assert_eq!(is_step, [true, true, false, true, false, true, false, false]);
}

#[tokio::test]
async fn a_failed_item_fails_its_group_but_costs_no_other_result() {
    let host = Fake::shouting();
    let script =
        "return await pipeline(['bad', 'b'],\n (item) => agent(item),\n (r) => agent(r + '!'))";
    let error = host.run(script, Value::Null).await.unwrap_err();
    assert_eq!(host.prompts(), ["bad", "b", "B!"]);
    assert_eq!(error.line, Some(2));
    assert_has(&error, "1 of 2 items failed");
    assert_has(&error, "item 0: agent_0 (general): failed: 500");
    assert_has(&error, r#"Partial result: [{"index":1,"value":"B!"}]"#);
}

#[tokio::test]
async fn a_failure_can_be_handled_and_names_its_agent() {
    let script = r#"const all = await parallel(["bad", "b"], (item) => agent(item)).settled();
        try { await agent("bad", {description: "third"}) } catch (error) { return [all, error.id, error] }"#;
    let failed = json!({"ok": false, "item": "bad", "id": "agent_0", "error": "agent_0 (general): failed: 500"});
    let all = json!([failed, {"ok": true, "item": "b", "value": "B"}]);
    assert_eq!(result_of(script).await, json!([all, "agent_2", "agent_2 (third): failed: 500"]));
}

#[tokio::test]
async fn a_failure_that_nobody_looked_at_fails_the_run() {
    for (script, how) in [
        ("agent('bad')", "neither awaited nor caught"),
        ("['a', 'bad'].forEach(async (p) => { await agent(p) })", "neither awaited nor caught"),
        ("parallel(['bad'], (p) => agent(p))", "neither awaited nor caught"),
        ("(await agent('bad').settled()).value", "never checked `ok`"),
        ("(await parallel(['a', 'bad'], (p) => agent(p)).settled()).length", "never checked `ok`"),
    ] {
        let error = error_of(&format!("\n{script};\nreturn 'all done'")).await;
        assert_has(&error, how);
        assert_has(&error, "failed: 500");
        assert_eq!((error.line, error.partial), (Some(2), Some(json!("all done").into())));
    }
    let handled_later = "const p = agent('bad'); await agent('a'); return p.catch(() => 'caught')";
    assert_eq!(result_of(handled_later).await, "caught");
}

#[tokio::test]
async fn work_that_was_not_awaited_runs_to_its_end() {
    let host = Fake::shouting();
    let result = host.run("agent('a').then(() => agent('b')); return 1", Value::Null).await;
    assert_eq!((result, host.open_steps()), (Ok(json!(1)), 0));
    assert_eq!(host.prompts(), ["a", "b"]);
}

#[tokio::test]
async fn a_script_that_threw_lets_its_agents_finish_and_starts_no_more() {
    let host = Fake::shouting();
    let script = "const first = agent('a'); agent('b').then(() => agent('c')); await first;
        log('last words'); agent('d'); throw new Error('oops')";
    let error = host.run(script, Value::Null).await.unwrap_err();
    assert_eq!(error.message, "oops\nThese agents were left to finish after that: agent_1");
    assert_eq!((host.requests().pop(), host.open_steps()), (Some(log("last words")), 0));
    assert_eq!(host.prompts(), ["a", "b"]);
}

#[tokio::test]
async fn results_are_json() {
    assert_eq!(result_of("log('no return')").await, Value::Null);
    assert_eq!(result_of("return args // a last comment").await, json!({}));
    assert_eq!(
        result_of("#!/usr/bin/env octo\nconst args = 1, log = 2; return args + log").await,
        3
    );
    assert_eq!(result_of("return new Map([['a', new Set([1])]])").await, json!({"a": [1]}));
    assert_eq!(result_of("return agent('😀😀'.slice(0, 3) + '\\0')").await, "😀\u{fffd}\0");
}

#[test]
fn the_guide_is_short_and_names_every_global() {
    assert!(GUIDE.len() <= 900, "{}", GUIDE.len());
    let declared = include_str!("../../workflows/workflow.d.ts").lines();
    for function in declared.filter_map(|line| line.strip_prefix("declare function ")) {
        assert_has(GUIDE, &format!("{}(", function.split(['<', '(']).next().unwrap()));
    }
}
