//! Slash commands. Each is a row of `COMMANDS` and an arm of `obey`.

mod changes;
mod reports;

use octo_protocol::{AgentId, Command, text};
use octo_store::SessionInfo;

use crate::Ending;
use crate::app::{App, Doubt};
use crate::composer::Choice;

type Outcome = Result<(), Box<dyn std::error::Error>>;

const SESSIONS_OFFERED: u32 = 200;

/// Name, arguments, and what it does.
const COMMANDS: &[(&str, &str, &str)] = &[
    ("/help", "", "Keys and commands"),
    ("/agents", "", "The agent types, and files that did not load"),
    ("/watch", "[ID]", "Watch a sub-agent"),
    ("/model", "[[PROVIDER] MODEL]", "Show or change the model"),
    ("/new", "", "Start a new session"),
    ("/resume", "[ID]", "Go to an earlier session"),
    ("/continue", "", "Go on with interrupted work"),
    ("/compact", "", "Summarise the history, to free context"),
    ("/cost", "", "Tokens and cost of each agent"),
    ("/undo", "", "Take back the latest turn's file changes"),
    ("/redo", "", "Take back the latest undo"),
    ("/worktrees", "", "The sub-agents' work that is not applied"),
    ("/diff", "[ID]", "Show what a sub-agent's worktree holds"),
    ("/apply", "[ID]", "Merge a worktree into the project"),
    ("/discard", "[ID]", "Delete a worktree"),
    ("/trust", "", "Review the project files that await trust"),
    ("/quit", "", "Leave; the session is kept"),
];

/// A path such as `/etc/hosts` is no command, and nor is anything after a space.
pub fn is_command(text: &str) -> bool {
    let name = text.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
    name.is_some_and(|name| name.chars().all(|letter| letter.is_ascii_alphabetic()))
}

pub fn choices(typed: &str) -> Vec<Choice> {
    let choice = |&(name, arguments, does): &(&str, &str, &str)| Choice {
        label: format!("{name} {arguments}"),
        detail: does.into(),
        text: format!("{name} "),
    };
    COMMANDS.iter().filter(|(name, ..)| name.starts_with(typed)).map(choice).collect()
}

pub async fn run(app: &mut App, typed: &str, doubt: Option<Doubt>) {
    if let Err(error) = obey(app, typed, doubt).await {
        app.problem(&error.to_string());
    }
}

async fn obey(app: &mut App, typed: &str, doubt: Option<Doubt>) -> Outcome {
    let width = app.size.width;
    match typed.split_whitespace().collect::<Vec<_>>()[..] {
        ["/help"] => app.print(reports::help(width)),
        ["/agents"] => app.print(reports::agent_types(&app.link.catalog, width)),
        ["/cost"] => app.print(reports::cost(&app.link.roster, width)),
        ["/trust"] => app.ask_for_trust(Some("no file of this project awaits trust")),
        ["/quit" | "/exit"] => app.ending = Some(Ending::Quit),
        ["/compact"] => app.link.send(Command::Compact),
        ["/continue"] => app.link.send(Command::Resume),
        ["/model"] => app.show_model(),
        ["/model", model] => {
            app.link.send(Command::SetModel { provider: None, model: model.into() })
        }
        ["/model", provider, model] => {
            app.link
                .send(Command::SetModel { provider: Some(provider.into()), model: model.into() });
        }
        ["/undo"] => changes::undo(app, false).await?,
        ["/redo"] => changes::undo(app, true).await?,
        ["/worktrees"] => changes::list(app)?,
        [command @ ("/diff" | "/apply" | "/discard")] => changes::offer_worktrees(app, command)?,
        ["/diff", id] => changes::show(app, id).await?,
        ["/apply", id] => changes::apply(app, id).await?,
        ["/discard", id] => changes::discard(app, id, doubt).await?,
        ["/watch"] => offer_children(app)?,
        ["/watch", id] => {
            let agent: AgentId = id.parse()?;
            let known = app.link.roster.get(agent).filter(|_| !agent.is_root());
            known.ok_or(format!("this session has no sub-agent {agent}"))?;
            app.watch(agent).await;
        }
        ["/new" | "/clear"] => switch(app, None, typed, doubt).await?,
        ["/resume"] => offer_sessions(app)?,
        ["/resume", id] => match app.launch.store.find(id)? {
            stored if stored.id == app.link.session.id() => app.note("that is this session"),
            stored => switch(app, Some(stored), typed, doubt).await?,
        },
        ref words => {
            app.composer.give_back(typed);
            return Err(match COMMANDS.iter().find(|(name, ..)| words.first() == Some(name)) {
                Some((name, arguments, _)) => format!("usage: {name} {arguments}"),
                None => {
                    "no such command; /help lists them. A message can start with a space".into()
                }
            }
            .into());
        }
    }
    Ok(())
}

async fn switch(
    app: &mut App,
    to: Option<SessionInfo>,
    typed: &str,
    doubt: Option<Doubt>,
) -> Result<(), octo_engine::EngineError> {
    let warning = "this stops the work in flight; enter again does it".into();
    if app.is_at_rest() || app.is_sure(Doubt::LeaveSession, doubt, warning) {
        return app.switch_session(to).await;
    }
    app.composer.set(typed);
    Ok(())
}

fn offer_children(app: &mut App) -> Result<(), &'static str> {
    let choices = app.link.roster.children().iter().map(|child| Choice {
        label: format!("{} {}: {}", child.id, child.agent_type, child.label),
        detail: child.status_with_cause(),
        text: format!("/watch {}", child.id),
    });
    offer(app, "/watch ", choices.collect(), "this session has no sub-agents yet")
}

fn offer_sessions(app: &mut App) -> Outcome {
    let stored = app.launch.store.list(Some(&app.link.catalog.places().cwd), SESSIONS_OFFERED)?;
    let choices =
        stored.iter().filter(|info| info.id != app.link.session.id()).map(|info| Choice {
            label: text::one_line(&info.title, 80),
            detail: format!(
                "{} · {} · {}",
                text::age(info.updated_ms),
                text::count(info.summary.children as usize, "agent"),
                info.summary.status
            ),
            text: format!("/resume {}", info.id),
        });
    Ok(offer(app, "/resume ", choices.collect(), "this directory has no other sessions")?)
}

fn offer(
    app: &mut App,
    command: &str,
    choices: Vec<Choice>,
    if_none: &'static str,
) -> Result<(), &'static str> {
    if choices.is_empty() {
        return Err(if_none);
    }
    app.composer.offer(command, choices);
    Ok(())
}
