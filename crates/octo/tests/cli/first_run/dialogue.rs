//! The set-up dialogue on a terminal, and the key that it stores.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};
use std::thread;

use octo_testkit::{Call, steps, until};
use rustix::termios::{LocalModes, tcgetattr};
use serde_json::json;
use tokio::process::{Child, Command};

use super::fake::{Fake, octo_among};
use crate::pty;
use crate::world::{KEY, ROOT, World, assert_has, assert_lacks, finish, run};

/// Someone at the terminal that is octo's stdin and stderr.
struct Person {
    keyboard: File,
    unread: Arc<Mutex<String>>,
}

impl Person {
    fn starts(mut octo: Command) -> (Self, Child) {
        let (keyboard, theirs) = pty::open(100, 30).unwrap();
        let octo = octo.stdin(theirs.try_clone().unwrap()).stderr(theirs).spawn().unwrap();
        let unread = Arc::<Mutex<String>>::default();
        let (sink, mut screen, mut chunk) =
            (unread.clone(), keyboard.try_clone().unwrap(), [0; 4096]);
        thread::spawn(move || {
            while let Ok(length @ 1..) = screen.read(&mut chunk) {
                sink.lock().unwrap().push_str(&String::from_utf8_lossy(&chunk[..length]));
            }
        });
        (Self { keyboard, unread }, octo)
    }

    /// Gives what was shown since the last answer.
    async fn answers(&mut self, question: &str, typed: &str) -> String {
        until(&format!("octo shows {question:?}"), || {
            self.unread.lock().unwrap().contains(question)
        })
        .await;
        let shown = std::mem::take(&mut *self.unread.lock().unwrap());
        self.keyboard.write_all(typed.as_bytes()).unwrap();
        shown
    }
}

const MENU: &str = "Its number or name: ";
const PASTE: &str = "goes back): ";

fn store(world: &World, provider: &str) {
    let stored = json!({"provider": provider, "keys": {provider: KEY}});
    world.scratch.write(world.octo_home().join("keys.json"), stored.to_string());
}

#[tokio::test]
async fn a_pasted_key_runs_the_prompt_and_is_kept_for_its_owner_alone() {
    let world = World::new().await;
    world.model.plan(ROOT, steps!["the answer"]);
    let (mut person, octo) = Person::starts(octo_among(&world, &[], &[ROOT]));
    assert_has(&person.answers(MENU, "99\n").await, &["anthropic", "gemini", "local"]);
    person.answers(MENU, "openai\n").await;
    person.answers(PASTE, "\n").await;
    person.answers(MENU, "1\n").await;
    person.answers(PASTE, "sk-short\n").await;
    assert_has(&person.answers(PASTE, &format!(" {KEY} \n")).await, &["only a part"]);
    assert_lacks(&person.answers("only you can read", "").await, &[KEY]);
    assert_eq!(finish(octo).await.expect(0).out, "the answer\n");
    let file = fs::metadata(world.octo_home().join("keys.json")).unwrap();
    assert_eq!(file.permissions().mode() & 0o777, 0o600);

    run(&mut octo_among(&world, &[], &["AGAIN"])).await.expect(0);
    for marker in [ROOT, "AGAIN"] {
        assert_eq!(world.model.last(marker).header("x-api-key"), Some(KEY));
    }
}

#[tokio::test]
async fn leaving_the_dialogue_stores_nothing_and_puts_the_echo_back() {
    let world = World::new().await;
    for (typed, code) in [("sk-half\x03", None), ("\x04", Some(2))] {
        let (mut person, octo) = Person::starts(octo_among(&world, &[], &[ROOT]));
        person.answers(MENU, "1\n").await;
        person.answers(PASTE, typed).await;
        assert_eq!(finish(octo).await.code, code);
        assert!(tcgetattr(&person.keyboard).unwrap().local_modes.contains(LocalModes::ECHO));
    }
    assert!(!world.octo_home().join("keys.json").exists());
}

#[tokio::test]
async fn a_declined_download_leads_to_the_menu_and_an_accepted_one_to_the_answer() {
    let world = World::new().await;
    let ollama = Fake::ollama(&world, 32768, &[]).await;
    let (mut person, octo) = Person::starts(octo_among(&world, &[&ollama], &[ROOT]));
    assert_has(&person.answers("[Y/n] ", "n\n").await, &["qwen3.5:", " GB"]);
    person.answers(MENU, "local\n").await;
    assert!(ollama.asked("/api/pull").is_empty());
    person.answers("[Y/n] ", "\n").await;
    assert_has(&person.answers("using qwen3.5:", "").await, &["[############            ]  50%"]);
    finish(octo).await.expect(0);
}

#[tokio::test]
async fn setup_adds_a_key_and_keeps_the_others() {
    let world = World::new().await;
    store(&world, "anthropic");
    let (mut person, octo) =
        Person::starts(octo_among(&world, &[], &["setup", "--provider", "openai"]));
    person.answers(PASTE, "sk-second-0123456789\n").await;
    finish(octo).await.expect(0);
    run(&mut octo_among(&world, &[], &["NEW"])).await.expect(0);
    run(&mut octo_among(&world, &[], &["--provider", "anthropic", "OLD"])).await.expect(0);
    assert_eq!(
        world.model.last("NEW").header("authorization"),
        Some("Bearer sk-second-0123456789")
    );
    assert_eq!(world.model.last("OLD").header("x-api-key"), Some(KEY));
    run(&mut octo_among(&world, &[], &["setup"])).await.expect_error(2, &["needs a terminal"]);
}

#[tokio::test]
async fn a_stored_key_goes_to_no_address_that_it_is_not_meant_for() {
    let world = World::new().await;
    let address = world.server.url();
    let setup = || octo_among(&world, &[], &["setup", "--provider", "openai"]);
    run(setup().args(["--base-url", address])).await.expect_error(2, &["neither --base-url"]);
    world.configure(format!("base_url = \"{address}\""));
    let (mut person, octo) = Person::starts(setup());
    person.answers(PASTE, &format!("{KEY}\n")).await;
    finish(octo).await.expect(0);
    run(&mut octo_among(&world, &[], &[ROOT])).await.expect_error(2, &["keys.json", "--provider"]);
    assert!(world.model.requests().is_empty());
}

#[tokio::test]
async fn agents_never_see_a_stored_key_even_one_that_the_environment_overrides() {
    for (mode, sign) in [("workspace", "KEY=[key hidden"), ("auto", "\":\"[key hidden")] {
        let world = World::new().await;
        store(&world, "anthropic");
        world.scratch.write("leak.txt", format!("KEY={KEY}"));
        let file = world.octo_home().join("keys.json").display().to_string();
        let reads = vec![
            Call::read(&file),
            Call::read("leak.txt"),
            Call::shell(&format!("cat {file}; env")),
        ];
        world.model.plan(ROOT, steps![reads]);
        let mut octo = octo_among(&world, &[], &["--permission-mode", mode, ROOT]);
        run(octo.env("ANTHROPIC_API_KEY", "sk-from-the-environment")).await.expect(0);
        let request = world.model.last(ROOT);
        assert_eq!(request.header("x-api-key"), Some("sk-from-the-environment"));
        assert_has(&request.results().concat(), &[sign]);
        assert_lacks(&request.body.to_string(), &[KEY]);
        assert_eq!(request.results()[0].contains("\"keys\""), mode == "auto");
    }
}

#[tokio::test]
async fn a_damaged_key_file_is_named_but_neither_quoted_nor_replaced() {
    let world = World::new().await;
    let content = format!("{{\"{KEY}\": 1}}");
    let file = world.scratch.write(world.octo_home().join("keys.json"), &content);
    let refused = run(&mut octo_among(&world, &[], &[ROOT])).await;
    assert_lacks(&refused.expect_error(2, &["keys.json: line 1", "octo setup"]).err, &[KEY]);
    assert_eq!(world.scratch.read(file), Some(content));
}
