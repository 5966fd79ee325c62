//! The terminal UI, driven by keys in a real pseudo-terminal.

mod agents;
mod changes;
mod conversation;
mod crash;
mod manners;
mod questions;

use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use octo_testkit::until;
use tokio::process::{Child, Command};

use crate::world::{World, finish};

const DOWN: &str = "\x1b[B";
const UP: &str = "\x1b[A";
/// In its unambiguous form, which no key that follows can run into.
const ESC: &str = "\x1b[27u";

struct Ui {
    octo: Child,
    keys: File,
    /// Their end, kept to read its modes.
    line: File,
    /// Held, it stops the terminal from taking output.
    seen: Arc<Mutex<Seen>>,
    reader: JoinHandle<()>,
}

struct Seen {
    terminal: vt100::Parser,
    bytes: Vec<u8>,
}

impl Ui {
    async fn start(world: &World, arguments: &[&str]) -> Self {
        Self::running(&mut world.octo(arguments)).await
    }

    async fn running(command: &mut Command) -> Self {
        let (keys, line) = crate::pty::open(80, 24).unwrap();
        let end = || line.try_clone().unwrap();
        let octo = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        command
            .stdin(std::process::Stdio::null())
            .stdout(std::process::Stdio::null())
            .stderr(std::process::Stdio::null());
        let terminal = vt100::Parser::new(24.try_into().unwrap(), 80.try_into().unwrap(), 10_000);
        let seen = Arc::new(Mutex::new(Seen { terminal, bytes: Vec::new() }));
        let (sink, mut output, mut chunk) = (seen.clone(), keys.try_clone().unwrap(), [0; 4096]);
        let reader = thread::spawn(move || {
            while let Ok(length @ 1..) = output.read(&mut chunk) {
                let mut seen = sink.lock().unwrap();
                seen.terminal.process(&chunk[..length]);
                seen.bytes.extend(&chunk[..length]);
            }
        });
        let ui = Self { octo, keys, line, seen, reader };
        ui.shows(&["tokens"]).await;
        ui
    }

    fn press(&self, keys: &str) {
        (&self.keys).write_all(keys.as_bytes()).unwrap();
    }

    fn say(&self, text: &str) {
        self.press(&format!("{text}\r"));
    }

    /// Waits for a whole frame after which `holds` is true of the scrollback and screen.
    async fn until(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let mut last = Shown(String::new());
        until(what, || {
            let mut seen = self.seen.lock().unwrap();
            last.0 = seen.text();
            seen.bytes.ends_with(b"\x1b[?2026l") && holds(&last.0)
        })
        .await;
        last.0.clone()
    }

    async fn shows(&self, parts: &[&str]) -> String {
        self.until(&format!("{parts:?} shows"), |text| parts.iter().all(|part| text.contains(part)))
            .await
    }

    async fn drops(&self, part: &str) -> String {
        self.until(&format!("{part:?} goes"), |text| !text.contains(part)).await
    }

    /// Expects this exit code and a restored terminal. Gives the text left, and all bytes sent.
    async fn ends(self, code: i32) -> (String, String) {
        finish(self.octo).await.expect(code);
        let modes = rustix::termios::tcgetattr(&self.line).unwrap().local_modes;
        assert!(modes.contains(rustix::termios::LocalModes::ICANON), "still in raw mode");
        drop(self.line);
        self.reader.join().unwrap();
        let mut seen = self.seen.lock().unwrap();
        let screen = seen.terminal.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        (seen.text(), String::from_utf8(seen.bytes.clone()).unwrap())
    }

    async fn quit(self) -> (String, String) {
        self.say("/quit");
        self.ends(0).await
    }
}

impl Seen {
    fn text(&mut self) -> String {
        let screen = self.terminal.screen_mut();
        screen.set_scrollback(usize::MAX);
        let mut rows = Vec::new();
        for back in (1..=screen.scrollback()).rev() {
            screen.set_scrollback(back);
            rows.extend(screen.rows(0, 80).next());
        }
        screen.set_scrollback(0);
        rows.extend(screen.rows(0, 80));
        rows.join("\n")
    }
}

/// Prints itself if the test fails.
struct Shown(String);

impl Drop for Shown {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.0);
        }
    }
}
