//! A run with nobody to ask: send the prompt, show progress, wait for the end, print the answer.

mod account;
mod board;
mod journal;
pub mod prompt;
mod sink;
mod view;

use std::time::Duration;

use anyhow::Context;
use octo_engine::{EngineError, Session};
use octo_protocol::text::{count, one_line};
use octo_protocol::{AgentId, JobKind, Outcome, Roster, Status, WorktreeState};
use tokio::select;
use tokio::time::timeout;

use self::account::Ending;
use self::view::View;
use crate::exit::Exit;
use crate::setup::Format;
use crate::signals::Signals;

/// How long an idle session waits for commands that their timeout moved to the background.
const OVERDUE_PATIENCE: Duration = Duration::from_secs(600);
/// After a signal. Together they stay under a second. What a close leaves undone is recovered
/// like a crash.
const CLOSE_PATIENCE: Duration = Duration::from_millis(650);
const OUTPUT_PATIENCE: Duration = Duration::from_millis(200);

/// Runs the session until it has nothing left to do. `opening` sets it going, and gives the agent
/// whose outcome is the answer. `resume`, with the session's id, is the command that goes on.
pub async fn run(
    session: &Session,
    opening: impl Future<Output = Result<AgentId, EngineError>>,
    resume: &str,
    format: Format,
    mut signals: Signals,
) -> anyhow::Result<Exit> {
    let seq = session.look(|roster| roster.seq);
    let (mut view, mut feed) = (View::new(format, session, seq), session.feed(seq));
    let (worked, mut signalled) = select! {
        worked = work(session, opening) => (Some(worked), false),
        () = view.follow(&mut feed) => (None, false),
        () = signals.next() => (None, true),
    };
    let left_over = session.look(left_over);
    let closed =
        unless_hurried(session.close(), &mut signals, &mut signalled, CLOSE_PATIENCE).await;

    let ending = match (worked, closed) {
        (Some(Err(error)), _) | (_, Some(Err(error))) => Ending::broken(&error),
        (Some(Ok(outcome)), _) => Ending::of(outcome),
        (None, _) => Ending::interrupted(),
    };
    let finish = async {
        view.catch_up(&mut feed).await;
        let verdict = verdict(&format!("{resume} {}", session.id()), &ending);
        for remark in left_over.into_iter().chain(verdict) {
            view.remark(&remark);
        }
        view.finish(&ending).await
    };
    match unless_hurried(finish, &mut signals, &mut signalled, OUTPUT_PATIENCE).await {
        None => Ok(Exit::Interrupted),
        // In a pipeline Ctrl+C ends the reader too, which must not pass for success.
        Some(Err(_)) if signalled => Ok(Exit::Interrupted),
        Some(written) => written.map(|()| ending.status.into()).context("cannot write to stdout"),
    }
}

/// Waits for `work`, but after a signal only for `patience` more.
async fn unless_hurried<T>(
    work: impl Future<Output = T>,
    signals: &mut Signals,
    signalled: &mut bool,
    patience: Duration,
) -> Option<T> {
    let hurry = async {
        if !*signalled {
            signals.next().await;
            *signalled = true;
        }
        tokio::time::sleep(patience).await;
    };
    select! {
        biased;
        done = work => Some(done),
        () = hurry => None,
    }
}

async fn work(
    session: &Session,
    opening: impl Future<Output = Result<AgentId, EngineError>>,
) -> Result<Option<Outcome>, EngineError> {
    let answering = opening.await?;
    wait_for_the_end(session).await?;
    if answering.is_root() { Ok(session.last_outcome()) } else { session.outcome(answering).await }
}

async fn wait_for_the_end(session: &Session) -> Result<(), EngineError> {
    loop {
        session.idle().await?;
        let mut feed = session.feed(session.look(|roster| roster.seq));
        if session.look(|roster| !roster.is_busy() && !awaits_commands(roster)) {
            return Ok(());
        }
        let changed =
            async { while session.look(awaits_commands) && feed.next().await.is_some() {} };
        if timeout(OVERDUE_PATIENCE, changed).await.is_err() {
            return Ok(());
        }
    }
}

/// Whether only overdue commands keep the run from ending.
fn awaits_commands(roster: &Roster) -> bool {
    roster.jobs.values().any(|job| job.kind == JobKind::Overdue) && !roster.is_busy()
}

/// What the user should know is still there, or was never taken up.
fn left_over(at_close: &Roster) -> Vec<String> {
    let commands = at_close.jobs.iter().map(|(id, job)| {
        let fate = if job.kind == JobKind::Detached { "left running" } else { "ended" };
        format!("{fate} {id}: {}", one_line(&job.command, 200))
    });
    let unapplied = at_close
        .children()
        .iter()
        .filter(|row| row.worktree.as_ref().is_some_and(WorktreeState::exists))
        .count();
    let unapplied = (unapplied > 0).then(|| {
        format!("{} not applied. See `octo worktrees list`", count(unapplied, "worktree"))
    });
    let unread = prompt::stdin_is_unread()
        .then(|| "stdin was not read. To add it to the prompt, give `-` as an argument".into());
    commands.chain(unapplied).chain(unread).collect()
}

fn verdict(resume: &str, ending: &Ending) -> Option<String> {
    let cause = ending.cause();
    match ending.status {
        Status::Completed => None,
        Status::Interrupted => Some(format!("interrupted. To go on: {resume}")),
        Status::Incomplete => Some(format!("stopped at a limit: {cause}. To go on: {resume}")),
        _ => Some(format!("failed: {cause}\nTo try again: {resume}")),
    }
}
