//! The user's terminal: its modes, its keys, and the bytes that paint it.

mod ansi;
mod screen;

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crossterm::event::{self, Event};
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};

pub use self::screen::{Frame, Size};
use self::screen::{LEAVE_OVERLAY, Screen};
use crate::render::Line;

/// Bracketed paste, and key codes that tell Shift+Enter from Enter where the terminal has them.
const ENTER: &str = "\x1b[?2004h\x1b[>1u";
const LEAVE: &str = "\x1b[<u\x1b[?2004l\x1b[?2026l\x1b[?7h\x1b[0m\x1b[?25h";

/// Statics, so that any thread can put the terminal right after a panic.
static TAKEN: AtomicBool = AtomicBool::new(false);
static IN_OVERLAY: AtomicBool = AtomicBool::new(false);

/// The terminal in raw mode, until this is dropped.
pub struct Terminal {
    screen: Screen,
}

impl Terminal {
    pub fn take() -> io::Result<Self> {
        let colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let terminal = Self { screen: Screen::new(colour) };
        enter()?;
        Ok(terminal)
    }

    /// Asked anew for each frame, since the news of a resize comes later than the resize.
    pub fn size(&self) -> Size {
        let known = rustix::termios::tcgetwinsize(io::stdout()).ok();
        let known = known.filter(|size| size.ws_col > 0 && size.ws_row > 0);
        let (width, height) = known.map_or((80, 24), |size| (size.ws_col, size.ws_row));
        Size { width: width.into(), height: height.into() }
    }

    pub fn paint(&mut self, frame: &Frame, size: Size) -> io::Result<()> {
        IN_OVERLAY.store(frame.overlay, Ordering::Relaxed);
        write(&self.screen.paint(frame, size))
    }

    /// Leaves these lines in the scrollback, and the cursor below them.
    pub fn finish(&mut self, scrollback: Vec<Line>) -> io::Result<()> {
        self.paint(&Frame { scrollback, ..Frame::default() }, self.size())
    }

    /// Hands the terminal to the shell, and returns once the shell hands it back.
    pub fn suspend(&mut self) -> io::Result<()> {
        self.finish(Vec::new())?;
        restore();
        signal_hook::low_level::raise(signal_hook::consts::SIGTSTP)?;
        enter()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

fn enter() -> io::Result<()> {
    enable_raw_mode()?;
    TAKEN.store(true, Ordering::Relaxed);
    write(ENTER)
}

pub fn restore() {
    if TAKEN.swap(false, Ordering::Relaxed) {
        // A terminal that has gone away needs no restoring.
        let _ = disable_raw_mode();
        let overlay = if IN_OVERLAY.swap(false, Ordering::Relaxed) { LEAVE_OVERLAY } else { "" };
        let _ = write(&format!("{overlay}{LEAVE}"));
    }
}

fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

/// Reads input on a thread of its own, until `deliver` declines or the terminal is gone (`None`).
pub fn listen(
    deliver: impl Fn(Option<(Event, Instant)>) -> bool + Send + 'static,
) -> io::Result<()> {
    let read = move || {
        while let Ok(event) = event::read() {
            if !deliver(Some((event, Instant::now()))) {
                return;
            }
        }
        deliver(None);
    };
    std::thread::Builder::new().name("octo-keys".into()).spawn(read).map(drop)
}
