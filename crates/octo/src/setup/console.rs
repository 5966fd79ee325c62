//! Questions and progress on stderr, before any agent runs.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use octo_local::User;
use octo_protocol::text::harmless;
use rustix::process::{Signal, getpid, kill_process};
use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr};

use crate::output::note;

const CTRL_C: u8 = 3;
const LONGEST_LINE: usize = 4096;
const BAR_WIDTH: u64 = 24;
const NO_BAR: u64 = u64::MAX;

pub struct Console {
    /// `--yes`.
    consents: bool,
    /// The step of the download that was drawn last.
    drawn: AtomicU64,
}

impl Console {
    pub fn new(consents: bool) -> Self {
        Self { consents, drawn: AtomicU64::new(NO_BAR) }
    }

    pub fn can_ask() -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    pub fn say(text: &str) {
        let _ = io::stderr().write_all(harmless(text).as_bytes());
    }

    /// One line. `None` is the end of input.
    pub fn ask(question: &str, secret: bool) -> io::Result<Option<String>> {
        let stdin = io::stdin();
        let usual = tcgetattr(&stdin)?;
        let mut asking = usual.clone();
        if secret {
            // Ctrl+C ends the line instead of octo, so that the echo is always put back.
            asking.local_modes.remove(LocalModes::ECHO | LocalModes::ISIG);
            asking.local_modes.insert(LocalModes::ECHONL);
            asking.special_codes[SpecialCodeIndex::VEOL] = CTRL_C;
        }
        // Flushing keeps an Enter that was pressed earlier from passing for consent.
        tcsetattr(&stdin, OptionalActions::Flush, &asking)?;
        Self::say(question);
        let mut line = [0; LONGEST_LINE];
        let length = rustix::io::retry_on_intr(|| rustix::io::read(&stdin, &mut line));
        tcsetattr(&stdin, OptionalActions::Flush, &usual)?;
        let line = &line[..length?];
        if line.ends_with(b"\n") {
            return Ok(Some(String::from_utf8_lossy(line).trim().into()));
        }
        Self::say("\n");
        if line.ends_with(&[CTRL_C]) {
            kill_process(getpid(), Signal::INT)?;
        }
        Ok(None)
    }

    fn end_bar(&self) {
        if self.drawn.swap(NO_BAR, Ordering::Relaxed) != NO_BAR && io::stderr().is_terminal() {
            Self::say("\n");
        }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.end_bar();
    }
}

impl User for Console {
    fn agrees(&self, question: &str) -> bool {
        if self.consents {
            self.tell(&format!("{question} Yes, by --yes"));
            return true;
        }
        while Self::can_ask()
            && let Ok(Some(answer)) = Self::ask(&format!("{question} [Y/n] "), false)
        {
            match answer.to_lowercase().as_str() {
                "" | "y" | "yes" => return true,
                "n" | "no" => break,
                _ => {}
            }
        }
        false
    }

    fn tell(&self, news: &str) {
        self.end_bar();
        note(news);
    }

    fn progress(&self, done: u64, total: u64) {
        let live = io::stderr().is_terminal();
        let permille = (u128::from(done.min(total)) * 1000 / u128::from(total.max(1))) as u64;
        let step = if live { permille } else { permille / 100 };
        if self.drawn.swap(step, Ordering::Relaxed) == step {
            return;
        }
        let [done, total] = [done, total].map(|bytes| bytes as f64 / 1e9);
        let amount = format!("{:3}% {done:.2} of {total:.2} GB", permille / 10);
        if live {
            let (bar, width) =
                ("#".repeat((permille * BAR_WIDTH / 1000) as usize), BAR_WIDTH as usize);
            let _ = write!(io::stderr(), "\r[{bar:<width$}] {amount}");
        } else {
            note(format_args!("downloaded {amount}"));
        }
    }
}
