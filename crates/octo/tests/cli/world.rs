//! A scratch home and project, a model, and ways to run octo among them.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use octo_testkit::{Call, Protocol, Scratch, ScriptedModel, Server, steps, until};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::time::timeout;

pub const OCTO: &str = env!("CARGO_BIN_EXE_octo");
pub const KEY: &str = "sk-scratch-93be01d7c2";
/// The usual prompt, and so the root's marker in a plan.
pub const ROOT: &str = "ROOT-TASK";
pub const MODEL: &str = "root-model";
const PATIENCE: Duration = Duration::from_secs(90);

pub struct World {
    pub scratch: Scratch,
    pub model: ScriptedModel,
    pub server: Server,
    protocol: Protocol,
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl World {
    pub async fn new() -> Self {
        Self::speaking(Protocol::Messages).await
    }

    pub async fn speaking(protocol: Protocol) -> Self {
        let model = ScriptedModel::new();
        let world = Self { scratch: Scratch::new(), server: model.serve().await, model, protocol };
        // Lets commands run on hosts without user namespaces too.
        world.configure("accept_reduced_sandbox = true\n");
        world
    }

    pub fn octo_home(&self) -> PathBuf {
        self.scratch.home.join(".octo")
    }

    pub fn configure(&self, config: impl AsRef<[u8]>) {
        self.scratch.write(self.octo_home().join("config.toml"), config);
    }

    /// Writes an agent file whose persona is `PERSONA of` and its path.
    pub fn agent_file(&self, path: impl AsRef<Path>, fields: &str) {
        let persona = format!("PERSONA of {}", path.as_ref().display());
        self.scratch.write(path, format!("---\n{fields}\n---\n{persona}\n"));
    }

    /// Plans a root that starts one child, `CHILD`, which makes `calls` in one round.
    pub fn child_calls(&self, kind: &str, calls: impl Into<Vec<Call>>) {
        self.model.plan(ROOT, steps![Call::spawn(kind, "CHILD")]);
        self.model.plan("CHILD", steps![calls.into()]);
    }

    /// `program` with no keys, and with both vendors' addresses pointed at the scripted model.
    pub fn keyless(&self, program: &str) -> Command {
        let mut command = Command::from(self.scratch.command(program));
        command.env("ANTHROPIC_BASE_URL", self.server.url());
        command.env("OPENAI_BASE_URL", self.server.url());
        // No local server of this machine's is probed or started.
        command.env("OCTO_LOCAL_SERVERS", "none").env("OCTO_OLLAMA", "none");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.kill_on_drop(true);
        command
    }

    /// `program` in an environment that chooses the scripted model.
    pub fn with_model(&self, program: &str) -> Command {
        let mut command = self.keyless(program);
        command.env("ANTHROPIC_API_KEY", KEY).env("OPENAI_API_KEY", KEY);
        command.env("OCTO_PROVIDER", self.protocol.provider()).env("OCTO_MODEL", MODEL);
        command
    }

    pub fn octo(&self, arguments: &[&str]) -> Command {
        let mut command = self.with_model(OCTO);
        command.args(arguments);
        command
    }

    pub fn start(&self, arguments: &[&str]) -> Child {
        self.octo(arguments).spawn().unwrap()
    }

    pub async fn run(&self, arguments: &[&str]) -> Run {
        run(&mut self.octo(arguments)).await
    }

    /// Runs, and expects success.
    pub async fn ok(&self, arguments: &[&str]) -> Run {
        self.run(arguments).await.expect(0)
    }

    pub async fn run_with_stdin(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Run {
        let mut child = self.octo(arguments).stdin(Stdio::piped()).spawn().unwrap();
        // octo may refuse the input before it has read all of it.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref()).await;
        finish(child).await
    }

    /// The id of the project's latest session.
    pub async fn latest_session(&self) -> String {
        self.ok(&["sessions", "list", "--json"]).await.json()[0]["id"].as_str().unwrap().into()
    }

    /// Waits until the latest session's stored log holds `count` records of this type.
    pub async fn until_stored(&self, kind: &str, count: usize) {
        self.model.has_sent(ROOT, 1).await;
        let id = self.latest_session().await;
        let stored = async {
            loop {
                let log = self.ok(&["sessions", "export", &id, "--format", "jsonl"]).await;
                if log.json_lines().iter().filter(|entry| entry["type"] == kind).count() >= count {
                    return;
                }
            }
        };
        timeout(PATIENCE, stored).await.unwrap_or_else(|_| panic!("no {count} of {kind}"));
    }

    pub async fn until_running(&self, command: &str, count: usize) {
        let what = format!("exactly {count} of `{command}` run");
        until(&what, || self.scratch.processes(command).len() == count).await;
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.model.assert_no_violations();
        }
    }
}

pub async fn run(command: &mut Command) -> Run {
    finish(command.spawn().unwrap()).await
}

pub async fn finish(child: Child) -> Run {
    let ended = timeout(PATIENCE, child.wait_with_output()).await;
    let output = ended.expect("octo ends").unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { code: output.status.code(), out, err }
}

pub fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_raw(child.id().unwrap() as i32).unwrap(), signal).unwrap();
}

impl Run {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.out, self.err);
        self
    }

    /// Expects this code, nothing on stdout, and these words on stderr.
    #[track_caller]
    pub fn expect_error(self, code: i32, words: &[&str]) -> Self {
        assert_has(&self.err, words);
        assert_eq!(self.out, "");
        self.expect(code)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }

    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}

/// One field of each object in an array.
pub fn column<'a>(array: &'a Value, field: &str) -> Vec<&'a str> {
    array.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}
