//! What the scripted model answers, and how it misbehaves while doing so.

use std::time::Duration;

use serde_json::{Value, json};

/// A tool call in a reply.
#[derive(Debug, Clone)]
pub struct Call {
    pub(crate) name: String,
    pub(crate) arguments: String,
    /// `None` gets a fresh id each time that the call is sent.
    pub(crate) id: Option<String>,
}

impl Call {
    pub fn new(name: &str, arguments: Value) -> Self {
        Self::raw(name, &arguments.to_string())
    }

    /// A call whose arguments are sent as they are, valid JSON or not.
    pub fn raw(name: &str, arguments: &str) -> Self {
        Self { name: name.into(), arguments: arguments.into(), id: None }
    }

    pub fn spawn(kind: &str, prompt: &str) -> Self {
        Self::new("sub_agent", json!({"subagent_type": kind, "prompt": prompt}))
    }

    pub fn shell(command: &str) -> Self {
        Self::new("terminal", json!({"command": command}))
    }

    pub fn read(path: &str) -> Self {
        Self::new("read_file", json!({"path": path}))
    }

    pub fn write(path: &str, content: &str) -> Self {
        Self::new("write_file", json!({"path": path, "content": content}))
    }

    /// Adds or replaces one argument.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        let mut arguments: Value = serde_json::from_str(&self.arguments).expect("JSON arguments");
        arguments[name] = value.into();
        self.arguments = arguments.to_string();
        self
    }

    pub fn in_background(self) -> Self {
        self.with("run_in_background", true)
    }

    pub fn id(mut self, id: &str) -> Self {
        self.id = Some(id.into());
        self
    }
}

/// How a stream that never ends fills its time.
#[derive(Debug, Clone, Copy)]
pub enum Stall {
    Silent,
    /// Keep-alives at this interval, and no content.
    Pings(Duration),
}

/// The usage that a reply reports. `input` leaves out what was read from the cache.
#[derive(Debug, Clone, Copy)]
pub struct Tokens {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Fault {
    Cut,
    Stall(Stall),
}

/// One answer. Its blocks are the text, if there is any, and then the calls.
#[derive(Debug, Clone, Default)]
pub struct Reply {
    pub(crate) text: String,
    pub(crate) calls: Vec<Call>,
    pub(crate) error_status: Option<u16>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) pause: Duration,
    /// What goes wrong, and after how many blocks.
    pub(crate) fault: Option<(usize, Fault)>,
    pub(crate) truncated: bool,
    pub(crate) tokens: Option<Tokens>,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn calls(calls: impl IntoIterator<Item = Call>) -> Self {
        Self { calls: calls.into_iter().collect(), ..Self::default() }
    }

    /// An HTTP error whose body holds `message`.
    pub fn error(status: u16, message: impl Into<String>) -> Self {
        Self { error_status: Some(status), ..Self::text(message) }
    }

    pub fn call(mut self, call: Call) -> Self {
        self.calls.push(call);
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Waits this long before each block, and before a cut.
    pub fn pause(self, pause: Duration) -> Self {
        Self { pause, ..self }
    }

    /// Drops the connection after this many blocks.
    pub fn cut_after(self, blocks: usize) -> Self {
        Self { fault: Some((blocks, Fault::Cut)), ..self }
    }

    /// Keeps the connection open for ever after this many blocks.
    pub fn stall_after(self, blocks: usize, stall: Stall) -> Self {
        Self { fault: Some((blocks, Fault::Stall(stall))), ..self }
    }

    /// Stops for the output limit.
    pub fn truncated(self) -> Self {
        Self { truncated: true, ..self }
    }

    /// Reports this usage instead of a quarter of the bytes read and written.
    pub fn usage(self, input: u64, output: u64) -> Self {
        self.tokens(Tokens { input, cached: 0, output })
    }

    pub fn tokens(self, tokens: Tokens) -> Self {
        Self { tokens: Some(tokens), ..self }
    }
}

impl From<&str> for Reply {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl From<String> for Reply {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<Call> for Reply {
    fn from(call: Call) -> Self {
        Self::calls([call])
    }
}

impl From<Vec<Call>> for Reply {
    fn from(calls: Vec<Call>) -> Self {
        Self::calls(calls)
    }
}

impl<const N: usize> From<[Call; N]> for Reply {
    fn from(calls: [Call; N]) -> Self {
        Self::calls(calls)
    }
}
