//! Measures the terminal UI of a built `octo`, from outside, in a pseudo-terminal.
//! `docs/terminal-ui.md` has the method. Usage: `cargo run --example tui_bench -- PATH_TO_OCTO`.

#[path = "../tests/cli/pty.rs"]
mod pty;

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{Arc, mpsc};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use octo_protocol::{AgentId, Entry, Record};
use octo_store::{Selection, Store};
use octo_testkit::{Call, Reply, Scratch, ScriptedModel, steps};

const RUNS: usize = 20;
const KEYS: usize = 200;
const MESSAGES: usize = 5_000;
const IDLE: Duration = Duration::from_secs(5);
const PASSAGE: &str = "The **cart** rounds `price` too early:\n\n```rust\nfn total(cents: u64) -> u64 {\n    cents / 100 * 90\n}\n```\n\n- multiply first\n- then divide\n\n";
/// A hint in the last row of a frame.
const STATUS: &str = "/help";

struct Bench {
    octo: PathBuf,
    scratch: Scratch,
    address: String,
}

struct Ui {
    process: Child,
    keys: File,
    output: mpsc::Receiver<(Instant, Vec<u8>)>,
}

fn main() -> Result<()> {
    let octo = std::env::args_os()
        .nth(1)
        .context("name the octo to measure, such as target/release/octo")?;
    let model = ScriptedModel::new();
    let children: Vec<_> =
        (0..16).map(|part| Call::spawn("explore", &format!("PART {part}"))).collect();
    model.plan("FAN-OUT", steps![children]);
    model.plan("PART", steps![PASSAGE.repeat(1_000)]);
    model.plan("ONE-TURN", steps![Reply::text(PASSAGE).call(Call::read("notes.txt")), PASSAGE]);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let server = runtime.block_on(model.serve());
    thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    let address = drip(server.url().trim_start_matches("http://").into())?;
    let bench =
        Bench { octo: PathBuf::from(octo).canonicalize()?, scratch: Scratch::new(), address };

    bench.store_long_session()?;
    report("first frame", bench.openings(&[])?);
    report("open a 5,000-message session", bench.openings(&["--continue"])?);

    let ui = bench.start(&[])?;
    ui.wait_for(STATUS)?;
    ui.press("ONE-TURN\r", "read_file")?;
    sleep(Duration::from_secs(2));
    ui.output.try_iter().for_each(drop);
    let before = ui.cpu()?;
    sleep(IDLE);
    let (cpu, writes) = (ui.cpu()?.saturating_sub(before), ui.output.try_iter().count());
    println!("idle for {IDLE:?} after a turn: {cpu:?} of CPU, {writes} writes");

    let ui = bench.start(&[])?;
    ui.wait_for(STATUS)?;
    ui.press("FAN-OUT\r", "16 running")?;
    ui.wait_for("writing")?;
    report("key to screen, 16 children streaming", ui.typing()?);
    ui.press("/watch 1\r", "Message agent_1")?;
    report("the same, watching one of them", ui.typing()?);
    Ok(())
}

fn report(what: &str, mut times: Vec<Duration>) {
    times.sort();
    let at = |percent: usize| times[(times.len() - 1) * percent / 100].as_secs_f64() * 1e3;
    println!("{what}: median {:.1} ms, p95 {:.1} ms, worst {:.1} ms", at(50), at(95), at(100));
}

/// A loopback relay that lets replies through at about 100 events a second each.
fn drip(server: String) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = format!("http://{}", listener.local_addr()?);
    let relay = move |mut client: TcpStream| -> std::io::Result<()> {
        let (mut model, mut piece) = (TcpStream::connect(&server)?, [0; 160]);
        let mut requests = (client.try_clone()?, model.try_clone()?);
        client.set_nodelay(true)?;
        thread::spawn(move || std::io::copy(&mut requests.0, &mut requests.1));
        thread::spawn(move || {
            while let Ok(length @ 1..) = model.read(&mut piece)
                && client.write_all(&piece[..length]).is_ok()
            {
                sleep(Duration::from_millis(10));
            }
        });
        Ok(())
    };
    thread::spawn(move || listener.incoming().flatten().try_for_each(relay));
    Ok(address)
}

impl Bench {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.scratch.command(&self.octo);
        command
            .args(arguments)
            .env("ANTHROPIC_API_KEY", "unused")
            .env("ANTHROPIC_BASE_URL", &self.address);
        command
    }

    fn start(&self, arguments: &[&str]) -> Result<Ui> {
        let (keys, line) = pty::open(200, 50)?;
        let (mut screen, mut chunk, (sender, output)) =
            (keys.try_clone()?, vec![0; 1 << 16], mpsc::channel());
        thread::spawn(move || {
            while let Ok(length @ 1..) = screen.read(&mut chunk) {
                let _ = sender.send((Instant::now(), chunk[..length].to_vec()));
            }
        });
        let process = self.command(arguments).stdin(line.try_clone()?).stdout(line).spawn()?;
        Ok(Ui { process, keys, output })
    }

    fn openings(&self, arguments: &[&str]) -> Result<Vec<Duration>> {
        let open = |_| {
            let began = Instant::now();
            Ok(self.start(arguments)?.wait_for(STATUS)? - began)
        };
        (0..RUNS).map(open).collect()
    }

    /// Runs one real turn of four messages, and stores copies of it.
    fn store_long_session(&self) -> Result<()> {
        ensure!(self.command(&["ONE-TURN"]).output()?.status.success(), "the first turn failed");
        let store = Store::open(&self.scratch.home.join(".octo"))?;
        let session = store.list(None, 1)?.pop().context("no session was stored")?;
        let (mut turn, mut last) = (Vec::new(), 0);
        store.read(&session.id, Selection::default(), |entry| {
            last = entry.seq;
            if !turn.is_empty() || matches!(entry.record, Record::TurnOpened { .. }) {
                turn.push((entry.at_ms, entry.record));
            }
        })?;
        let copies =
            turn.iter().cycle().take(turn.len() * (MESSAGES / 4 - 1)).cloned().zip(last + 1..);
        let entry =
            |((at_ms, record), seq)| Arc::new(Entry { seq, at_ms, agent: AgentId::ROOT, record });
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        let _inside = runtime.enter();
        let log = store.drive(&session)?;
        log.append(&copies.map(entry).collect::<Vec<_>>(), session.summary);
        Ok(runtime.block_on(log.close())?)
    }
}

impl Ui {
    /// When the terminal got `text`.
    fn wait_for(&self, text: &str) -> Result<Instant> {
        let (mut seen, deadline) = (Vec::new(), Instant::now() + Duration::from_secs(20));
        loop {
            let next = self.output.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            let (at, bytes) = next.with_context(|| format!("{text:?} never showed"))?;
            seen.extend(bytes);
            if String::from_utf8_lossy(&seen).contains(text) {
                return Ok(at);
            }
        }
    }

    /// How long it takes from these keys to `shown`.
    fn press(&self, keys: &str, shown: &str) -> Result<Duration> {
        self.output.try_iter().for_each(drop);
        let began = Instant::now();
        (&self.keys).write_all(keys.as_bytes())?;
        Ok(self.wait_for(shown)?.saturating_duration_since(began))
    }

    /// Types glyphs that occur nowhere else, each once, and then clears them.
    fn typing(&self) -> Result<Vec<Duration>> {
        let time = |glyph: char| {
            sleep(Duration::from_millis(37));
            self.press(&glyph.to_string(), &glyph.to_string())
        };
        let times = ('一'..).take(KEYS).map(time).collect();
        (&self.keys).write_all(b"\x03")?;
        times
    }

    /// Of all its threads, from Linux's scheduler.
    fn cpu(&self) -> Result<Duration> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.process.id()))?;
        let used = |thread: std::fs::DirEntry| {
            std::fs::read_to_string(thread.path().join("schedstat"))
                .ok()?
                .split(' ')
                .next()?
                .parse::<u64>()
                .ok()
        };
        let used: u64 = threads.flatten().filter_map(used).sum();
        ensure!(used > 0, "this kernel keeps no scheduler statistics");
        Ok(Duration::from_nanos(used))
    }
}

impl Drop for Ui {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
