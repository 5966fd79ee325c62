//! Programs that end with octo, even on SIGKILL: an installer, and an Ollama of octo's own.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use octo_sandbox::{Command, Exit, Process, Sandbox};
use tokio::io::{self, AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::time::timeout;

use crate::Machine;
use crate::sizing::{WINDOW, parallel_requests};

const START_PATIENCE: Duration = Duration::from_secs(60);
/// Ollama looks for graphics cards after it has begun to listen, and answers only then.
pub const FIRST_ANSWER_TRIES: usize = 24;
const LAST_LINES: usize = 5;
const LONGEST_LINE: u64 = 4096;

pub struct Program {
    process: Process,
    output: BufReader<Box<dyn AsyncRead + Send + Unpin>>,
    last_lines: VecDeque<String>,
}

impl Program {
    /// `script` is a shell command. `env` is its whole environment.
    pub async fn start(script: &str, env: HashMap<String, String>) -> Result<Self, String> {
        let command = Command {
            script: format!("exec {script}"),
            cwd: "/".into(),
            env: env.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            ..Command::default()
        };
        let failed = |cause: &dyn std::fmt::Display| format!("could not run `{script}`: {cause}");
        let mut process = Sandbox::new().spawn(command).await.map_err(|cause| failed(&cause))?;
        let output = process.take_output().ok_or_else(|| failed(&"it has no output"))?;
        let output = BufReader::new(Box::new(output) as Box<_>);
        Ok(Self { process, output, last_lines: VecDeque::new() })
    }

    pub async fn next_line(&mut self) -> Option<&str> {
        let (mut line, mut limited) = (Vec::new(), (&mut self.output).take(LONGEST_LINE));
        limited.read_until(b'\n', &mut line).await.ok().filter(|length| *length > 0)?;
        if self.last_lines.len() == LAST_LINES {
            self.last_lines.pop_front();
        }
        self.last_lines.push_back(String::from_utf8_lossy(&line).trim().into());
        self.last_lines.back().map(String::as_str)
    }

    /// Waits for the end. A failure is the program's last words.
    pub async fn finish(mut self) -> Result<(), String> {
        while self.next_line().await.is_some() {}
        match self.process.wait().await {
            Ok(Exit::Code(0)) => Ok(()),
            _ => Err(self.last_words()),
        }
    }

    fn last_words(&mut self) -> String {
        self.last_lines.make_contiguous().join("\n")
    }
}

/// A shell command that runs `program` with exactly these arguments.
pub fn script(program: &Path, arguments: &[&str]) -> Result<String, String> {
    let program = program.to_string_lossy();
    shlex::try_join([&*program].into_iter().chain(arguments.iter().copied()))
        .map_err(|cause| cause.to_string())
}

/// Dropping it ends the server.
pub struct OwnServer {
    pub address: String,
    _process: Process,
}

impl OwnServer {
    pub async fn start(ollama: &Path, machine: &Machine) -> Result<Self, String> {
        let mut env = machine.env.clone();
        let usual = [
            ("OLLAMA_CONTEXT_LENGTH", WINDOW.to_string()),
            ("OLLAMA_NUM_PARALLEL", parallel_requests().to_string()),
            // Unloading would lose the cached prompts while the user thinks.
            ("OLLAMA_KEEP_ALIVE", "30m".into()),
        ];
        let unset = usual.into_iter().filter(|(name, _)| machine.variable(name).is_none());
        env.extend(unset.map(|(name, value)| (name.into(), value)));
        // The kernel picks the port, so no other program can take it first.
        env.insert("OLLAMA_HOST".into(), "127.0.0.1:0".into());
        // Pruning would delete what another Ollama is downloading to the same folder.
        env.insert("OLLAMA_NOPRUNE".into(), "1".into());

        let script = script(ollama, &["serve"])?;
        let mut program = Program::start(&script, env).await?;
        let announced = async {
            loop {
                if let Some(address) = listening_at(program.next_line().await?) {
                    return Some(address);
                }
            }
        };
        let Ok(Some(address)) = timeout(START_PATIENCE, announced).await else {
            let words = program.last_words();
            return Err(format!("`{script}` did not start. Try it by hand. It said:\n{words}"));
        };
        let mut log = program.output;
        // A full pipe would stall the server.
        tokio::spawn(async move { io::copy(&mut log, &mut io::sink()).await });
        Ok(Self { address: format!("http://{address}"), _process: program.process })
    }
}

fn listening_at(line: &str) -> Option<SocketAddr> {
    line.split_once("Listening on ")?.1.split([' ', '"']).next()?.parse().ok()
}
