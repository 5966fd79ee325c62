//! Turns the helper's signals into bytes that `poll` can wait for.

use std::ffi::c_int;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering};

const CAUGHT: [c_int; 5] =
    [libc::SIGCHLD, libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGQUIT];

static SENDER: AtomicI32 = AtomicI32::new(-1);

pub struct Signals(UnixStream);

impl Signals {
    pub fn catch() -> io::Result<Self> {
        extern "C" fn note(signal: c_int) {
            let byte = signal as u8;
            // SAFETY: the descriptor is never closed. Unlike libc's, this call leaves errno alone
            // on Linux.
            let sender = unsafe { BorrowedFd::borrow_raw(SENDER.load(Ordering::Relaxed)) };
            let _ = rustix::io::write(sender, &[byte]);
        }

        let (sender, receiver) = UnixStream::pair()?;
        sender.set_nonblocking(true)?;
        SENDER.store(sender.into_raw_fd(), Ordering::Relaxed);
        handle(&CAUGHT, note as *const () as libc::sighandler_t);
        handle(&[libc::SIGPIPE], libc::SIG_IGN);
        Ok(Self(receiver))
    }

    /// Takes the signals that have arrived. Blocks if there are none.
    pub fn asked_to_end(&self) -> io::Result<bool> {
        let mut signals = [0; 256];
        let count = (&self.0).read(&mut signals)?;
        Ok(signals[..count].iter().any(|&signal| c_int::from(signal) != libc::SIGCHLD))
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// For a forked child, whose signals must not pass for the helper's.
pub fn stop_catching() {
    handle(&CAUGHT, libc::SIG_DFL);
}

fn handle(signals: &[c_int], handler: libc::sighandler_t) {
    for &signal in signals {
        // SAFETY: the only handler is `note`, which is async-signal-safe.
        unsafe { libc::signal(signal, handler) };
    }
}
