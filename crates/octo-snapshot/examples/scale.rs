//! Times checkpoints and worktrees: `cargo run -p octo-snapshot --example scale [FILES [WORKTREES]]`.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Instant;

use octo_snapshot::Snapshots;

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

fn git(project: &Path, words: &str) -> Outcome {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=scale", "-c", "user.email=scale@example.com", "-c", "gc.auto=0"]);
    let status = git.current_dir(project).args(words.split(' ')).status()?;
    if status.success() { Ok(()) } else { Err(format!("git {words} failed").into()) }
}

fn timed<T, E>(what: &str, act: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    let start = Instant::now();
    let result = act();
    println!("{what:44} {:7} ms", start.elapsed().as_millis());
    result
}

fn make_project(project: &Path, files: usize) -> Outcome {
    for number in 0..files {
        let folder = project.join(format!("part{}/module{}", number / 1000, number / 20));
        fs::create_dir_all(&folder)?;
        let text = format!("fn item_{number}() {{}}\n").repeat(50);
        fs::write(folder.join(format!("file{number}.rs")), text)?;
    }
    fs::write(project.join(".gitignore"), "target/\n*.log\n*.o\n.env\n")?;
    ["init -q", "add -A", "commit -qm first", "repack -adq"]
        .iter()
        .try_for_each(|w| git(project, w))
}

fn checkpoints(snapshots: &Snapshots, project: &Path) -> Outcome {
    timed("first checkpoint", || snapshots.begin_turn("first", ""))?;
    snapshots.end_turn("first")?;
    let (mut begins, mut ends) = (Vec::new(), Vec::new());
    for turn in (0..15).map(|turn| turn.to_string()) {
        let start = Instant::now();
        snapshots.begin_turn(&turn, "")?;
        begins.push(start.elapsed().as_millis());
        (0..10).try_for_each(|n| fs::write(project.join(format!("part0/{n}")), turn.repeat(n)))?;
        let start = Instant::now();
        snapshots.end_turn(&turn)?;
        ends.push(start.elapsed().as_millis());
    }
    for (what, mut times) in [("later checkpoint", begins), ("end of a turn of 10 files", ends)] {
        times.sort_unstable();
        println!("{what:44} {:7} ms (median; {} to {})", times[7], times[0], times[14]);
    }
    Ok(timed("undo", || snapshots.undo()).map(drop)?)
}

fn main() -> Outcome {
    let number = |place, default| std::env::args().nth(place).map_or(Ok(default), |n| n.parse());
    let (files, count) = (number(1, 50_000)?, number(2, 16)?);
    let scratch = tempfile::tempdir()?;
    let project = &scratch.path().join("project");
    make_project(project, files)?;
    let snapshots = &Snapshots::new(project, &scratch.path().join("data"));
    checkpoints(snapshots, project)?;
    if count == 0 {
        return Ok(());
    }
    let worktrees =
        timed(&format!("{count} worktrees, with the snapshot"), || -> Outcome<Vec<_>> {
            let base = &snapshots.snapshot()?;
            thread::scope(|scope| {
                let create =
                    |n| scope.spawn(move || snapshots.create_worktree(&format!("w{n}"), base));
                let jobs: Vec<_> = (0..count).map(create).collect();
                jobs.into_iter()
                    .map(|job| Ok(job.join().map_err(|_| "a thread panicked")??))
                    .collect()
            })
        })?;
    timed(&format!("{count} times git worktree add, in turn"), || {
        (0..count).try_for_each(|n| git(project, &format!("worktree add -q --detach ../plain{n}")))
    })?;
    fs::write(worktrees[0].path().join("new"), "new\n")?;
    timed("changes of one worktree", || worktrees[0].changes())?;
    Ok(timed("apply and remove one worktree", || worktrees[0].apply(&|_| true)).map(drop)?)
}
