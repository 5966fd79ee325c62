//! A headless run as it looks on a terminal.

use std::io::Read;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use octo_testkit::{Call, Gate, Reply, Step, steps, until};
use rustix::termios::Winsize;
use tokio::process::Child;

use crate::world::{ROOT, World, assert_has, assert_lacks, finish};

struct Terminal {
    octo: Child,
    written: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
    size: Winsize,
}

impl Terminal {
    fn start(world: &World, ws_col: u16, ws_row: u16, arguments: &[&str]) -> Self {
        let size = Winsize { ws_col, ws_row, ws_xpixel: 0, ws_ypixel: 0 };
        let (mut ours, theirs) = crate::pty::open(ws_col, ws_row).unwrap();
        let end = || theirs.try_clone().unwrap();
        let octo = world.octo(arguments).stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();

        let written = Arc::<Mutex<Vec<u8>>>::default();
        let (sink, mut chunk) = (written.clone(), [0; 4096]);
        let reader = thread::spawn(move || {
            while let Ok(length @ 1..) = ours.read(&mut chunk) {
                sink.lock().unwrap().extend(&chunk[..length]);
            }
        });
        Self { octo, written, reader, size }
    }

    /// The first screen that shows all of `parts`.
    async fn showing(&self, parts: &[&str]) -> String {
        let mut screen = String::new();
        until(&format!("the screen shows {parts:?}"), || {
            screen = render(&self.written.lock().unwrap(), self.size);
            parts.iter().all(|part| screen.contains(part))
        })
        .await;
        screen
    }

    /// Expects this exit code. Gives all that is left, scrolled off or not, and all bytes sent.
    async fn finish(self, code: i32) -> (String, String) {
        finish(self.octo).await.expect(code);
        self.reader.join().unwrap();
        let written = self.written.lock().unwrap().clone();
        let with_scrollback = Winsize { ws_row: 500, ..self.size };
        (render(&written, with_scrollback), String::from_utf8(written).unwrap())
    }
}

fn render(bytes: &[u8], size: Winsize) -> String {
    let [rows, columns] = [size.ws_row, size.ws_col].map(|cells| cells.try_into().unwrap());
    let mut parser = vt100::Parser::new(rows, columns, 0);
    parser.process(bytes);
    parser.screen().contents()
}

#[tokio::test]
async fn each_child_has_a_live_row_that_gives_way_to_its_result() {
    let (world, gate) = (World::new().await, Gate::new());
    let spawns = [
        Call::spawn("general", "BUILD").with("description", "run the build"),
        Call::spawn("explore", "THINK").with("description", "地図を作る"),
    ];
    world.model.plan(ROOT, steps![spawns, "ANSWER"]);
    let command = Call::shell("until [ -e go ]; do sleep 0.1; done");
    world.model.plan("BUILD", steps![Reply::from(command).usage(4100, 100)]);
    world.model.plan("THINK", steps![Step::behind(&gate, "report")]);

    let terminal = Terminal::start(&world, 100, 30, &[ROOT]);
    let screen = terminal.showing(&["terminal until", "agent_2", "2 running"]).await;
    let row = |id| screen.lines().find(|line| line.starts_with(id)).unwrap();
    assert_has(row("agent_1"), &["general", "run the build", "terminal until", "4.2k"]);
    assert_has(row("agent_2"), &["explore", "地図を作る", "waiting for the model"]);

    gate.open();
    terminal.showing(&["agent_2   completed", "1 running"]).await;
    world.scratch.write("go", "");
    let (left, _) = terminal.finish(0).await;
    let lines: Vec<_> = left.lines().filter(|line| line.contains("agent")).collect();
    assert_eq!(lines.len(), 3, "{left}");
    assert_has(&left, &["agent_1   completed", "\nANSWER\ncompleted · 2 agents · ", "tokens · $"]);
    assert_lacks(&left, &["running", "waiting"]);
}

#[tokio::test]
async fn a_hundred_children_fit_a_small_screen() {
    let (world, gate) = (World::new().await, Gate::new());
    let spawns: Vec<_> = (0..100).map(|part| Call::spawn("explore", &format!("P{part}"))).collect();
    world.model.plan(ROOT, steps![spawns, "ANSWER"]);
    world.model.otherwise(Step::behind(&gate, "report"));

    let terminal = Terminal::start(&world, 80, 12, &["--max-sub-agents", "40", ROOT]);
    let screen = terminal.showing(&["agent_1 ", "40 running, 60 queued"]).await;
    assert_eq!(screen.lines().filter(|line| line.starts_with("agent_")).count(), 9, "{screen}");

    gate.open();
    let (left, _) = terminal.finish(0).await;
    assert_eq!(left.matches("completed: explore").count(), 100, "{left}");
    assert_lacks(&left, &["waiting for the model", "queued"]);
}

#[tokio::test]
async fn no_escape_sequence_from_a_model_reaches_the_terminal() {
    let (world, gate) = (World::new().await, Gate::new());
    let evil = "\x1b]0;title\x07\u{9b}31m";
    let spawn = Call::spawn("explore", "CHILD").with("description", evil);
    world.model.plan(ROOT, steps![Reply::text(evil).call(spawn).call(Call::read(evil)), evil]);
    world.model.plan("CHILD", steps![Step::behind(&gate, Reply::error(400, evil))]);

    let terminal = Terminal::start(&world, 120, 30, &[ROOT]);
    terminal.showing(&["agent_1", "1 running"]).await;
    gate.open();
    let mut outputs = vec![terminal.finish(0).await.1];
    let id = world.latest_session().await;
    for action in [&["show"][..], &["export"], &["export", "--format", "jsonl"]] {
        let arguments = [&["sessions"], action, &[&id]].concat();
        outputs.push(Terminal::start(&world, 120, 30, &arguments).finish(0).await.1);
    }
    for output in outputs {
        assert_has(&output, &["]0;title"]);
        assert_lacks(&output, &["\x1b]", "\x07", "\u{9b}"]);
    }
}

#[tokio::test]
async fn json_with_no_prompt_on_a_terminal_is_a_usage_error() {
    let world = World::new().await;
    assert_has(
        &Terminal::start(&world, 120, 30, &["--output-format", "json"]).finish(2).await.0,
        &["give a prompt"],
    );
}
