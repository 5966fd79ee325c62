//! Screens, drawn from entries with fixed times.

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use octo_catalog::Places;
use octo_engine::Settings;
use octo_model::Providers;
use octo_protocol::{Entry, ModelId};
use octo_store::{SessionInfo, Store};
use octo_testkit::{Scratch, ScriptedModel};
use serde_json::{Value, json};

use super::*;
use crate::Host;
use crate::render::plain;

const NOW_MS: u64 = 12_000;
const LATER: Duration = Duration::from_secs(1);

impl Host for Places {
    fn prepare(&mut self, _: Option<&SessionInfo>) -> Result<(Settings, ModelId), EngineError> {
        let key = [("ANTHROPIC_API_KEY".into(), "unused".into())].into();
        let providers = Providers::new(key, [].into(), [].into(), ScriptedModel::new().transport());
        let settings = Settings {
            places: self.clone(),
            providers: Arc::new(providers),
            tools: octo_tools::Settings::new(Arc::new(octo_sandbox::Sandbox::new())),
            aliases: [].into(),
            max_sub_agents: 16,
            token_budget: None,
            attended: false,
        };
        Ok((settings, ModelId { provider: "anthropic".into(), model: "sonnet".into() }))
    }
}

struct Scene {
    app: App,
    now: Instant,
    _scratch: Scratch,
}

impl Scene {
    /// A root at work, with `children` of which 16 run.
    async fn new(width: usize, height: usize, children: u32) -> Self {
        let scratch = Scratch::new();
        let places = Places::discover(&scratch.project, &scratch.home, None).unwrap();
        let store = Store::open(&places.octo_home).unwrap();
        let mut launch = Launch {
            host: Box::new(places),
            store,
            session: None,
            notes: Vec::new(),
            draft: String::new(),
            resume_command: None,
        };
        let mailbox = tokio::sync::mpsc::unbounded_channel().0;
        let link = Link::new(&mut launch, None, mailbox.clone()).await.unwrap();
        let mut app = App::new(launch, link, mailbox, Size { width, height });
        app.in_tmux = false;
        app.scrollback.take();
        let mut scene = Self { app, now: Instant::now(), _scratch: scratch };
        for agent in 0..=children {
            let power = json!({"read_only": true, "allowed": []});
            let (kind, label) =
                (["general", "explore"][agent as usize % 2], format!("map part {agent} of 地図"));
            scene.add(agent, json!({"type": "created", "agent_type": kind, "label": label, "model": model(), "prefix": 1, "power": power}));
            scene.add(agent, json!({"type": "turn_opened", "background": agent == 3}));
            if agent <= 16 {
                scene.add(agent, json!({"type": "turn_running", "context_window": 200_000}));
            }
            if (1..=16).contains(&agent) {
                scene.call(agent, "grep", json!({"pattern": "fn total"}));
            }
        }
        scene.add(0, json!({"type": "input", "parts": [{"from": "user", "text": "Fix the cart"}]}));
        scene
    }

    fn add(&mut self, agent: u32, record: Value) {
        let (seq, record) = (self.app.link.roster.seq + 1, serde_json::from_value(record).unwrap());
        let entry = Entry { seq, at_ms: 0, agent: AgentId(agent), record };
        self.app.link.roster.apply_entry(&entry);
        self.app.link.root.apply_entry(&entry);
    }

    fn call(&mut self, agent: u32, name: &str, arguments: Value) {
        let call = json!({"call": {"id": "c", "name": name, "arguments": arguments.to_string()}});
        let usage = json!({"input_tokens": 4000, "cache_read_tokens": 0, "cache_write_tokens": 0, "output_tokens": 100, "cost_usd": 0.014});
        self.add(agent, json!({"type": "reply", "by": model(), "blocks": [call], "stop": "finished", "usage": usage}));
    }

    fn ran(&mut self, name: &str, arguments: Value, text: &str, facts: Value) {
        self.call(0, name, arguments);
        let result = json!({"call_id": "c", "text": text, "is_error": text.starts_with("no ")});
        self.add(0, json!({"type": "call_ended", "result": result, "facts": facts}));
    }

    fn ask(&mut self, agent: u32, subject: Value) {
        let rule = octo_catalog::parse_grant("terminal(git commit *)").unwrap();
        self.add(agent, json!({"type": "asked", "wish": "run a command", "subject": subject, "rule": rule, "flag": ""}));
    }

    async fn press(&mut self, code: KeyCode, modifiers: KeyModifiers) {
        self.app.input(Event::Key(KeyEvent::new(code, modifiers)), self.now).await;
    }

    async fn type_in(&mut self, text: &str) {
        for letter in text.chars() {
            self.press(KeyCode::Char(letter), KeyModifiers::NONE).await;
        }
    }

    fn screen(&mut self) -> String {
        let frame = self.app.frame(self.now, NOW_MS);
        self.app.dialog.iter_mut().for_each(|dialog| dialog.painted(self.now));
        plain(&[frame.scrollback, frame.rows].concat())
    }
}

fn model() -> Value {
    json!({"provider": "anthropic", "model": "claude-sonnet-5"})
}

#[tokio::test]
async fn calls_are_compact_and_expand() {
    let mut scene = Scene::new(80, 40, 0).await;
    let diff = "@@ -9,2 +9,2 @@\n fn total() {\n-    a / 100 * b\n+    a * b / 100\n@@ -40 +40 @@\n-x\n+y\n";
    scene.ran("read_file", json!({"path": "cart.rs", "limit": 2}), "one\ntwo", json!({}));
    scene.ran("read_file", json!({"path": "gone.rs"}), "no such file", json!({}));
    scene.ran(
        "edit_file",
        json!({"path": "cart.rs"}),
        "ok",
        json!({"change": {"path": "cart.rs", "diff": diff}}),
    );
    scene.ran("terminal", json!({"command": "cargo test"}), "1\n2\n3\n4\n5\n6 passed", json!({}));
    insta::assert_snapshot!("compact", scene.screen());
    scene.press(KeyCode::Char('o'), KeyModifiers::CONTROL).await;
    insta::assert_snapshot!("expanded", scene.screen());
}

#[tokio::test]
async fn the_panel_suits_the_screen_and_the_number_of_children() {
    insta::assert_snapshot!("three_narrow", Scene::new(80, 24, 3).await.screen());
    insta::assert_snapshot!("three_wide", Scene::new(160, 50, 3).await.screen());
    let mut scene = Scene::new(80, 24, 100).await;
    insta::assert_snapshot!("hundred", scene.screen());
    for key in [KeyCode::Down, KeyCode::PageDown] {
        scene.press(key, KeyModifiers::NONE).await;
    }
    insta::assert_snapshot!("hundred_selected", scene.screen());
}

#[tokio::test]
async fn a_question_names_its_agent_and_shows_all_of_a_long_command() {
    let mut scene = Scene::new(80, 24, 2).await;
    scene.ask(2, json!({"command": format!("git commit{}rm -r src", "\n".repeat(12))}));
    scene.ask(1, json!({"url": "https://example.com"}));
    scene.screen();
    scene.now += LATER;
    insta::assert_snapshot!("question", scene.screen());
    scene.press(KeyCode::PageDown, KeyModifiers::NONE).await;
    assert!(scene.screen().contains("rm -r src"));
}

#[tokio::test]
async fn only_a_key_pressed_after_a_pause_answers_a_question() {
    let mut scene = Scene::new(80, 24, 2).await;
    scene.ask(1, json!({"command": "first"}));
    scene.ask(2, json!({"command": "second"}));
    scene.screen();
    // Steady typing, with the composer empty before each Enter.
    for _ in 0..5 {
        scene.now += LATER / 4;
        scene.press(KeyCode::Enter, KeyModifiers::NONE).await;
    }
    scene.type_in("1").await;
    scene.now += LATER;
    scene.type_in("1").await;
    assert!(scene.screen().contains("$ first") && scene.app.composer.editor.text() == "11");

    scene.now += LATER;
    scene.press(KeyCode::Tab, KeyModifiers::NONE).await;
    scene.type_in("1").await;
    assert!(scene.screen().contains("$ second"));
    scene.app.composer.set("");
    scene.press(KeyCode::Enter, KeyModifiers::NONE).await;
    assert!(scene.screen().contains("$ second"));
}

#[tokio::test]
async fn every_view_draws_at_every_small_size() {
    let mut scene = Scene::new(80, 24, 20).await;
    scene.ran("terminal", json!({"command": "日本語"}), "a\nb", json!({}));
    for key in ['e', 't', 'o', 'o', 'e'] {
        scene.press(KeyCode::Char(key), KeyModifiers::CONTROL).await;
        for (width, height) in (1..12).flat_map(|width| (1..14).map(move |height| (width, height)))
        {
            scene.app.size = Size { width, height };
            assert!(scene.screen().contains('─'));
        }
        scene.type_in(if key == 'o' { "" } else { "/" }).await;
        if key == 't' {
            scene.ask(1, json!({"command": "日本語"}));
        }
    }
}

#[tokio::test]
async fn a_crowded_panel_keeps_a_workflow_above_its_agents() {
    let mut scene = Scene::new(80, 24, 2).await;
    for agent in 3..40 {
        let (is_script, power) = (agent == 3, json!({"read_only": true, "allowed": []}));
        let mut created = json!({"type": "created", "agent_type": "general", "label": "one file", "model": model(), "prefix": 1, "power": power});
        if is_script {
            (created["agent_type"], created["label"]) = ("workflow".into(), "migrate".into());
            created["script"] = json!({"source": "", "args": null});
        } else {
            created["workflow"] = "agent_3".into();
        }
        scene.add(agent, created);
        scene.add(agent, json!({"type": "turn_opened", "background": false}));
        if is_script || agent > 30 {
            scene.add(agent, json!({"type": "turn_running", "context_window": 200_000}));
        }
        if is_script {
            scene.add(agent, json!({"type": "phase", "title": "Testing"}));
        }
    }
    insta::assert_snapshot!("workflow", scene.screen());
}

#[tokio::test]
async fn a_command_typed_to_a_watched_child_does_not_lose_the_roots_draft() {
    let mut scene = Scene::new(80, 24, 1).await;
    scene.type_in("a long draft").await;
    scene.app.watch(AgentId(1)).await;
    scene.type_in("/watch").await;
    scene.press(KeyCode::Enter, KeyModifiers::NONE).await;
    assert!(scene.screen().contains("❯ /watch"));
    for key in [KeyCode::Esc, KeyCode::Up] {
        scene.press(key, KeyModifiers::NONE).await;
    }
    assert_eq!(scene.app.composer.editor.text(), "a long draft");
}
