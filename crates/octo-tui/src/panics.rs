//! Keeps a panic's message off the raw terminal. One in an agent ends that agent alone.

use std::panic::{self, PanicHookInfo};
use std::sync::{Arc, Mutex};

use crate::app::{Mailbox, Message};
use crate::terminal;

type PanicHook = Box<dyn Fn(&PanicHookInfo) + Send + Sync>;

pub struct Panics {
    last: Arc<Mutex<String>>,
    usual: Option<PanicHook>,
}

impl Panics {
    pub fn catch(mailbox: Mailbox) -> Self {
        let panics = Self { last: Arc::default(), usual: Some(panic::take_hook()) };
        let last = panics.last.clone();
        panic::set_hook(Box::new(move |info| {
            let _ = mailbox.send(Message::Outcome(Err(format!("a part of octo {info}"))));
            last.lock().into_iter().for_each(|mut last| *last = info.to_string());
        }));
        panics
    }

    pub fn last(&self) -> String {
        self.last.lock().map(|last| last.clone()).unwrap_or_default()
    }
}

impl Drop for Panics {
    fn drop(&mut self) {
        if std::thread::panicking() {
            terminal::restore();
            eprintln!("\nocto {}", octo_protocol::text::harmless(&self.last()));
        } else {
            self.usual.take().into_iter().for_each(panic::set_hook);
        }
    }
}
