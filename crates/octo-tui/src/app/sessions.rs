//! Entering and leaving a session.

use octo_engine::EngineError;
use octo_protocol::{JobKind, text};
use octo_store::SessionInfo;

use super::App;
use crate::link::Link;
use crate::render::style::{ACCENT, DIM, PLAIN};
use crate::render::{line, span, wrap};

impl App {
    pub(super) fn enter_session(&mut self) {
        let (places, width) = (self.link.catalog.places(), self.size.width);
        let folder = match places.cwd.strip_prefix(&places.home) {
            Ok(inside) => format!("~/{}", inside.display()),
            Err(_) => places.cwd.display().to_string(),
        };
        let name = [span("octo ", ACCENT.bold()), span(env!("CARGO_PKG_VERSION"), DIM)];
        let mut banner =
            wrap::words(&line(name.into_iter().chain([span(format!("  {folder}"), PLAIN)])), width);
        for note in std::mem::take(&mut self.launch.notes) {
            banner.extend(wrap::text(&note, PLAIN, width));
        }
        self.scrollback.add(banner);
        self.scrollback.start(&self.link.root, width);
        for warning in self.link.session.warnings() {
            self.problem(&warning);
        }
        if let Some(names) = self.link.interrupted() {
            self.problem(&format!(
                "Unfinished: {names}. /continue goes on from where they stopped."
            ));
        }
        self.ask_for_trust(None);
    }

    /// Closes the session, and says what that stopped and how to come back.
    pub(super) async fn leave_session(&mut self) -> Result<(), EngineError> {
        self.link.catch_up().await;
        let jobs = std::mem::take(&mut self.link.roster.jobs);
        self.link.close().await?;
        if self.link.roster.root().is_none() {
            return Ok(());
        }
        let usage = self.link.roster.usage;
        let mut said =
            vec![format!("{} tokens, {}", text::tokens(usage.total()), text::cost(&usage))];
        said.extend(jobs.iter().map(|(id, job)| {
            let fate = if job.kind == JobKind::Detached { "runs on" } else { "was ended" };
            format!("{id} {fate}: {}", text::one_line(&job.command, 60))
        }));
        said.extend(
            self.link
                .interrupted()
                .map(|names| format!("Stopped, with their work so far kept: {names}")),
        );
        said.extend(self.link.unapplied().map(|names| format!("Worktrees not applied: {names}")));
        let resume = self.launch.resume_command.as_ref();
        said.extend(
            resume.map(|command| format!("To go on: {command} {}", self.link.session.id())),
        );
        self.note(&said.join("\n"));
        Ok(())
    }

    /// Goes to a stored session, or to a new one.
    pub async fn switch_session(&mut self, stored: Option<SessionInfo>) -> Result<(), EngineError> {
        let next = Link::new(&mut self.launch, stored.as_ref(), self.mailbox.clone()).await?;
        if let (None, Some(choice)) = (stored, &self.chosen_model) {
            next.send(choice.clone());
        }
        let left = self.leave_session().await;
        (self.link, self.dialog, self.answered) = (next, None, Vec::new());
        self.servers_settled = false;
        std::mem::take(&mut self.held).iter().rev().for_each(|text| self.composer.give_back(text));
        self.enter_session();
        left
    }

    pub fn show_model(&mut self) {
        let id = self.link.session.model();
        self.note(&format!(
            "the model is {} ({}); /model [PROVIDER] MODEL changes it",
            id.model, id.provider
        ));
    }
}
