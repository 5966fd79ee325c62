//! Runs one call in a process of its own, to kill it or give it another environment.

use std::path::Path;
use std::process::{Command, Stdio};

use octo_snapshot::{Result, Snapshots};

use crate::fixture::{Project, sh};

/// `prelude` is shell code that runs first.
pub fn process(project: &Project, prelude: &str, action: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(format!("{prelude}\nexec \"$0\" --ignored --nocapture process::act"));
    command.arg(std::env::current_exe().unwrap()).current_dir(project.scratch.path());
    command.env("ACTION", action).stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

pub fn outcome(project: &Project, prelude: &str, action: &str) -> String {
    let stdout = process(project, prelude, action).output().unwrap().stdout;
    let stdout = String::from_utf8(stdout).unwrap();
    stdout.split_once("outcome: ").unwrap().1.lines().next().unwrap().to_owned()
}

fn perform(snapshots: &Snapshots, action: &str) -> Result<()> {
    match action.split_once(' ').unwrap() {
        ("apply", name) => snapshots.worktree(name).unwrap().apply(&|_| true).map(drop),
        ("turn", script) => {
            snapshots.begin_turn("other", "other")?;
            sh(Path::new("project"), script);
            snapshots.end_turn("other")
        }
        (_, script) => {
            snapshots.begin_turn("stalled", "stalled")?;
            sh(Path::new("project"), script);
            println!("stalled");
            std::io::stdin().read_line(&mut String::new()).unwrap();
            Ok(())
        }
    }
}

#[test]
#[ignore = "other tests run it"]
fn act() {
    let Ok(action) = std::env::var("ACTION") else { return };
    let here = std::env::current_dir().unwrap();
    let result = perform(&Snapshots::new(&here.join("project"), &here.join("data")), &action);
    println!("outcome: {}", result.map_or_else(|error| error.to_string(), |()| "ok".to_owned()));
}
