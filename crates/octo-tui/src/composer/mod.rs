//! Where the user writes: an editor with history and completion.

mod editor;
pub mod history;
mod menu;
mod paths;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

pub use self::editor::{Editor, Field};
use self::history::History;
pub use self::menu::Choice;
use self::menu::Menu;
pub use self::paths::Paths;
use crate::commands;

#[derive(Default)]
pub struct Composer {
    pub editor: Editor,
    pub history: History,
    pub menu: Menu,
    paths: Paths,
    /// What a command offers as its argument, each as a whole command line.
    arguments: Vec<Choice>,
}

/// What a key asks of the app.
#[derive(Debug, PartialEq)]
pub enum Wish {
    Submit(String),
    /// A mention has begun, so the files should be listed anew.
    ListFiles,
    /// Down, with nothing below.
    Leave,
}

impl Composer {
    pub fn has_menu(&self) -> bool {
        !self.menu.choices.is_empty()
    }

    pub fn close_menu(&mut self) {
        self.menu = Menu::default();
    }

    pub fn set(&mut self, text: &str) {
        self.editor.set(text);
        self.close_menu();
    }

    /// Lets the arrow keys bring back a draft that is about to be replaced.
    pub fn keep_draft(&mut self) {
        if !self.editor.is_empty() {
            self.history.add(&self.editor.text());
        }
    }

    /// Puts back a text that could not be sent, without losing what has been typed since.
    pub fn give_back(&mut self, text: &str) {
        let since = self.editor.text();
        self.set(&if since.is_empty() { text.into() } else { format!("{text}\n{since}") });
    }

    /// Starts a command, with a menu of its arguments.
    pub fn offer(&mut self, command: &str, arguments: Vec<Choice>) {
        self.set(command);
        self.arguments = arguments;
        self.complete();
    }

    pub fn set_paths(&mut self, paths: Paths) {
        self.paths = paths;
        if self.menu.typed.starts_with('@') {
            self.complete();
        }
    }

    pub fn paste(&mut self, text: &str) {
        self.editor.paste(text);
        self.close_menu();
    }

    pub fn key(&mut self, key: KeyEvent) -> Option<Wish> {
        let up = key.code == KeyCode::Up;
        match (key.code, key.modifiers) {
            (KeyCode::Up | KeyCode::Down, _) if self.has_menu() => self.menu.step(up),
            (KeyCode::Up | KeyCode::Down, _) if self.editor.move_row(up) => {}
            (KeyCode::Down, _) if !self.history.is_browsing() => return Some(Wish::Leave),
            (KeyCode::Up | KeyCode::Down, _) => {
                let earlier = self.history.step(up, self.editor.text())?;
                self.set(&earlier);
            }
            (KeyCode::Tab, _) => self.accept(),
            (KeyCode::Enter, KeyModifiers::NONE) => return self.enter(),
            _ => {
                let mentioned = self.menu.typed.starts_with('@');
                self.editor.key(key);
                self.complete();
                return (!mentioned && self.menu.typed.starts_with('@')).then_some(Wish::ListFiles);
            }
        }
        None
    }

    fn enter(&mut self) -> Option<Wish> {
        if self.has_menu() {
            let is_command = self.menu.typed.starts_with('/');
            self.accept();
            if !is_command {
                return None;
            }
        } else if self.editor.before_cursor().0.ends_with('\\') {
            self.editor.replace("\\", "\n");
            return None;
        }
        let text = self.editor.text().trim_end().to_owned();
        (self.editor, self.menu) = Default::default();
        self.arguments.clear();
        (!text.is_empty()).then(|| {
            self.history.add(&text);
            Wish::Submit(text)
        })
    }

    fn accept(&mut self) {
        if let Some(choice) = self.menu.choices.get(self.menu.selected) {
            self.editor.replace(&self.menu.typed, &choice.text);
            self.complete();
        }
    }

    fn complete(&mut self) {
        let (before, only_line) = self.editor.before_cursor();
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        let (typed, choices) = if let Some(query) = word.strip_prefix('@') {
            (word, self.paths.matching(query).into_iter().map(mention).collect())
        } else if only_line && before.starts_with('/') && before == self.editor.text() {
            (before.as_str(), self.command_choices(&before))
        } else {
            ("", Vec::new())
        };
        self.menu = Menu { typed: typed.into(), choices, selected: 0 };
    }

    fn command_choices(&self, typed: &str) -> Vec<Choice> {
        let Some((command, query)) = typed.split_once(' ') else { return commands::choices(typed) };
        let fits = |choice: &&Choice| {
            choice.text.split(' ').next() == Some(command)
                && (choice.text.starts_with(typed)
                    || choice.label.to_lowercase().contains(&query.to_lowercase()))
        };
        self.arguments.iter().filter(fits).cloned().collect()
    }
}

fn mention(path: &str) -> Choice {
    let text = match path {
        _ if path.contains(char::is_whitespace) => format!("@\"{path}\" "),
        _ if path.ends_with('/') => format!("@{path}"),
        _ => format!("@{path} "),
    };
    Choice { label: path.into(), detail: String::new(), text }
}
