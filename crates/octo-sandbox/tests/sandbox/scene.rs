//! A scratch home and project, and ways to run commands in them.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use octo_sandbox::{Command, Confinement, Exit, Level, Process, Sandbox};
use tempfile::TempDir;
use tokio::io::AsyncReadExt;

/// The host's own Landlock, and the versions in Linux 6.12 and 6.8.
const ABIS: [u32; 3] = [u32::MAX, 6, 4];

fn sandboxes(level: Level, abis: &[u32]) -> impl Iterator<Item = Sandbox> {
    let all = abis.iter().map(move |&abi| Sandbox::new().at_most(level).landlock_at_most(abi));
    // A host that lacks a level skips its cases. `levels` checks that it truly does.
    all.filter(move |sandbox| sandbox.level() == level).inspect(|sandbox| eprintln!("{sandbox:?}"))
}

pub fn full() -> impl Iterator<Item = Sandbox> {
    sandboxes(Level::Full, &ABIS).chain(sandboxes(Level::Full, &[0]))
}

pub fn reduced() -> impl Iterator<Item = Sandbox> {
    sandboxes(Level::Reduced, &ABIS)
}

pub fn confining() -> impl Iterator<Item = Sandbox> {
    full().chain(reduced())
}

/// The one at level `None` runs its commands unconfined.
pub fn every() -> impl Iterator<Item = Sandbox> {
    confining().chain(sandboxes(Level::None, &[0]))
}

pub struct Scene {
    root: TempDir,
    pub sandbox: Sandbox,
    pub bounds: Confinement,
}

impl Scene {
    pub fn new(sandbox: Sandbox) -> Self {
        let root = TempDir::new().unwrap();
        let paths = |names: &[&str]| names.iter().map(|name| root.path().join(name)).collect();
        let bounds = Confinement {
            writable: paths(&["project", "home/.octo/tmp"]),
            protected: paths(&["project/.git", "project/.octo", "project/.claude"]),
            hidden: paths(&["home/.ssh", "home/.netrc", "home/.octo", "home/.absent"]),
            revealed: paths(&["home/.octo/skills", "home/.octo/notes"]),
            ..Confinement::default()
        };
        let scene = Self { root, sandbox, bounds };
        for secret in ["home/.ssh/key", "home/.netrc", "home/.octo/store"] {
            scene.write(secret, "SECRET");
        }
        for plain in ["project/file", "home/file", "home/.octo/skills/a", "home/.octo/notes"] {
            scene.write(plain, "plain");
        }
        fs::create_dir(scene.path("home/.octo/tmp")).unwrap();
        scene
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, script: &str) -> Command {
        let path = format!("/usr/bin:/bin:{}", std::env::var("PATH").unwrap());
        Command {
            script: script.into(),
            cwd: self.path("project"),
            env: vec![
                ("PATH".into(), path.into()),
                ("HOME".into(), self.path("home").into()),
                ("TMPDIR".into(), self.path("home/.octo/tmp").into()),
            ],
            confinement: (self.sandbox.level() != Level::None).then(|| self.bounds.clone()),
            detached_output: None,
        }
    }

    pub async fn spawn(&self, script: &str) -> Process {
        self.sandbox.spawn(self.command(script)).await.unwrap()
    }

    pub async fn run(&self, script: &str) -> (Exit, String) {
        finish(self.spawn(script).await).await
    }

    /// The output of a script that must succeed.
    pub async fn ok(&self, script: &str) -> String {
        let (exit, output) = self.run(script).await;
        assert_eq!(exit, Exit::Code(0), "{script}\n{output}");
        output
    }

    /// Each script must fail, and not for a slip in the script.
    pub async fn refused(&self, scripts: &[&str]) {
        for script in scripts {
            let (exit, output) = self.run(script).await;
            assert!(matches!(exit, Exit::Code(1..=2)), "{script}: {exit:?}\n{output}");
            assert!(!output.to_lowercase().contains("syntax"), "{script}\n{output}");
        }
    }

    pub async fn until_exists(&self, name: &str) {
        until(|| self.path(name).exists()).await;
    }
}

pub fn python(code: &str) -> String {
    format!("python3 -S - <<'END'\n{code}\nEND\n")
}

/// A line of shell that waits for the test to make a file.
pub fn wait_for(name: &str) -> String {
    format!("until [ -e {name} ]; do sleep 0.01; done")
}

pub async fn finish(mut process: Process) -> (Exit, String) {
    let mut output = String::new();
    process.take_output().unwrap().read_to_string(&mut output).await.unwrap();
    (process.wait().await.unwrap(), output)
}

pub async fn until(condition: impl Fn() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    panic!("it never happened");
}
