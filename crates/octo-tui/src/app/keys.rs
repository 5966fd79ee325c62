//! What each key does.

use std::time::Instant;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use octo_protocol::{AgentId, Answer, Command};

use super::{App, Doubt, Message, View};
use crate::composer::{Paths, Wish, history};
use crate::dialog::{Dialog, Reaction, Topic};
use crate::{Ending, commands, family};

const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
const PAGE: i64 = 10;

impl App {
    pub(super) async fn input(&mut self, event: Event, at: Instant) {
        match event {
            Event::Key(key) if !key.is_release() => self.key(key, at).await,
            Event::Paste(text) => match self.dialog.as_mut().and_then(Dialog::reason) {
                Some(reason) => reason.paste(&text),
                None => {
                    self.turn_to_composer(at);
                    self.composer.paste(&text);
                }
            },
            _ => {}
        }
    }

    async fn key(&mut self, key: KeyEvent, at: Instant) {
        self.flash = None;
        let doubt = self.doubt.take();
        if self.shortcut(key, doubt) || self.dialog_key(key, at) {
            return;
        }
        self.dialog.iter_mut().for_each(|dialog| dialog.passed_over(at));
        if key.code == KeyCode::Esc {
            return self.escape();
        } else if self.view_key(key).await {
            return;
        }
        self.turn_to_composer(at);
        if key.code == KeyCode::Up && !self.composer.history.has_stored {
            let (store, cwd) = (&self.launch.store, &self.link.catalog.places().cwd);
            let stored = history::stored(store, cwd, self.started_ms);
            let stored = stored.inspect_err(|error| self.problem(&error.to_string()));
            self.composer.history.add_stored(stored.unwrap_or_default());
        }
        match self.composer.key(key) {
            Some(Wish::Submit(text)) => self.submit(text, doubt).await,
            Some(Wish::ListFiles) => {
                let cwd = self.link.catalog.places().cwd.clone();
                self.in_background(move || Message::Paths(Paths::under(&cwd)));
            }
            Some(Wish::Leave) if self.link.watched.is_none() => self.open_panel(),
            Some(Wish::Leave) | None => {}
        }
    }

    /// The keys that work whatever is in front.
    fn shortcut(&mut self, key: KeyEvent, doubt: Option<Doubt>) -> bool {
        let (child, has_draft) = (self.chosen_child(), !self.composer.editor.is_empty());
        match (key.code.as_char(), key.modifiers, child) {
            // With nothing to move, these two move the cursor, as they do in a shell.
            (Some('b'), CONTROL | KeyModifiers::ALT, _) if self.link.waits_for(child) => {
                let roster = &self.link.roster;
                let agent = child.and_then(|id| Some(family::leader(roster, roster.get(id)?).id));
                self.link.send(Command::Promote { agent });
            }
            (Some('c'), CONTROL, _) if has_draft => {
                self.composer.keep_draft();
                self.composer.set("");
            }
            (Some('c'), CONTROL, _) => {
                if self.link.watched.is_none() && self.link.root_is_at_work() {
                    self.link.send(Command::Interrupt);
                }
                self.quit_if_sure("ctrl+c", doubt);
            }
            (Some('d'), CONTROL, _) if !has_draft && self.is_at_rest() => {
                self.ending = Some(Ending::Quit)
            }
            (Some('d'), CONTROL, _) if !has_draft => self.quit_if_sure("ctrl+d", doubt),
            (Some('o'), CONTROL, _) => self.toggle_detail(),
            (Some('t'), CONTROL, _) if matches!(self.view, View::Panel(_)) => {
                self.view = View::Conversation
            }
            (Some('t'), CONTROL, _) => self.open_panel(),
            (Some('x'), CONTROL, Some(agent)) => {
                let too = if self.link.is_workflow(agent) { " and its agents" } else { "" };
                let warning = format!("ctrl+x again kills {agent}{too} for good");
                if self.is_sure(Doubt::Kill(agent), doubt, warning) {
                    self.link.send(Command::Kill { agent });
                }
            }
            (Some('z'), CONTROL, _) => self.wants_suspend = true,
            _ => return false,
        }
        true
    }

    fn dialog_key(&mut self, key: KeyEvent, at: Instant) -> bool {
        let (in_use, has_menu) = (self.is_occupied(), self.composer.has_menu());
        let Some(dialog) = self.dialog.as_mut().filter(|_| !has_menu) else { return false };
        let puts_off = key.code == KeyCode::Esc
            && matches!(dialog.topic, Topic::Trust(_))
            && dialog.has_focus(at, in_use);
        match dialog.key(key, at, in_use) {
            Reaction::Passed if puts_off => self.answer(Answer::Refuse(String::new())),
            Reaction::Passed => return false,
            Reaction::Taken => {}
            Reaction::Answered(answer) => self.answer(answer),
        }
        true
    }

    /// Whether the user is in the middle of something, which a question must not take keys from.
    pub(super) fn is_occupied(&self) -> bool {
        !self.composer.editor.is_empty() || matches!(self.view, View::Panel(_))
    }

    async fn view_key(&mut self, key: KeyEvent) -> bool {
        let order: Vec<_> = family::in_order(&self.link.roster).iter().map(|it| it.id).collect();
        let (count, has_draft) = (order.len() as i64, !self.composer.editor.is_empty());
        let place =
            order.iter().position(|id| Some(*id) == self.chosen_child()).unwrap_or(0) as i64;
        let is_page = matches!(key.code, KeyCode::PageUp | KeyCode::PageDown);
        match (&mut self.view, &self.link.watched) {
            (View::Conversation, _) => return false,
            (View::Overlay(pager), None) => {
                if !pager.scroll(key) && key.code == KeyCode::Char('q') {
                    self.close_overlay();
                }
            }
            (View::Overlay(pager), Some(_)) => {
                let step = match key.code {
                    KeyCode::Left if !has_draft => count - 1,
                    KeyCode::Right if !has_draft => 1,
                    _ => return (is_page || !has_draft) && pager.scroll(key),
                };
                self.watch(order[((place + step) % count) as usize]).await;
            }
            (&mut View::Panel(agent), _) => {
                let step = match key.code {
                    KeyCode::Up if place == 0 => {
                        self.view = View::Conversation;
                        return true;
                    }
                    KeyCode::Up => -1,
                    KeyCode::Down => 1,
                    KeyCode::PageUp => -PAGE,
                    KeyCode::PageDown => PAGE,
                    KeyCode::Home => -count,
                    KeyCode::End => count,
                    KeyCode::Enter => {
                        self.watch(agent).await;
                        return true;
                    }
                    _ => return false,
                };
                self.view = View::Panel(order[(place + step).clamp(0, count - 1) as usize]);
            }
        }
        true
    }

    fn escape(&mut self) {
        match self.view {
            _ if self.composer.has_menu() => self.composer.close_menu(),
            View::Overlay(_) => self.close_overlay(),
            View::Panel(_) => self.view = View::Conversation,
            View::Conversation if self.link.root_is_at_work() => self.link.send(Command::Interrupt),
            View::Conversation => {
                self.flash = self.link.at_work().map(|names| format!("in the background: {names}"));
            }
        }
    }

    async fn submit(&mut self, text: String, doubt: Option<Doubt>) {
        if commands::is_command(&text) {
            self.close_overlay();
            // That brings back the root's draft, which a command may replace.
            self.composer.keep_draft();
            commands::run(self, &text, doubt).await;
        } else if self.must_ask_about_servers() {
            self.held.push(text);
        } else {
            self.link
                .send(Command::Send { agent: self.chosen_child().unwrap_or(AgentId::ROOT), text });
        }
    }

    fn turn_to_composer(&mut self, at: Instant) {
        self.dialog.iter_mut().for_each(|dialog| dialog.passed_over(at));
        if self.link.watched.is_none() {
            self.view = View::Conversation;
        }
    }

    pub fn is_at_rest(&self) -> bool {
        !self.link.roster.is_busy() && self.link.roster.jobs.is_empty()
    }

    fn quit_if_sure(&mut self, key: &str, doubt: Option<Doubt>) {
        let stops =
            self.link.at_work().map(|names| format!(", and stops {names}")).unwrap_or_default();
        if self.is_sure(Doubt::Quit, doubt, format!("{key} again quits{stops}")) {
            self.ending = Some(Ending::Quit);
        }
    }
}
