//! How to reach one server.

use std::path::PathBuf;
use std::time::Duration;

/// Its values are final: variables are expanded already.
#[derive(Clone, PartialEq)]
pub struct Definition {
    pub name: String,
    pub transport: Transport,
    /// How long a call may go without an answer or a sign of progress.
    pub timeout: Duration,
    /// How long a conversation waits for it to start, where the usual time is too short.
    pub startup: Option<Duration>,
}

#[derive(Clone, PartialEq)]
pub enum Transport {
    /// `cwd` starts at the project.
    Stdio {
        command: String,
        args: Vec<String>,
        env: Vec<(String, String)>,
        cwd: PathBuf,
    },
    Http {
        url: String,
        headers: Vec<(String, String)>,
    },
}

impl Definition {
    pub(crate) const USUAL_TIMEOUT: Duration = Duration::from_secs(300);

    pub fn stdio(
        name: String,
        command: String,
        args: Vec<String>,
        env: Vec<(String, String)>,
    ) -> Self {
        let transport = Transport::Stdio { command, args, env, cwd: PathBuf::new() };
        Self { name, transport, timeout: Self::USUAL_TIMEOUT, startup: None }
    }

    pub fn http(name: String, url: String, headers: Vec<(String, String)>) -> Self {
        let transport = Transport::Http { url, headers };
        Self { name, transport, timeout: Self::USUAL_TIMEOUT, startup: None }
    }
}
