//! What an author is told about a mistake.

use octo_workflow::check;
use serde_json::Value;

use crate::fake::{Fake, assert_has, error_of};

#[tokio::test]
async fn syntax_errors_are_placed_in_the_script() {
    for (script, line, column, says) in [
        ("let a = ;", 1, Some(9), "SyntaxError"),
        ("\n\nlet é = 'ü' + ;", 3, Some(15), "SyntaxError"),
        ("log(1);\r\nlet a = ;\r\n", 2, Some(9), "SyntaxError"),
        ("export const meta = {}", 1, Some(1), "not a module"),
        ("log(1)\nif (args) {\n  log(2)\n", 3, None, "do not match up"),
        ("log(1)\n}\n", 2, None, "do not match up"),
    ] {
        let error = check(script).unwrap_err();
        assert_eq!((error.line, error.column), (Some(line), column), "{script}: {error}");
        assert_has(&error, says);
        assert_eq!(error_of(script).await, error);
    }
    assert_has(check("import fs from 'fs'").unwrap_err(), "not a module");
    assert_has(check(" \n").unwrap_err(), "empty");
    assert_eq!(check("for (;;) {} return await nothing()"), Ok(()));
}

#[tokio::test]
async fn a_failed_agent_is_placed_at_its_call() {
    let error =
        error_of("log(1);\nconst later = agent('bad');\nawait agent('a');\nawait later").await;
    assert_eq!(error.to_string(), "line 2, column 15: agent_1 (general): failed: 500");
}

#[tokio::test]
async fn mistakes_say_how_to_mend_them_and_start_nothing() {
    for (script, says) in [
        ("await agent('a', {subagent_type: 'x'})", "no option \"subagent_type\". It has type,"),
        ("await agent('a', {toString: 'x'})", "no option \"toString\""),
        ("await agent('a', {tools: 'grep'})", "an array of tool names"),
        ("await agent('a', {isolation: true})", "must be \"worktree\""),
        ("await agent('a', 'explore')", "as an object"),
        ("await agent(args.missing)", "needs a prompt"),
        ("await agent(`Check ${agent('a')}`)", "`await` it first"),
        ("await apply({})", "needs an agent's id"),
        ("await parallel('abc', agent)", "needs an array"),
        ("await parallel(['a'])", "needs a function"),
        ("await pipeline(['a'])", "one function for each stage"),
        ("phase('One', () => agent('a'))", "put the work after the call"),
        ("undeclared = 1", "ReferenceError: undeclared is not defined"),
        ("Date.now()", "no clock"),
        ("new Date()", "no clock"),
        ("performance.now()", "no clock"),
        ("Math.random()", "no randomness"),
        ("crypto.randomUUID()", "no randomness"),
        ("await new Promise((done) => setTimeout(done, 1))", "no timers"),
        ("new WeakRef({})", "garbage collector"),
        ("new FinalizationRegistry(log)", "garbage collector"),
        ("require('fs')", "no modules or I/O"),
        ("process.env.HOME", "no modules or I/O"),
    ] {
        let host = Fake::shouting();
        let error = host.run(&format!("\n{script}"), Value::Null).await.expect_err(script);
        assert_has(&error, says);
        assert_eq!((error.line, host.requests()), (Some(2), vec![]), "{script}");
    }
}

#[tokio::test]
async fn other_endings_are_explained() {
    for (script, says) in [
        ("await import('fs')", "no modules or I/O"),
        ("await agent('a'); await new Promise(() => {})", "can never settle"),
        ("await new Promise((done) => agent('bad').then(done))", "at work: agent_0 (general)"),
        ("await Promise.any([agent('bad')])", "every promise failed: Error: agent_0"),
        ("throw {code: 3}", "the script threw {\"code\":3}"),
        ("return [agent('a')]", "`await` it first"),
        ("const a = {}; a.a = a; return a", "can't be returned: TypeError: circular"),
        ("let a = []; for (let i = 0; i < 200; i++) a = [a]; return a", "can't be returned"),
    ] {
        assert_has(error_of(script).await, says);
    }
}
