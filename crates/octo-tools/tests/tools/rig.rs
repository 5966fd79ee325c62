//! A workspace on a scratch project, and a host that records what it is told.

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use octo_catalog::{AgentType, Catalog, Places, ToolGrant, parse_denial, parse_grant};
use octo_model::Call;
use octo_protocol::{AgentId, Answer, Job, JobId, PermissionMode, Power, Question};
use octo_sandbox::{Level, Sandbox};
use octo_testkit::Scratch;
use octo_tools::{Host, Output, Settings, Toolbelt, Workspace};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

pub const KEY: &str = "sk-test-0123456789abcdef";

#[derive(Default)]
pub struct Recorder {
    /// Without one, a question is never answered.
    pub answer: Mutex<Option<Answer>>,
    pub questions: Mutex<Vec<Question>>,
    pub begun: Mutex<usize>,
    pub begin_failure: Mutex<Option<String>>,
    pub jobs: Mutex<Vec<Job>>,
    pub endings: Mutex<Vec<(JobId, String, Option<String>)>>,
}

impl Host for Recorder {
    fn ask(&self, question: Question) -> BoxFuture<'_, Answer> {
        self.questions.lock().push(question);
        Box::pin(async {
            until(|| self.answer.lock().is_some()).await;
            self.answer.lock().clone().unwrap()
        })
    }

    fn begin(&self) -> BoxFuture<'_, Result<(), String>> {
        *self.begun.lock() += 1;
        Box::pin(async { self.begin_failure.lock().clone().map_or(Ok(()), Err) })
    }

    fn job_started(&self, job: Job) -> JobId {
        let mut jobs = self.jobs.lock();
        jobs.push(job);
        JobId(jobs.len() as u32)
    }

    fn job_ended(&self, id: JobId, ending: String, announce: Option<String>) {
        self.endings.lock().push((id, ending, announce));
    }
}

/// Derefs to its scratch folders. Questions are refused unless a test says otherwise.
pub struct Rig {
    pub workspace: Arc<Workspace>,
    pub host: Arc<Recorder>,
    pub root_agent: Agent,
    pub places: Places,
    settings: Settings,
    scratch: Scratch,
}

impl Deref for Rig {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Rig {
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    pub fn in_mode(mode: PermissionMode) -> Self {
        Self::with(|settings| settings.mode = mode)
    }

    /// `None` on a host that lacks this level of sandbox.
    pub fn at(level: Level) -> Option<Self> {
        let sandbox = Arc::new(Sandbox::new().at_most(level));
        (sandbox.level() == level).then(|| Self::with(|settings| settings.sandbox = sandbox))
    }

    pub fn with(adjust: impl FnOnce(&mut Settings)) -> Self {
        let scratch = Scratch::new();
        let mut settings = Settings::new(Arc::new(Sandbox::new()));
        settings.env.retain(|(name, _)| name == "PATH");
        settings.env.push(("HOME".into(), scratch.home.clone().into()));
        settings.secrets = vec![KEY.into(), "ollama".into()];
        adjust(&mut settings);
        let places = Places::discover(&scratch.project, &scratch.home, None).unwrap();
        let workspace =
            Workspace::new(settings.clone(), places.clone(), places.octo_home.join("work/1"));
        let host = Arc::new(Recorder::default());
        *host.answer.lock() = Some(Answer::Refuse(String::new()));
        let belt = Toolbelt::new(workspace.clone(), AgentId::ROOT, workspace.root_power());
        let root_agent = Agent { belt, host: host.clone() };
        Self { root_agent, workspace, host, places, settings, scratch }
    }

    /// Another session in the same project, with the same settings.
    pub fn second_session(&self) -> Arc<Workspace> {
        Workspace::new(self.settings.clone(), self.places.clone(), self.octo("work/2"))
    }

    /// A root with the tools that `workspace` has by now.
    pub fn root_in(&self, workspace: &Arc<Workspace>) -> Agent {
        let belt = Toolbelt::new(workspace.clone(), AgentId::ROOT, workspace.root_power());
        Agent { belt, host: self.host.clone() }
    }

    pub fn kind(&self, frontmatter: &str) -> AgentType {
        self.write(
            self.home.join(".octo/agents/t.md"),
            format!("---\ndescription: d\n{frontmatter}\n---\nP"),
        );
        Catalog::new(self.places.clone()).find("t").unwrap()
    }

    pub fn child(&self, number: u32, frontmatter: &str) -> Agent {
        self.child_with(number, self.workspace.child_power(&self.kind(frontmatter), None))
    }

    pub fn child_with(&self, number: u32, power: Power) -> Agent {
        Agent {
            belt: Toolbelt::new(self.workspace.clone(), AgentId(number), power),
            host: self.host.clone(),
        }
    }

    /// Its worktree is `worktree()`, which must exist.
    pub fn isolated_child(&self, number: u32) -> Agent {
        let power = self.workspace.child_power(&self.kind("isolation: worktree"), None);
        let workspace = self.workspace.in_worktree(&self.worktree(), &[self.octo("snapshots")]);
        Agent { belt: Toolbelt::new(workspace, AgentId(number), power), host: self.host.clone() }
    }

    pub fn worktree(&self) -> PathBuf {
        self.octo("worktrees/1")
    }

    pub fn octo(&self, path: &str) -> PathBuf {
        self.places.octo_home.join(path)
    }

    pub fn answer(&self, answer: Option<Answer>) {
        *self.host.answer.lock() = answer;
    }

    /// Those asked since the last call.
    pub fn questions(&self) -> Vec<Question> {
        std::mem::take(&mut self.host.questions.lock())
    }
}

pub struct Agent {
    pub belt: Toolbelt,
    host: Arc<Recorder>,
}

impl Agent {
    pub async fn raw(&self, name: &str, arguments: &str, cancel: &CancellationToken) -> Output {
        fn is_send<T: Send>(future: T) -> T {
            future
        }
        let call = Call { id: "1".into(), name: name.into(), arguments: arguments.into() };
        is_send(self.belt.run(&call, self.host.clone(), cancel)).await
    }

    pub async fn call(&self, name: &str, arguments: Value) -> Output {
        self.raw(name, &arguments.to_string(), &CancellationToken::new()).await
    }

    /// Cancels the call once `ready` holds.
    pub async fn interrupt(
        &self,
        name: &str,
        arguments: Value,
        ready: impl Fn() -> bool,
    ) -> Output {
        let (cancel, arguments) = (CancellationToken::new(), arguments.to_string());
        let interrupt = async {
            until(ready).await;
            cancel.cancel();
        };
        tokio::join!(self.raw(name, &arguments, &cancel), interrupt).0
    }

    pub async fn read(&self, path: &str) -> Output {
        self.call("read_file", json!({"path": path})).await
    }

    pub async fn write(&self, path: &str, content: &str) -> Output {
        self.call("write_file", json!({"path": path, "content": content})).await
    }

    pub async fn edit(&self, path: &str, old: &str, new: &str) -> Output {
        self.call("edit_file", json!({"path": path, "old_string": old, "new_string": new})).await
    }

    pub async fn shell(&self, command: &str) -> Output {
        self.call("terminal", json!({"command": command})).await
    }
}

pub trait Expect {
    /// The text of a success.
    fn text(self) -> String;
    fn fails_with(self, part: &str) -> String;
    fn is_refused(&self);
}

impl Expect for Output {
    #[track_caller]
    fn text(self) -> String {
        assert!(!self.is_error, "{}", self.text);
        self.text
    }

    #[track_caller]
    fn fails_with(self, part: &str) -> String {
        assert!(self.is_error && self.text.contains(part), "no error with {part:?}: {}", self.text);
        self.text
    }

    #[track_caller]
    fn is_refused(&self) {
        assert!(self.is_error && self.facts.refusal.is_some(), "not refused: {}", self.text);
    }
}

#[track_caller]
pub fn holds(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in: {text}");
}

pub async fn until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

pub fn grants(entries: &[&str]) -> Vec<ToolGrant> {
    entries.iter().map(|entry| parse_grant(entry).unwrap()).collect()
}

pub fn denials(entries: &[&str]) -> Vec<ToolGrant> {
    entries.iter().flat_map(|entry| parse_denial(entry).unwrap()).collect()
}

/// The file that a cut result points to.
pub fn spill_path(text: &str) -> &str {
    text.split_once(" ...]").unwrap().0.rsplit_once(" in ").unwrap().1
}
