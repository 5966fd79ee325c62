//! Runaway scripts.

use std::time::Duration;

use octo_workflow::{Request, run_within};
use serde_json::{Value, json};

use crate::fake::{Fake, assert_has, error_of, log, result_of};

const BRIEF: Duration = Duration::from_millis(200);
/// For tests of the other limits, which an unoptimised build reaches slowly.
const AMPLE: Duration = Duration::from_secs(600);

#[tokio::test]
async fn endless_computing_is_stopped_whatever_the_script_catches() {
    for script in [
        "for (;;) {}",
        "for (;;) try { for (;;) {} } catch {} finally { continue }",
        "for (;;) await null",
        "const again = () => { Promise.resolve().then(again, again) }; again(); return 1",
        "try { /(a+)+$/.test('a'.repeat(60) + '!') } catch {} return 1",
        "await parallel([1, 2], async () => { await null; for (;;) {} }).settled(); return 1",
        "new Promise(() => { for (;;) {} }).catch(() => {}); return await agent('a')",
        "for (;;) new Promise(() => { for (;;) {} })",
        "const text = 'a'.repeat(1e5); while (!text.includes('b')) {}",
    ] {
        let host = Fake::shouting();
        let error = run_within(script, Value::Null, &host, BRIEF).await.expect_err(script);
        assert_has(&error, "computed for 0.2 s without a pause");
        assert_eq!(host.requests(), [], "{script}");
    }
}

#[tokio::test]
async fn the_allowance_is_for_each_turn_and_waiting_is_free() {
    let limit = Duration::from_millis(500);
    let host = Fake::new(move |request| {
        if matches!(request, Request::Apply { .. }) {
            std::thread::sleep(2 * limit);
        }
        Ok(Value::Null)
    });
    let script = "await apply('agent_1');
        for (let turn = 0; turn < 500; turn++) { await agent('a'); for (let i = 0; i < 3e4; i++); }";
    assert_eq!(run_within(script, Value::Null, &host, limit).await, Ok(Value::Null));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn dropping_the_run_ends_a_busy_thread() {
    const ALONE: &str = "OCTO_TEST_ALONE";
    if std::env::var_os(ALONE).is_none() {
        // Other tests have script threads too, so this one counts in a process of its own.
        let mut test = std::process::Command::new(std::env::current_exe().unwrap());
        let test = test.args(["--exact", "limits::dropping_the_run_ends_a_busy_thread"]);
        let output = test.env(ALONE, "1").output().unwrap();
        return assert_has(String::from_utf8_lossy(&output.stdout), "ok. 1 passed");
    }
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
    let (before, host) = (threads(), Fake::shouting());
    let mut run = Box::pin(run_within("for (;;) {}", Value::Null, &host, AMPLE));
    assert!(tokio::time::timeout(BRIEF, &mut run).await.is_err());
    assert_eq!(threads(), before + 1);
    drop(run);
    let ended = async {
        while threads() > before {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), ended).await.unwrap();
}

#[tokio::test]
async fn sizes_and_counts_are_capped() {
    for (script, says) in [
        ("const all = []; for (;;) all.push(new ArrayBuffer(1e7))", "256 MB of memory"),
        ("const all = []; for (;;) all.push({s: 'x'.repeat(900) + all.length})", "MB of memory"),
        ("const deeper = () => [deeper()]; deeper()", "nests too deeply"),
        ("JSON.parse('['.repeat(1e6))", "nests too deeply"),
        ("for (;;) try { agent('a') } catch {}", "over 10000 agent calls"),
        ("for (;;) phase('a')", "over 100000 steps"),
        ("await agent('a'.repeat(5e6))", "over 4 MB; name files"),
        ("return 'a'.repeat(9e6)", "over 8 MB; return less"),
        (&format!("//{}", "a".repeat(2 << 20)), "over 1 MB; shorten it"),
    ] {
        let host = Fake::shouting();
        assert_has(run_within(script, Value::Null, &host, AMPLE).await.unwrap_err(), says);
        assert_eq!(host.prompts().len(), 0);
    }
    assert!(octo_workflow::check(&"[".repeat(500_000)).is_err());
    assert!(error_of("throw new Error('a'.repeat(1e5))").await.message.len() < 9000);
}

#[tokio::test]
async fn a_flood_of_log_text_is_cut_and_the_run_goes_on() {
    let host = Fake::shouting();
    let script = "for (let i = 0; i < 300; i++) log('é'.repeat(3000)); return agent('a')";
    assert_eq!(host.run(script, Value::Null).await, Ok(json!("A")));
    let requests = host.requests();
    assert_eq!(requests[0], log(&format!("{}… [1904 more bytes]", "é".repeat(2048))));
    assert_eq!(requests[254], log("[the log is over 1 MB; the rest is dropped]"));
    assert!(matches!(requests[255..], [Request::Agent { .. }]));
}

#[tokio::test]
async fn a_thousand_agents_run() {
    let script = "const items = Array.from({length: 1000}, (_, i) => i);
        return new Set(await parallel(items, (i) => agent(`${i} ${'a'.repeat(2000)}`))).size";
    assert_eq!(result_of(script).await, 1000);
}
