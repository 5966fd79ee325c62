//! An engine on a scripted model, in a scratch folder.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use octo_catalog::Places;
use octo_engine::{Session, Settings};
use octo_model::Providers;
use octo_protocol::{AgentId, Command, Entry, ModelId, Roster, Status};
use octo_store::{Selection, SessionInfo, Store};
use octo_testkit::{Call, ScriptedModel};
use serde_json::json;
use tempfile::TempDir;

use crate::act::Act;

pub const ROOT: &str = "ROOT-TASK";
/// The window of the model `small`.
pub const SMALL_WINDOW: u64 = 20_000;

pub struct World {
    pub model: ScriptedModel,
    pub act: Act,
    pub store: Store,
    pub settings: Settings,
    pub root_model: &'static str,
    _folder: TempDir,
}

impl World {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let [project, home] = ["project", "home"].map(|name| folder.path().join(name));
        [&project, &home].into_iter().for_each(|path| fs::create_dir(path).unwrap());
        let places = Places::discover(&project, &home, None).unwrap();
        let (model, act) = (ScriptedModel::new(), Act::default());
        let mut tools = octo_tools::Settings::new(Arc::new(octo_sandbox::Sandbox::new()));
        tools.env = std::env::vars_os().filter(|(name, _)| name == "PATH").collect();
        tools.extra_tools = vec![Arc::new(act.clone())];
        let store = Store::open(&places.octo_home).unwrap();
        let (providers, aliases) = (providers(&model), BTreeMap::new());
        let settings = Settings {
            places,
            providers,
            tools,
            aliases,
            max_sub_agents: 16,
            token_budget: None,
            attended: true,
        };
        Self { model, act, store, settings, root_model: "large", _folder: folder }
    }

    pub fn write(&self, path: &str, text: &str) -> PathBuf {
        let path = self.settings.places.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.settings.places.project.join(path)).ok()
    }

    pub fn agent_type(&self, name: &str, fields: &str) {
        self.write(
            &format!(".octo/agents/{name}.md"),
            &format!("---\ndescription: d\n{fields}\n---\nPersona.\n"),
        );
    }

    /// As in a new process, which knows nothing of the provider's mood.
    fn fresh_settings(&self) -> Settings {
        Settings { providers: providers(&self.model), ..self.settings.clone() }
    }

    pub async fn create(&self) -> Session {
        let model = ModelId { provider: "anthropic".into(), model: self.root_model.into() };
        Session::create(self.fresh_settings(), &self.store, model).await.unwrap()
    }

    pub async fn start(&self) -> Session {
        let session = self.create().await;
        say(&session, 0, ROOT).await;
        session
    }

    /// Runs the root's task until nothing is at work.
    pub async fn run(&self) -> Session {
        let session = self.start().await;
        self.settle(&session).await;
        session
    }

    pub async fn settle(&self, session: &Session) {
        let idle = tokio::time::timeout(Duration::from_secs(24 * 3600), session.idle()).await;
        idle.unwrap_or_else(|_| panic!("never idle: {:#?}", roster(session))).unwrap();
        self.model.assert_no_violations();
    }

    pub fn latest(&self) -> SessionInfo {
        self.store.list(None, 1).unwrap().remove(0)
    }

    pub async fn open(&self, session: &SessionInfo) -> Session {
        Session::open(self.fresh_settings(), &self.store, session).await.unwrap()
    }

    pub async fn reopen(&self) -> Session {
        self.open(&self.latest()).await
    }

    /// A copy of the latest session, as a crash right after the first such entry would leave it.
    pub async fn crashed_after(&self, is_last: impl Fn(&Entry) -> bool) -> Session {
        let source = self.latest();
        let up_to = self.entries(&source.id).into_iter().find(is_last).unwrap().seq;
        let copy = self.store.branch(&source, up_to, |_| (Vec::new(), source.summary.clone()));
        self.open(&copy.unwrap()).await
    }

    pub fn entries(&self, id: &str) -> Vec<Entry> {
        let mut entries = Vec::new();
        self.store.read(id, Selection::default(), |entry| entries.push(entry)).unwrap();
        entries
    }

    /// How often the root's latest request holds this text.
    pub fn heard(&self, text: &str) -> usize {
        let request = self.model.last(ROOT);
        request.said().matches(text).count() + request.results().concat().matches(text).count()
    }
}

fn providers(model: &ScriptedModel) -> Arc<Providers> {
    let env = HashMap::from([("ANTHROPIC_API_KEY".into(), "key".into())]);
    let models =
        json!({"small": {"context_window": SMALL_WINDOW}, "large": {"context_window": 1_000_000}});
    Arc::new(Providers::new(
        env,
        BTreeMap::new(),
        serde_json::from_value(models).unwrap(),
        model.transport(),
    ))
}

/// Runs one life of a process. Whatever is still going at its end dies without a word.
pub fn life<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .start_paused(true)
        .build()
        .unwrap()
        .block_on(work)
}

pub async fn say(session: &Session, agent: u32, text: &str) {
    session.send(Command::Send { agent: AgentId(agent), text: text.into() }).await.unwrap();
}

pub fn roster(session: &Session) -> Roster {
    session.watch().0
}

/// The root's first.
pub fn statuses(session: &Session) -> Vec<Status> {
    let roster = roster(session);
    roster.everyone().iter().map(|row| row.status).collect()
}

pub fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub async fn wait(seconds: u64) {
    tokio::time::sleep(secs(seconds)).await;
}

pub fn spawn(prompt: &str) -> Call {
    Call::spawn("general", prompt).with("description", "a task")
}

pub fn send(agent: u32, message: &str) -> Call {
    Call::new("sub_agent_send", json!({"agent_id": format!("agent_{agent}"), "message": message}))
}

pub fn kill(agent: u32) -> Call {
    Call::new("sub_agent_kill", json!({"agent_id": format!("agent_{agent}")}))
}

pub fn apply(agent: u32) -> Call {
    Call::new("sub_agent_apply", json!({"agent_id": format!("agent_{agent}")}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Call {
    Call::new("edit_file", json!({"path": path, "old_string": old, "new_string": new}))
}

#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}
