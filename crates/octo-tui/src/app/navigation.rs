//! Going between the conversation, the panel and a transcript.

use octo_protocol::AgentId;

use super::{App, View};
use crate::pager::Pager;
use crate::render::item::Detail;

impl App {
    /// The child that is watched or selected.
    pub(super) fn chosen_child(&self) -> Option<AgentId> {
        match self.view {
            View::Panel(agent) => Some(agent),
            _ => self.link.watched.as_ref().map(|watched| watched.agent()),
        }
    }

    pub(super) fn open_panel(&mut self) {
        let children = self.link.roster.children();
        let first = children.iter().find(|child| child.status.is_active()).or(children.last());
        if let Some(agent) = self.chosen_child().or(first.map(|child| child.id)) {
            self.close_overlay();
            self.view = View::Panel(agent);
        }
    }

    pub async fn watch(&mut self, agent: AgentId) {
        let from_root = self.link.watched.is_none();
        if let Err(error) = self.link.watch(agent).await {
            return self.problem(&error.to_string());
        } else if from_root {
            self.root_draft = self.composer.editor.text();
            self.composer.set("");
        }
        self.view = View::Overlay(Pager::new(Detail::Compact));
    }

    pub(super) fn close_overlay(&mut self) {
        if self.link.watched.take().is_some() {
            // What was meant for the child must not go to the root, but can be recalled.
            self.composer.keep_draft();
            self.composer.set(&std::mem::take(&mut self.root_draft));
        }
        self.view = View::Conversation;
    }

    pub(super) fn toggle_detail(&mut self) {
        self.view = match &self.view {
            View::Overlay(_) if self.link.watched.is_none() => View::Conversation,
            View::Overlay(pager) if pager.detail() == Detail::Full => {
                View::Overlay(Pager::new(Detail::Compact))
            }
            _ => View::Overlay(Pager::new(Detail::Full)),
        };
    }
}
