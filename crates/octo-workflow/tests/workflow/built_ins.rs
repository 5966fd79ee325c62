//! The built-in workflows, with agents that succeed and fail.

use std::sync::atomic::{AtomicBool, Ordering};

use octo_workflow::{Request, ScriptError};
use serde_json::{Value, json};

use crate::fake::{Answer, Fake, assert_has};

async fn run(name: &str, args: Value, host: &Fake) -> Result<Value, ScriptError> {
    let empty = tempfile::tempdir().unwrap();
    host.run(&octo_workflow::named(name, empty.path(), empty.path()).unwrap().script, args).await
}

/// Answers agents by their description, and `apply` by `apply agent_N`.
fn host(answer: impl Fn(&str) -> Answer + Send + Sync + 'static) -> Fake {
    Fake::new(move |request| match request {
        Request::Agent { description, schema, .. } => {
            let value = answer(description.as_deref().unwrap())?;
            let required = schema.as_ref().and_then(|schema| schema["required"].as_array());
            for key in required.into_iter().flatten() {
                assert!(value.get(key.as_str().unwrap()).is_some(), "{value} lacks {key}");
            }
            Ok(value)
        }
        Request::Apply { agent_id } => answer(&format!("apply {agent_id}")),
        _ => Ok(Value::Null),
    })
}

fn failed() -> Answer {
    Err("incomplete: max_turns".into())
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

fn only_reads(host: &Fake) -> bool {
    host.requests().iter().all(|request| match request {
        Request::Agent { agent_type, .. } => ["explore", "code-review"].contains(&&**agent_type),
        other => !other.awaits_response(),
    })
}

fn findings(lines: &[u32]) -> Answer {
    let finding = |line| json!({"severity": "minor", "file": "a.rs", "line": line, "title": "t", "trigger": "", "fix": ""});
    Ok(json!({"files": ["a.rs"], "findings": lines.iter().map(finding).collect::<Vec<_>>()}))
}

#[tokio::test]
async fn review_checks_each_finding_once_and_tells_what_was_not_done() {
    let verdict = |real, severity| Ok(json!({"real": real, "severity": severity, "evidence": "e"}));
    let host = host(move |who| match who {
        "Correctness" => findings(&[1, 2]),
        "Security" => findings(&[2, 3, 4]),
        "Contracts" => findings(&[]),
        "Check a.rs:1" => verdict(true, "minor"),
        "Check a.rs:2" => verdict(true, "critical"),
        "Check a.rs:3" => verdict(false, "minor"),
        _ => failed(),
    });
    let result = run("review", json!({"target": "v1..v2", "intent": "go faster"}), &host).await;
    let result = result.unwrap();
    let lines = ["confirmed", "refuted", "unchecked"].map(|list| column(&result[list], "line"));
    assert_eq!(lines, [json!([2, 1]), json!([3]), json!([4])]);
    assert_has(&result["notReviewed"][0]["concern"], "Failure");
    assert_has(&result["summary"], "INCOMPLETE");
    assert_eq!((&result["complete"], host.prompts().len()), (&json!(false), 8));
    assert!(host.prompts().iter().all(|p| p.contains("v1..v2") && p.contains("go faster")));
    assert!(only_reads(&host));
}

#[tokio::test]
async fn review_tells_a_clean_change_from_no_change() {
    let clean = run("review", Value::Null, &host(|_| findings(&[]))).await.unwrap();
    assert_eq!(clean["summary"], "Files read: 1. Findings confirmed: 0, refuted: 0.");
    let none = host(|_| Ok(json!({"files": [], "findings": []})));
    assert_has(&run("review", Value::Null, &none).await.unwrap()["summary"], "no change");
}

fn mapper(failing: &'static str) -> Fake {
    host(move |who| match who {
        _ if who == failing => failed(),
        "Survey" => Ok(json!({"purpose": "A shop", "parts": [
            {"name": "web", "paths": ["web/"]}, {"name": "db", "paths": ["db/"]}]})),
        _ => Ok(json!(format!("NOTES-{who}"))),
    })
}

#[tokio::test]
async fn map_joins_the_notes_that_it_got() {
    let host = mapper("db");
    let result = run("map", json!({"focus": "payments"}), &host).await.unwrap();
    assert_eq!(
        (&result["overview"], &result["complete"]),
        (&json!("NOTES-Overview"), &json!(false))
    );
    assert_eq!(column(&result["notRead"], "name"), json!(["db"]));
    for part in ["NOTES-web", "Nobody read these parts; say so: db (db/)", "payments"] {
        assert_has(host.prompts().last().unwrap(), part);
    }
    assert!(only_reads(&host));

    assert_eq!(run("map", Value::Null, &mapper("")).await.unwrap()["complete"], true);
    let unjoined = run("map", Value::Null, &mapper("Overview")).await.unwrap();
    assert_eq!(unjoined["complete"], false);
    assert_has(&unjoined["overview"], "NOTES-db");
}

fn plan(files: &[&str], passes: bool) -> Answer {
    Ok(
        json!({"files": files, "setup": "ln -s deps", "test": "make test", "passes": passes, "notes": "n"}),
    )
}

fn work(outcome: &str, exit_code: Option<u8>) -> Answer {
    Ok(json!({"outcome": outcome, "exitCode": exit_code, "notes": "n"}))
}

/// The calls on worktrees, such as `apply a`, each agent named by its description.
fn worktree_calls(host: &Fake) -> Vec<String> {
    let requests = host.requests();
    let calls = requests.iter().filter_map(|request| match request {
        Request::Apply { agent_id } => Some(("apply", agent_id)),
        Request::Discard { agent_id } => Some(("discard", agent_id)),
        _ => None,
    });
    let name = |(op, id): (&str, &String)| match &requests[id[6..].parse::<usize>().unwrap()] {
        Request::Agent { description: Some(who), isolation: Some(_), .. } => format!("{op} {who}"),
        other => panic!("{other:?} has no worktree"),
    };
    calls.map(name).collect()
}

#[tokio::test]
async fn migrate_applies_only_what_passed_and_keeps_the_rest() {
    let host = host(|who| match who {
        "Plan" => plan(&["good", "./good", "red", "untested", "stuck", "crashed", "fine"], true),
        "red" => work("changed", Some(1)),
        "untested" => work("changed", None),
        "stuck" => work("gave_up", Some(0)),
        "crashed" => failed(),
        "fine" => work("not_needed", None),
        _ => work("changed", Some(0)),
    });
    let result = run("migrate", json!({"change": "use let"}), &host).await.unwrap();
    assert_eq!(worktree_calls(&host), ["discard Plan", "apply good", "discard fine"]);
    assert_eq!((&result["applied"], &result["unchanged"]), (&json!(["good"]), &json!(["fine"])));
    assert_eq!(column(&result["failed"], "file"), json!(["red", "untested", "stuck", "crashed"]));
    assert_eq!(result["failed"][3]["id"], "agent_9");
    assert_eq!((&result["complete"], &result["together"]["passed"]), (&json!(false), &json!(true)));
    for part in ["use let", "ln -s deps", "`make test`", "working directory", "Your file: good"] {
        assert_has(&host.prompts()[1], part);
    }
}

#[tokio::test]
async fn migrate_redoes_a_conflict_and_tests_the_changes_together() {
    let has_conflicted = AtomicBool::new(false);
    let host = host(move |who| match who {
        "Plan" => plan(&[], true),
        "Test together" => work("", Some(2)),
        _ if who.starts_with("apply") && !has_conflicted.swap(true, Ordering::Relaxed) => {
            Err("conflict in index.js".into())
        }
        _ => work("changed", Some(0)),
    });
    let args = json!({"change": "use let", "files": ["a", "b"], "test": "npm test"});
    let result = run("migrate", args, &host).await.unwrap();
    let calls = ["discard Plan", "apply a", "apply b", "apply a", "discard a"];
    assert_eq!(worktree_calls(&host), calls);
    assert!(host.requests().contains(&Request::Discard { agent_id: "agent_5".into() }));
    assert_eq!((&result["applied"], &result["complete"]), (&json!(["a", "b"]), &json!(false)));
    assert_has(&result["summary"], "DID NOT PASS");
    assert_has(&host.prompts()[1], "`npm test`");
}

#[tokio::test]
async fn migrate_stops_early_if_the_tests_fail_beforehand() {
    let host = host(|_| plan(&["a"], false));
    let error = run("migrate", json!({"change": "c"}), &host).await.unwrap_err();
    assert_has(error, "`make test` does not pass");
    assert_eq!(host.prompts().len(), 1);
}

#[tokio::test]
async fn a_run_in_which_every_agent_fails_is_an_error() {
    for (name, args) in
        [("review", json!({})), ("map", json!({})), ("migrate", json!({"change": "c"}))]
    {
        assert_has(run(name, args, &host(|_| failed())).await.unwrap_err(), "max_turns");
    }
}

#[tokio::test]
async fn wrong_args_start_nothing() {
    for (name, args) in [
        ("review", json!({"branch": "main"})),
        ("review", json!("main")),
        ("map", json!({"parts": 0})),
        ("migrate", json!({})),
        ("migrate", json!({"change": "c", "files": []})),
    ] {
        let host = Fake::shouting();
        assert_has(run(name, args, &host).await.unwrap_err(), name);
        assert_eq!(host.requests(), []);
    }
}
